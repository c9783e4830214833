/* Telling that a tier without an index lacks something.
 *
 * The chunks are divided into groups, in order, each with a filter. A filter cannot forget, so it
 * goes when its last chunk does. Groups are small, so that the filter being filled is quickly
 * brought into the cache, and so that what passes one by chance is quickly disproved. */
#pragma once

#include "bloom.h"

struct read_chunk;
struct read_tier;

/* All zeros is empty. */
struct bloom_groups {
    struct bloom_group {
        struct bloom bloom;
        size_t chunks;
    } * items; /* the oldest first */
    size_t count;
    size_t room;      /* for keys, in the newest filter */
    size_t size;      /* of all filters, in bytes */
    size_t scan_debt; /* in lookups */
};

/* For the tier's next chunk, and the one that it has just lost. */
void groups_add(struct read_tier *tier, struct read_chunk *chunk, uint64_t seed);
void groups_take(struct bloom_groups *groups);
void groups_shrink(struct read_tier *tier, uint64_t seed);
void groups_free(struct bloom_groups *groups);

/* False if it takes an index to go further. */
bool groups_lack_exact(struct read_tier *tier, uint64_t key, struct slice bytes);
bool groups_lack_grams(struct read_tier *tier, struct key_batch *grams);
