// The helper as the model's client: it adds the credential to a request, and streams the reply.
#pragma once

#include <jansson.h>

#include "common/error.h"

struct model_client;

// SETTING is the launcher's "model" message. The client lasts as long as the process.
struct model_client *model_client_new(const json_t *setting, struct error *err);
// What the launcher may know: {"credential": where it came from, "host": the API's}.
json_t *model_client_describe(const struct model_client *client);

// Fails, naming the place, if the credential is in one of TEXTS or in a file of the packed tree.
bool model_client_screen(const struct model_client *client, const json_t *texts, int tree_fd,
                         struct error *err);

// Serves one request of protocol.h. Blocks; several threads may do so at once.
void model_client_serve(struct model_client *client, const json_t *request, int link);
