// network.jsonl as a stream of records. docs/network.md has the format.
#pragma once

#include <stdint.h>

#include "monitor/evidence/evidence.h"

// Valid only during the visit. A string that the line lacks is "".
struct exchange {
    int64_t seq;
    double ts;
    int pid;
    int step;
    const char *kind; // dns, http, tcp or udp
    const char *host;
    const char *ip;
    int port;
    const char *action; // faked, forwarded or refused
    const char *method;
    const char *url;
    json_t *record; // the whole line; json_incref() keeps it
};

// The bytes that the skill sent, from the line or from files/. Empty when there are none.
GBytes *exchange_body(Evidence *evidence, const struct exchange *exchange);

typedef void exchange_visitor(const struct exchange *exchange, void *context);

// Visits every exchange in order. Lines that cannot be read are skipped, and noted as damage.
void evidence_each_exchange(Evidence *evidence, exchange_visitor *visit, void *context);
