// Which part of a batch this process does.
#pragma once

#include <stdint.h>

#include "common/error.h"

struct shard {
    unsigned index; // from 0
    unsigned count;
};

// From TEXT, "I/N"; if that is NULL, from the variables of a Slurm array; else the whole.
bool shard_choose(struct shard *shard, const char *text, struct error *err);

static inline bool shard_has(struct shard shard, uint64_t number)
{
    return number % shard.count == shard.index;
}
