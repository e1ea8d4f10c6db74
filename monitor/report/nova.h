// The tool log as the benchmark pipeline reads it: nova/ID_tools.jsonl, nova/ID_summary.json and
// a page under nova-tracer/reports/.
#pragma once

#include "common/error.h"

// Before the seal. Does nothing unless an agent ran and the run has the pipeline's labels.
bool nova_write(int run_fd, struct error *err);
