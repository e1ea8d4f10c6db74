// The one decision: whether a connection is faked, forwarded or refused.
#pragma once

#include <jansson.h>

#include "common/error.h"
#include "common/exchange.h"

enum network_mode { MODE_FAKE, MODE_OFFLINE, MODE_OPEN };

// An entry of a policy's network.allow.
struct allowance {
    char name[256]; // in lower case; ".suffix" for "*.suffix"; empty for an address
    struct address address;
    uint16_t port;         // 0 for any
    const json_t *methods; // NULL for any, and for what is not HTTP
};

typedef struct gate {
    enum network_mode mode;
    GArray *allowances; // of struct allowance
} Gate;

struct passage {
    const char *host; // the name that the gateway would resolve, or an address
    uint16_t port;
    const char *method;             // NULL for what is not HTTP
    bool is_any_method;             // asks whether there is some method that may pass
    const struct address *resolved; // of a name; until it is known, "forwarded" is provisional
};

enum exchange_action gate_decide(const Gate *gate, const struct passage *passage);

// Why this gate refuses what it refuses.
const char *gate_refusal(const Gate *gate);

// Whether a look-up of NAME gets an answer.
bool gate_answers(const Gate *gate, const char *name);
bool gate_forwards_anything(const Gate *gate);

// NETWORK is a checked policy's section, and outlives the gate.
Gate *gate_new(const json_t *network);
void gate_free(Gate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gate, gate_free)

bool gate_parse_mode(const char *text, enum network_mode *mode);
// TEXT is HOST[:PORT], where HOST is a name, *.suffix, an IPv4 address or an [IPv6] one.
bool gate_parse_allowance(const char *text, struct allowance *allowance, struct error *err);
