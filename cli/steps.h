// Runs the planned steps in the jail, one after another, each under its time limit.
#pragma once

#include "cli/run.h"

// Also runs the steps that appear on the way, and gives background processes their grace.
bool steps_run(struct run *run, struct error *err);

// Once the jail is dead: gives each step that was cut short or never reached its reason.
void steps_settle(struct run *run);
