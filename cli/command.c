#include "cli/command.h"

static char **refuse_usage(const struct command *command, const char *problem, struct error *err)
{
    error_set(err, 0, "%s", problem);
    error_set_remedy(err, "see \"skillrun %s --help\"", command->name);
    return NULL;
}

bool command_refuse_operands(const struct command *command, struct error *err)
{
    g_autofree char *usage =
        g_strdup_printf("usage: skillrun %s %s", command->name, command->operands);
    refuse_usage(command, usage, err);
    return false;
}

char **command_parse(const struct command *command, char **argv, const GOptionEntry *entries,
                     const GOptionEntry *more_entries, unsigned least, unsigned most,
                     struct error *err)
{
    g_autofree char *program = g_strconcat("skillrun ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);

    g_auto(GStrv) operands = NULL;
    const GOptionEntry remaining[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands}, {0}};
    const GOptionEntry *lists[] = {entries, more_entries, remaining};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (lists[i])
            g_option_context_add_main_entries(context, lists[i], NULL);

    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse_strv(context, &words, &problem))
        return refuse_usage(command, problem->message, err);
    unsigned count = operands ? g_strv_length(operands) : 0;
    if (count < least || count > most) {
        command_refuse_operands(command, err);
        return NULL;
    }
    return operands ? g_steal_pointer(&operands) : g_new0(char *, 1);
}
