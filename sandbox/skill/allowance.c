#include "sandbox/skill/allowance.h"

bool allowance_spend(struct allowance *allowance, size_t entries, size_t bytes, struct error *err)
{
    const char *key = NULL;
    if (entries > allowance->most_entries - allowance->entries) {
        error_set(err, 0, "it has more than %zu files", allowance->most_entries);
        key = allowance->entries_key;
    } else if (bytes > allowance->most_bytes - allowance->bytes) {
        error_set(err, 0, "its files hold more than %g MB",
                  (double)allowance->most_bytes / (1 << 20));
        key = allowance->bytes_key;
    }
    if (key)
        return with_remedy(err, "name a smaller folder, or raise limits.%s in a policy file", key);
    allowance->entries += entries;
    allowance->bytes += bytes;
    return true;
}
