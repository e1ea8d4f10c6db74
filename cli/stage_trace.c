#include "cli/stages.h"

bool trace_stage_begin(struct run *run, struct error *err)
{
    (void)run, (void)err;
    return true;
}

bool trace_stage_attach(struct run *run, struct error *err)
{
    (void)run, (void)err;
    return true;
}

bool trace_stage_confirm(struct run *run, struct error *err)
{
    (void)run, (void)err;
    return true;
}

bool trace_stage_finish(struct run *run, struct error *err)
{
    (void)run, (void)err;
    return true;
}
