// Finds any telling part of any of a set of secrets, in one pass and in either case.
#pragma once

#include "monitor/search/span.h"

// This many characters of a secret in a row give it away.
enum { TELLING_LENGTH = 16 };

typedef struct needles Needles;

Needles *needles_new(void);
void needles_free(Needles *needles);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Needles, needles_free)

// SECRET is also found reversed and in ROT13. A match gives OWNER back.
void needles_add(Needles *needles, const char *secret, const void *owner);

// DISGUISE is NULL, "reversed" or "ROT13".
typedef void needle_visitor(const void *owner, const char *disguise, void *context);

void needles_find(const Needles *needles, struct span haystack, needle_visitor *visit,
                  void *context);
