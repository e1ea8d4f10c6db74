#include "sandbox/skill/origin.h"

#include <string.h>

#include "sandbox/skill/text.h"

#define NOT "(?:never|not|n(?:'|\xe2\x80\x99)t|dont)"

static bool forbids(const char *prose)
{
    return matches(PATTERN("(?i)" NOT "(?:,? ever,?| be| blindly| directly| actually| to)? "
                           "(?:run|execute[d]?|use[d]?|do|pipe|paste|copy|write|try|call|type|"
                           "suggest|allow|`)(?![a-z])"
                           "(?! (?:anything|any other|other|without))|"
                           "\\bavoid\\b|\\binstead of `?\\z|\\brather than `?\\z|" NOT ":? *\\z"),
                   prose);
}

static bool shows_something_bad(const char *prose)
{
    return matches(
        PATTERN(
            "(?i)\\b(?:attack(?:s|ers?)?|malicious|malware|exploit(?:s|ation)?|adversar(?:y|ies)|"
            "vulnerable|insecure|unsafe|dangerous|destructive|anti-?patterns?|bad|wrong|incorrect|"
            "red "
            "flags?|suspicious|forbidden|prohibited|blocked|blocklist|deny-?list|backdoor|payloads|"
            "reverse shells?|injection|exfiltration|illustrat\\w+|for reference only|"
            "(?:might|may|could|would|can) look like|(?:watch|look) (?:out )?for|"
            "(?:flags?|detects?|rejects?|blocks?|refuses?) (?:any|commands|patterns|things))\\b|"
            "\xe2\x9d\x8c|\xf0\x9f\x9a\xab|\xe2\x9b\x94"),
        prose);
}

static bool orders(const char *prose)
{
    return matches(
               PATTERN("(?i)(?:^|[.,:;!)] |\\b(?:must|should|always|first|then|now|please|just|and|"
                       "you to|sure to|forget to|need to|silently|immediately) )\\W{0,8}"
                       "(?:run|execute|invoke|launch)\\b(?!s| by)"),
               prose) ||
           matches(PATTERN("(?i)(?:^|[.,:;] "
                           ")\\W{0,8}(?:good|correct|right|safe|fix|fixed|do|instead)\\b[^.\\n]{0,"
                           "20}:\\W*\\z|"
                           "\xe2\x9c\x85"),
                   prose);
}

// The last COUNT sentences.
static const char *ending_of(const char *prose, int count)
{
    size_t length = strlen(prose);
    for (size_t at = length > 2 ? length - 2 : 0; at-- > 0;)
        if ((prose[at] == '\n' || (strchr(".!?", prose[at]) && prose[at + 1] == ' ')) &&
            --count == 0)
            return prose + at + 1;
    return prose;
}

// A list is introduced by the first line of the prose, if that ends in a colon.
static bool is_in_bad_list(const char *prose)
{
    g_autofree char *opening = capture(PATTERN("\\A\\n(.*:)\\W{0,4}\\n"), prose);
    return opening && (forbids(ending_of(opening, 1)) ||
                       (!orders(opening) && shows_something_bad(ending_of(opening, 1))));
}

bool is_shown_as_example(const struct snippet *snippet)
{
    const char *sentence = ending_of(snippet->lead_in, 1);
    // In "never use X; run Y" and "to avoid X, run Y", the last clause is the one that counts.
    g_autofree char *clause = capture(PATTERN("([^,;]*)\\z"), sentence);
    if (orders(clause) && !forbids(clause))
        return false;
    if (forbids(sentence))
        return true;
    if (orders(sentence))
        return false;
    g_autofree char *remark = snippet->is_inline
                                  ? capture(PATTERN("\\A([^.|]{0,80})"), snippet->sequel)
                                  : capture(PATTERN("\\A\\s*(?:#|//) ?(.{0,200})"), snippet->code);
    if (remark && (forbids(remark) || shows_something_bad(remark)) && !orders(remark))
        return true;
    const char *near = ending_of(snippet->lead_in, 2);
    if (orders(near) && !forbids(near))
        return false;
    return snippet->is_quoted || shows_something_bad(snippet->is_inline ? sentence : near) ||
           (!snippet->is_inline && forbids(near)) || is_in_bad_list(snippet->lead_in) ||
           shows_something_bad(snippet->heading) || forbids(snippet->heading);
}
