#include "cli/batch/shard.h"

#include <glib.h>
#include <stdlib.h>

enum { MOST_SHARDS = 100000 };

static bool read_number(const char *text, guint64 least, guint64 most, guint64 *number)
{
    return text && g_ascii_string_to_unsigned(text, 10, least, most, number, NULL);
}

static bool read_slurm_array(struct shard *shard, struct error *err)
{
    guint64 id, first, last, count, step = 1;
    read_number(getenv("SLURM_ARRAY_TASK_STEP"), 1, G_MAXINT32, &step);
    bool has_range = read_number(getenv("SLURM_ARRAY_TASK_MIN"), 0, G_MAXINT32, &first) &&
                     read_number(getenv("SLURM_ARRAY_TASK_MAX"), first, G_MAXINT32, &last);
    if (!read_number(getenv("SLURM_ARRAY_TASK_ID"), 0, G_MAXINT32, &id) ||
        !read_number(getenv("SLURM_ARRAY_TASK_COUNT"), 1, MOST_SHARDS, &count) ||
        (has_range && (last - first) / step + 1 != count)) {
        error_set(err, 0,
                  "the indices of this Slurm array are not one range, so its shard is unknown");
        return with_remedy(err, "give --shard \"$SLURM_ARRAY_TASK_ID/N\"");
    }
    *shard = (struct shard){(unsigned)(id / step % count), (unsigned)count};
    return true;
}

bool shard_choose(struct shard *shard, const char *text, struct error *err)
{
    *shard = (struct shard){0, 1};
    if (!text)
        return !getenv("SLURM_ARRAY_TASK_ID") || read_slurm_array(shard, err);
    g_auto(GStrv) halves = g_strsplit(text, "/", 2);
    guint64 index, count;
    if (!halves[0] || !read_number(halves[1], 1, MOST_SHARDS, &count) ||
        !read_number(halves[0], 0, count, &index)) {
        error_set(err, 0, "--shard %s: must be I/N", text);
        return with_remedy(err, "number N shards from 0 or from 1, as in 2/4");
    }
    // So shards may be numbered from either.
    *shard = (struct shard){(unsigned)(index % count), (unsigned)count};
    return true;
}
