// HTTP's content codings, undone in bounded memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Returns false to stop the decoding.
typedef bool decoded_sink(void *context, const void *bytes, size_t length);

// Gives SINK all that can be decoded from the file FD, up to its end or the first fault.
typedef void decoder(int fd, decoded_sink *sink, void *context);

// NULL for a coding that we do not know.
decoder *decoder_for(const char *coding);
