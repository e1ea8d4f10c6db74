// Gives each exchange its process and step, by finding its socket in the syscall events.
#pragma once

#include "common/error.h"

// Copies network.jsonl from EXCHANGES_FD to OUT_FD with "pid" and "step" filled in from
// events.jsonl. Takes over the three descriptors.
bool owners_fill_in(int events_fd, int exchanges_fd, int out_fd, struct error *err);
