// The one server that gets GITHUB_TOKEN.
#pragma once

#include <stdlib.h>

// With no slash at its end. GitHub Enterprise's runners set the variable.
static inline const char *github_server(void)
{
    const char *server = getenv("GITHUB_SERVER_URL");
    return server && *server ? server : "https://github.com";
}
