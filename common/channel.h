// Messages between our own processes, over a stream socket: a JSON object and a few descriptors.
// An error travels as a message too, and comes out of channel_receive() as an error.
#pragma once

#include <jansson.h>

#include "common/error.h"

enum { CHANNEL_MAX_FDS = 8 };

struct fd_list {
    size_t count;
    int fd[CHANNEL_MAX_FDS];
};

#define FD_LIST(...) (&(struct fd_list){sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}})

// Closes those that have not been taken with take_fd().
void fd_list_close(struct fd_list *fds);
#define auto_fd_list __attribute__((cleanup(fd_list_close))) struct fd_list

bool channel_open(int *one_end, int *other_end, struct error *err);

// Takes over the reference to MESSAGE, so that a json_pack() can stand in the call. FDS may be
// NULL, and stay open.
bool channel_send(int channel, json_t *message, const struct fd_list *fds, struct error *err);
void channel_send_error(int channel, const struct error *cause);

// Waits for a message. FDS may be NULL when none are expected. When the other end has gone,
// err->code is ECONNRESET.
json_t *channel_receive(int channel, struct fd_list *fds, struct error *err);
