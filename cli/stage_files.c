#include "cli/stages.h"

bool files_stage_attach(struct run *run, int tree_fd, struct error *err)
{
    (void)run, (void)err, (void)tree_fd;
    return true;
}

int files_stage_news(struct run *run, struct error *err)
{
    (void)run;
    g_autoptr(Tree) none = tree_new();
    return tree_to_fd(none, err);
}

bool files_stage_finish(struct run *run, struct error *err)
{
    (void)run, (void)err;
    return true;
}
