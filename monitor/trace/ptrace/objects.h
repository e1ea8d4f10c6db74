// From a thread's descriptor to what it really is: the kernel's own path, identity and addresses.
#pragma once

#include "monitor/trace/ptrace/draft.h"

// Fills draft->opened, unless it already describes FD.
bool object_identify(struct draft *draft, int fd);
// The same for the thread's executable.
bool object_identify_program(struct draft *draft);
// Call it before the thread runs again.
void object_forget(struct draft *draft);

bool object_is_writable(const struct draft *draft);

// Adds draft->opened as a field.
void object_add(struct draft *draft, unsigned slot);

// Adds the folder that FD stands for in a call such as openat().
void object_add_folder(struct draft *draft, unsigned slot, int fd);
