// Writes network.jsonl, a line as each exchange ends, so that a killed run keeps what it had.
#pragma once

#include "common/error.h"
#include "common/exchange.h"

// What stands in each line until owners_fill_in() replaces it.
#define UNKNOWN_OWNER "\"pid\":null,\"step\":null"

struct exchange_log {
    int fd;
    uint64_t room;    // bytes that the file may still take
    uint64_t written; // lines
    uint64_t unsaved; // exchanges past the size limit
};

bool exchange_log_write(struct exchange_log *log, const struct exchange_record *record,
                        struct error *err);
