// The one server that gets GITHUB_TOKEN.
#pragma once

#include <stdlib.h>
#include <string.h>

// With no slash at its end. GitHub Enterprise's runners set the variable.
static inline const char *github_server(void)
{
    const char *server = getenv("GITHUB_SERVER_URL");
    return server && *server ? server : "https://github.com";
}

// Wipes it from this process, and so from all that it forks later.
static inline void github_forget_token(void)
{
    char *token = getenv("GITHUB_TOKEN");
    if (token)
        explicit_bzero(token, strlen(token));
}
