// Why a host may refuse a user namespace, or the use of one.
#pragma once

#include "common/error.h"

// Adds the remedy that fits this host to a failure to make or use one. Returns false.
bool with_user_namespace_remedy(struct error *err);
