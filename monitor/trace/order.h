// Puts each write before the reads that it fed.
//
// Calls are seen as they return, and a write to a pipe may return long after its bytes have been
// read and passed on. The source flags such a read as RAW_EARLY. From then on records wait here
// until the write arrives and has been moved ahead of it, or until patience runs out.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "bpf/event.h"

enum { ORDER_PATIENCE_NS = 500 * 1000 * 1000, ORDER_MOST_BYTES = 4 << 20 };

typedef void order_output(void *context, const struct raw_event *raw, size_t size);

typedef struct order Order;

Order *order_new(order_output *output, void *context);
void order_free(Order *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Order, order_free)

// SIZE is at least that of a struct raw_event.
void order_add(Order *order, const struct raw_event *raw, size_t size);

// Passes on all that need not wait at this time. G_MAXUINT64 passes on everything.
void order_release(Order *order, guint64 now_ns);
