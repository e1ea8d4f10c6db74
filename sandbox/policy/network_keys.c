// The keys of a policy's "network" section.
#include "sandbox/policy/keys.h"

const struct policy_key network_policy_keys[] = {
    {"network", check_object},
    {0},
};
