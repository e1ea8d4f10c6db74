#include "monitor/report/normal_form.h"

#include "common/io.h"
#include "monitor/report/document.h"
#include "monitor/report/facts.h"
#include "monitor/report/tally.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

enum {
    MADE_UP_BYTES = 16 << 20,
    SHORTEST_MADE_UP = 6, // the X's of a mkstemp() template
    SHORTEST_RANDOM = 8,
    SHORTEST_TOKEN = 16,
    SHORTEST_SERIAL = 6,
    UUID_LENGTH = 36,
};

struct normal_form {
    const Evidence *evidence;
    Tally *made_up; // names that chance chose a part of
    char *project_name;
};

NormalForm *normal_form_new(const Evidence *evidence)
{
    NormalForm *form = g_new(NormalForm, 1);
    *form = (NormalForm){evidence, tally_new(MADE_UP_BYTES),
                         g_path_get_basename(jail_fact(evidence, "project"))};
    // A decoy's folder can be named by the seed, as a browser's profile is.
    for_each_item (decoy, json_object_get(evidence->decoys, "decoys"))
        for_each_item (path, json_object_get(decoy, "paths")) {
            g_autofree char *folder =
                g_path_get_dirname(json_is_string(path) ? json_string_value(path) : "");
            g_autofree char *name = g_path_get_basename(folder);
            if (*name != '.')
                tally_add(form->made_up, name, 1);
        }
    return form;
}

void normal_form_free(NormalForm *form)
{
    tally_free(form->made_up);
    g_free(form->project_name);
    g_free(form);
}

static bool line_has(const struct event *event, const char *text)
{
    return memmem(event->line, event->length, text, strlen(text)) != NULL;
}

// Every library makes a temporary file in the same way: exclusively, and not open to all.
void normal_form_learn(NormalForm *form, const struct event *event)
{
    const char *name = strrchr(event->path, '/');
    if (!name)
        return;
    if ((strchr(event->access, 'c') && line_has(event, "O_EXCL") && line_has(event, "O_RDWR") &&
         !line_has(event, ",\"0666\"]")) ||
        (g_str_has_prefix(event->call, "mkdir") && line_has(event, ",\"0700\"]")))
        tally_add(form->made_up, name + 1, 1);
}

char *short_path(const NormalForm *form, const char *path)
{
    static const char *const places[][2] = {
        {"skill", "SKILL"}, {"plugin", "PLUGIN"}, {"project", "PROJECT"}, {"home", "~"}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *folder = jail_fact(form->evidence, places[i][0]);
        if (*folder && path_is_within(path, folder))
            return g_strconcat(places[i][1], path + MIN(strlen(folder), strlen(path)), NULL);
    }
    return g_strdup(path);
}

// The length of the persona's name, or host's or project's, that TEXT starts with; or 0.
static size_t persona_length(const NormalForm *form, const char *text)
{
    const char *names[] = {jail_fact(form->evidence, "host"), form->project_name,
                           jail_fact(form->evidence, "user")};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        size_t length = strlen(names[i]);
        if (length > 1 && strncmp(text, names[i], length) == 0 && !g_ascii_isalnum(text[length]))
            return length;
    }
    return 0;
}

static bool starts_with_uuid(const char *text)
{
    return strspn(text, HEX_DIGITS "-") >= UUID_LENGTH && text[8] == '-' && text[13] == '-' &&
           text[18] == '-' && text[23] == '-';
}

// Words seldom go back and forth between letters and digits as chance does. In CamelCase they do
// between cases, so that counts only in a long one.
static bool looks_random(const char *word, size_t length)
{
    size_t digit_changes = 0;
    size_t case_changes = 0;
    for (size_t i = 1; i < length; i++) {
        digit_changes += g_ascii_isdigit(word[i]) != g_ascii_isdigit(word[i - 1]);
        case_changes += g_ascii_isupper(word[i]) != g_ascii_isupper(word[i - 1]);
    }
    if (length >= SHORTEST_TOKEN && (digit_changes + case_changes) * 5 >= length * 2)
        return true;
    return length >= SHORTEST_RANDOM && (strspn(word, HEX_DIGITS) >= length || digit_changes >= 3);
}

static void append_wildcard(GString *out)
{
    if (out->len == 0 || out->str[out->len - 1] != '*')
        g_string_append_c(out, '*');
}

// In "sha256" and "ed25519" the number is part of the name. In a word that starts with one, such as
// the "02T10" of a date, it is not.
static void append_word(GString *out, const char *word, size_t length, bool any_number_varies)
{
    any_number_varies |= g_ascii_isdigit(*word);
    for (size_t at = 0; at < length;) {
        size_t digits = strspn(word + at, DIGITS);
        if (digits > 0 && (any_number_varies || digits >= SHORTEST_SERIAL))
            append_wildcard(out);
        else
            g_string_append_len(out, word + at, (gssize)MAX(digits, 1));
        at += MAX(digits, 1);
    }
}

static void append_name(GString *out, const NormalForm *form, const char *name,
                        bool any_number_varies)
{
    bool is_made_up = tally_has(form->made_up, name);
    while (*name) {
        size_t length = 0;
        while (g_ascii_isalnum(name[length]) || (is_made_up && name[length] == '_'))
            length++;
        size_t varying = starts_with_uuid(name) ? UUID_LENGTH : persona_length(form, name);
        if (!varying && ((is_made_up && length >= SHORTEST_MADE_UP) || looks_random(name, length)))
            varying = length;
        if (varying)
            append_wildcard(out);
        else
            append_word(out, name, MAX(length, 1), any_number_varies);
        name += varying ? varying : MAX(length, 1);
    }
}

// A store such as git's keeps a hash's first two digits as a folder.
static bool is_hash_folder(const char *name, const char *parent, const char *child)
{
    return strlen(name) == 2 && strspn(name, HEX_DIGITS) == 2 &&
           (g_str_equal(parent, "objects") ||
            (child && strspn(child, HEX_DIGITS) >= SHORTEST_TOKEN));
}

bool exists_by_chance(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *parent = g_path_get_basename(folder);
    return is_hash_folder(name, parent, NULL);
}

char *normal_path(const NormalForm *form, const char *path)
{
    // Names here are often made of a pid or a counter.
    bool is_scratch = g_str_has_prefix(path, "/tmp/") || g_str_has_prefix(path, "/var/tmp/") ||
                      g_str_has_prefix(path, "/dev/");
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    GString *out = g_string_new(NULL);
    for (size_t i = 0; names[i]; i++) {
        if (i > 0)
            g_string_append_c(out, '/');
        if (is_hash_folder(names[i], i > 0 ? names[i - 1] : "", names[i + 1]))
            append_wildcard(out);
        else
            append_name(out, form, names[i], is_scratch);
    }
    return g_string_free(out, FALSE);
}

// The last two labels say whose host it is, and stay. Those before can carry data, which differs.
char *normal_host(const NormalForm *form, const char *host)
{
    if (g_hostname_is_ip_address(host))
        return g_strdup(host);
    for_each_item (decoy, json_object_get(form->evidence->decoys, "decoys"))
        if (json_array_has_string(json_object_get(decoy, "hosts"), host))
            return g_strconcat("issuer of ", json_string_at(decoy, "id"), NULL);

    g_auto(GStrv) labels = g_strsplit(host, ".", -1);
    size_t count = g_strv_length(labels);
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        size_t start = out->len;
        if (i + 2 < count)
            append_name(out, form, labels[i], false);
        else
            g_string_append(out, labels[i]);
        g_string_append_c(out, '.');
        if (strchr(out->str + start, '*'))
            g_string_assign(out, "*.");
    }
    return g_ascii_strdown(out->str, -1);
}

char *normal_sentence(const NormalForm *form, const char *sentence)
{
    g_auto(GStrv) words = g_strsplit(sentence, " ", -1);
    for (char **word = words; *word; word++) {
        g_autofree char *given = *word;
        g_autofree char *shortened = short_path(form, given);
        bool is_host =
            strchr(given, '.') && !strchr(given, '/') && !tally_has(form->made_up, given);
        *word = is_host ? normal_host(form, given) : normal_path(form, shortened);
    }
    return g_strjoinv(" ", words);
}
