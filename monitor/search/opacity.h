// Tells data that nobody can read, such as ciphertext, from words, names and numbers.
#pragma once

#include "monitor/search/span.h"

// About how many of the bytes are binary, in long strings that look random, or spelt in decimal.
size_t opaque_size(struct span bytes);
