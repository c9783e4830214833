/* Following a Redis stream, from its start or from a bookmark.
 *
 * Each read begins with the entry that was read last. If that is gone, the stream was trimmed or
 * lost, and it is read again from its start; the state keeps each finding once. */
#pragma once

#include "output/redis/redis.h"
#include "state/rows.h"

struct stream_entry {
    struct slice value; /* of the stream's field; empty if it lacks that, or was too large */
    int64_t time;       /* by Redis's clock */
};

/* All zeros but the first group to start with. */
struct stream {
    struct destination *redis;
    const char *key, *field;
    bool is_of_health;
    void (*take)(void *context, const struct stream_entry *entry);
    void (*note_gap)(void *context, uint64_t missed); /* 0 if the number is unknown; may be NULL */
    void *context;
    struct bookmark bookmark;

    size_t at_once;     /* how many entries to ask for, after an answer was too long */
    bool is_past_giant; /* the bookmark is at an entry that is too large to read again */
};

enum stream_result { STREAM_FAILED, STREAM_AT_END, STREAM_HAS_MORE };

enum stream_result stream_read(struct stream *stream, struct problem *problem);
