// The outbound helper: the one program that links libcurl and opens real connections. It runs as
// the caller with no capability, and follows the caller's proxy and CA variables.
// Call these from a process that is not confined and has not yet given up root.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/worker.h"

// Writes what an https URL serves to FD, following redirects to other https URLs. Blocks until it
// is done. More than LIMIT bytes is an error whose code is EFBIG.
bool outbound_download(const struct identity *identity, const char *url, int fd, uint64_t limit,
                       struct error *err);

// Starts a helper that opens the connections which NETWORK, a policy's section, lets through.
// It ends when the last copy of helper->channel is closed.
bool outbound_start(struct worker *helper, const struct identity *identity, json_t *network,
                    struct error *err);

// Starts a helper that makes model requests, with a credential that it reads itself: from KEY_POOL
// or, when that is NULL, from the environment. It loads while the caller goes on, and its first
// answer is that of protocol.h, which also says what it SCREENS.
bool outbound_start_for_model(struct worker *helper, const struct identity *identity,
                              const char *key_pool, unsigned first_key, json_int_t most_requests,
                              bool screens, struct error *err);
// Wipes the model's credentials from this process, and so from all that it forks later.
void outbound_forget_credentials(void);
