#include "monitor/trace/order.h"

#include <string.h>

struct held {
    GList link; // in the queue
    size_t arrival;
    size_t size;
    struct raw_event raw; // followed by its fields
};

struct order {
    order_output *output;
    void *context;
    GQueue queue;
    size_t held_bytes;
    size_t arrivals;
    GHashTable *unfed;        // a stream to a GQueue of its early reads, oldest first
    GHashTable *last_arrival; // a thread to the arrival of its last record that is still held
};

Order *order_new(order_output *output, void *context)
{
    Order *order = g_new0(Order, 1);
    order->output = output;
    order->context = context;
    order->unfed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
    order->last_arrival = g_hash_table_new(NULL, NULL);
    return order;
}

void order_free(Order *order)
{
    for (GList *link; (link = g_queue_pop_head_link(&order->queue));)
        g_free(link->data);
    g_hash_table_unref(order->unfed);
    g_hash_table_unref(order->last_arrival);
    g_free(order);
}

static size_t last_arrival_of(const Order *order, __u32 thread)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(order->last_arrival, GUINT_TO_POINTER(thread)));
}

// Returns the first of the reads that WRITE fed, or NULL. It began after its thread's last record,
// so it cannot have fed a read that is older than that.
static struct held *feed_reads(Order *order, const struct raw_event *write)
{
    gpointer stream = GUINT_TO_POINTER(write->writes_to);
    GQueue *reads = g_hash_table_lookup(order->unfed, stream);
    if (!reads)
        return NULL;
    size_t began_after = last_arrival_of(order, write->tid);
    struct held *first = NULL;
    while (reads->tail && ((struct held *)reads->tail->data)->arrival > began_after) {
        first = g_queue_pop_tail(reads);
        first->raw.flags &= ~RAW_EARLY;
    }
    if (g_queue_is_empty(reads))
        g_hash_table_remove(order->unfed, stream);
    return first;
}

static void await_write(Order *order, struct held *read)
{
    gpointer stream = GUINT_TO_POINTER(read->raw.reads_from);
    if (!g_hash_table_contains(order->unfed, stream))
        g_hash_table_insert(order->unfed, stream, g_queue_new());
    g_queue_push_tail(g_hash_table_lookup(order->unfed, stream), read);
}

static void give_up_on_write(Order *order, const struct held *read)
{
    gpointer stream = GUINT_TO_POINTER(read->raw.reads_from);
    GQueue *reads = g_hash_table_lookup(order->unfed, stream);
    g_queue_remove(reads, read);
    if (g_queue_is_empty(reads))
        g_hash_table_remove(order->unfed, stream);
}

static void hold(Order *order, const struct raw_event *raw, size_t size)
{
    struct held *held = g_malloc(offsetof(struct held, raw) + size);
    *held = (struct held){.link.data = held, .arrival = ++order->arrivals, .size = size};
    memcpy((char *)held + offsetof(struct held, raw), raw, size);
    order->held_bytes += size;

    struct held *fed = raw->writes_to ? feed_reads(order, raw) : NULL;
    g_queue_insert_before_link(&order->queue, fed ? &fed->link : NULL, &held->link);
    if (raw->flags & RAW_EARLY)
        await_write(order, held);
    g_hash_table_insert(order->last_arrival, GUINT_TO_POINTER(raw->tid),
                        GSIZE_TO_POINTER(held->arrival));
}

void order_release(Order *order, guint64 now_ns)
{
    for (struct held *first; (first = g_queue_peek_head(&order->queue));) {
        if (first->raw.flags & RAW_EARLY) {
            if (now_ns < first->raw.time_ns + ORDER_PATIENCE_NS &&
                order->held_bytes <= ORDER_MOST_BYTES)
                return;
            give_up_on_write(order, first);
        }
        g_queue_pop_head_link(&order->queue);
        order->held_bytes -= first->size;
        if (last_arrival_of(order, first->raw.tid) == first->arrival)
            g_hash_table_remove(order->last_arrival, GUINT_TO_POINTER(first->raw.tid));
        order->output(order->context, &first->raw, first->size);
        g_free(first);
    }
}

void order_add(Order *order, const struct raw_event *raw, size_t size)
{
    if (order->queue.length == 0 && !(raw->flags & RAW_EARLY)) {
        order->output(order->context, raw, size);
        return;
    }
    hold(order, raw, size);
    order_release(order, raw->time_ns);
}
