// Services whose clients say nothing until they are greeted, and then go on only if each line is
// answered: mail and FTP. assets/dialogues.json gives each its ports, and the rules of each state.
#pragma once

#include "sandbox/net/state.h"

struct dialogue {
    const json_t *service; // NULL when the port has none
    const json_t *rules;   // of the present state
    bool is_engaged;       // a line has been answered, so the client does speak the protocol
    char line[32];         // the start of the line that is being heard
    size_t line_length;
};

struct dialogue_turn {
    size_t heard;    // bytes
    const char *say; // without its line end; NULL when the bytes ran out first
    bool starts_tls, ends;
};

struct dialogue dialogue_begin(struct internet *net, uint16_t port, bool is_in_tls);
const char *dialogue_greeting(const struct dialogue *dialogue);

// Hears BYTES as far as the first line that has an answer.
struct dialogue_turn dialogue_hear(struct dialogue *dialogue, const char *bytes, size_t length);
