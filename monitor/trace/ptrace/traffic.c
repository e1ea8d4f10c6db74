#include "monitor/trace/ptrace/traffic.h"

#include <glib.h>
#include <sys/random.h>

#include "bpf/mix.h"

// Both tables are indexed by hash and never grow. A collision costs a repeated line.
enum { BOX_COUNT = 1 << 14, READING_COUNT = 1 << 14 };

struct box {
    uint64_t writes;
    uint64_t mapped; // the inbox of a file that can change with no syscall
    uint64_t stream; // the one whose bytes `unread` counts
    int64_t unread;  // below 0 when a reader has overtaken a write that has not returned
};

struct traffic {
    uint64_t salt;
    struct box boxes[BOX_COUNT];
    uint64_t readings[READING_COUNT]; // the state in which a program last read an object
};

Traffic *traffic_new(void)
{
    Traffic *traffic = g_new0(Traffic, 1);
    if (getrandom(&traffic->salt, sizeof traffic->salt, 0) < 0)
        traffic->salt = (uint64_t)g_get_monotonic_time();
    return traffic;
}

uint64_t traffic_digest(const Traffic *traffic, uint64_t first, uint64_t second)
{
    return mix(mix(traffic->salt, first), second);
}

uint32_t traffic_stream_tag(uint64_t box)
{
    return (uint32_t)(box >> 32) | 1;
}

static struct box *box_of(Traffic *traffic, uint64_t name)
{
    return &traffic->boxes[(name >> 40) % BOX_COUNT];
}

static int64_t count_bytes(struct box *box, uint64_t stream, int64_t change)
{
    box->unread = (box->stream == stream ? box->unread : 0) + change;
    box->stream = stream;
    return box->unread;
}

void traffic_note_write(Traffic *traffic, uint64_t outbox, bool is_stream, uint64_t count)
{
    struct box *box = box_of(traffic, outbox);
    box->writes++;
    if (is_stream)
        count_bytes(box, outbox, (int64_t)count);
}

bool traffic_note_read(Traffic *traffic, const struct traffic_ends *ends, uint64_t reader,
                       uint64_t count, struct raw_event *event)
{
    struct box *box = box_of(traffic, ends->inbox);
    if (ends->is_stream && count_bytes(box, ends->inbox, -(int64_t)count) < 0) {
        event->flags |= RAW_EARLY;
        event->reads_from = traffic_stream_tag(ends->inbox);
    }
    if (event->flags & RAW_SHARED)
        box->mapped = ends->inbox;
    if (box->mapped == ends->inbox)
        return true;

    uint64_t pair = mix(mix(reader, ends->inbox), ends->object);
    // The size gives away a write to a file that has landed but not yet returned.
    uint64_t state = mix(mix(pair, box->writes), ends->size + event->reads_from);
    uint64_t *last = &traffic->readings[(pair >> 40) % READING_COUNT];
    bool is_news = *last != state;
    *last = state;
    return is_news;
}
