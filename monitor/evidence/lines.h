// The lines of one of a run's logs.
#pragma once

#include "monitor/evidence/evidence.h"

// LINE is without its newline. Returns false if it is damaged.
typedef bool line_reader(const char *line, size_t length, void *context);

// Notes as damage a log that is missing, and the first line that is cut short or not understood.
void evidence_each_line(Evidence *evidence, const char *log, line_reader *read_line, void *context);
