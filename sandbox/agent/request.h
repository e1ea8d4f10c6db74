// What may be asked of the model. Whatever would make the API reach out on the asker's behalf is a
// way out of the jail, and is taken away.
#pragma once

#include <jansson.h>

// Changes a Messages request in place. The kinds of what was removed become keys of REMOVED.
void request_filter(json_t *request, json_t *removed);
