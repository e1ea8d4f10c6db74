// The launcher's part in a run with an agent. Without one, each of these does next to nothing.
#pragma once

#include "common/worker.h"

struct agent_stage {
    json_t *profile; // NULL when the run has no agent
    char *program;   // the CLI, on the host
    char *placeholder;
    struct worker helper; // the outbound program that has the credential
    int replay_fd;
    json_t *facts; // "agent" in metadata.json
};

struct run;

// First of all: it hands the credential to the outbound helper, and wipes it from this process.
bool agent_stage_begin(struct run *run, struct error *err);
// The jail's files are ready. Fails if the helper has no credential, or finds it in them or in the
// options.
bool agent_stage_confirm(struct run *run, struct error *err);
// The network worker has finished serving. Writes the tool log, and makes each call a step.
bool agent_stage_finish(struct run *run, struct error *err);
// Fails if the model could not be used at all, so that the run gets no verdict.
bool agent_stage_check(const struct run *run, struct error *err);
void agent_stage_clear(struct agent_stage *stage);
