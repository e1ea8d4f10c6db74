#include "cli/stages.h"

bool network_stage_begin(struct run *run, struct error *err)
{
    (void)run, (void)err;
    return true;
}

bool network_stage_attach(struct run *run, struct error *err)
{
    (void)run, (void)err;
    return true;
}

bool network_stage_finish(struct run *run, struct error *err)
{
    (void)run, (void)err;
    return true;
}
