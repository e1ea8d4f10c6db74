// What programs in the jail need to find the fake internet and to believe it.
#pragma once

#include <jansson.h>

#include "common/tree.h"

// Adds the resolver and the CA of internet_describe_authority() to FILES, and to *ENVIRONMENT the
// variables that it does not have yet.
bool trust_furnish(const json_t *authority, Tree *files, char ***environment, struct error *err);
