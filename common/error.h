// The one error convention. A function that can fail takes a `struct error *` last and returns
// false, NULL or -1. The message names the operation, the object and the cause; a remedy is added
// where one is known. Only error_print() shows it.
#pragma once

#include <errno.h>
#include <stdbool.h>

// Exit status for "skillrun could not do the job".
enum { EXIT_TROUBLE = 2 };

struct error {
    int code; // the errno behind it, or 0
    char message[1024];
    char remedy[512];
};

// `return failure(err, "%s has no SKILL.md", path);`
#define failure(err, ...) (error_set((err), 0, __VA_ARGS__), error_result())
// The same, with ": " and the text of errno appended.
#define failure_errno(err, ...) (error_set((err), errno, __VA_ARGS__), error_result())
// Adds what the user can do to an error that is already set.
#define with_remedy(err, ...) (error_set_remedy((err), __VA_ARGS__), error_result())
// Puts "CONTEXT: " before the message of an error that is already set.
#define with_context(err, ...) (error_prefix((err), __VA_ARGS__), error_result())

// Static analysis does not follow variadic calls, so the macros get their value from here.
static inline bool error_result(void)
{
    return false;
}

void error_set(struct error *err, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void error_set_remedy(struct error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void error_prefix(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Prints one line on stderr, safe for a terminal whatever it quotes. Returns EXIT_TROUBLE.
int error_print(const struct error *err);
