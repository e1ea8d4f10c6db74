// A connection to the broker: one HTTP request, and its reply as it streams in.
#pragma once

#include "sandbox/net/connection.h"

// As a struct service wants it. The context is the struct broker.
void visit_start(struct connection *connection, void *broker);
