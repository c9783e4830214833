/* Chunks that are forgotten in the order in which they came, and the way to find text in them.
 *
 * Most of what an agent reads, it never sends anything like. So a tier starts with only filters,
 * and gets its index when it grows large or is first asked for something that it holds. For text
 * that repeats itself in part, that raises the count of entries. New chunks wait to be entered
 * in either until the tier is searched, so a growing index is seldom rebuilt. */
#pragma once

#include "bloom_groups.h"
#include "gram_index.h"
#include "read_chunk.h"

/* All zeros is an empty tier. */
struct read_tier {
    struct bloom_groups groups; /* empty once there is an index */
    struct gram_index index;
    struct tier_slot {
        struct read_chunk *chunk;
        uint32_t offset; /* a copy, so that a search stays within the ring */
    } * ring;
    size_t capacity, head, count;
    size_t size, attached, entries; /* of all chunks */
    size_t waiting, waiting_size;   /* the newest chunks, which are not entered yet */
    struct byteset alphabet; /* every byte value in the text, and perhaps some that once were */
};

/* `position` counts from the oldest. */
static inline struct tier_slot *tier_slot(const struct read_tier *tier, size_t position) {
    return &tier->ring[(tier->head + position) & (tier->capacity - 1)];
}

static inline bool tier_is_indexed(const struct read_tier *tier) {
    return tier->index.buckets != NULL;
}

/* The tier borrows the chunk. Every call on one tier takes the same seed. */
void tier_add(struct read_tier *tier, struct read_chunk *chunk, uint64_t seed);
/* Takes out the oldest chunk. */
struct read_chunk *tier_take(struct read_tier *tier);
/* Gives back room that is no longer needed. */
void tier_shrink(struct read_tier *tier, uint64_t seed);

/* Whether it could do without the index that it has, and does so. */
bool tier_can_drop_index(const struct read_tier *tier);
void tier_drop_index(struct read_tier *tier);

/* False if the tier, which must not be empty, holds none of the grams. Otherwise it now has an
 * index. */
bool tier_prepare_for(struct read_tier *tier, struct key_batch *grams);

struct location {
    struct read_chunk *chunk;
    size_t at;
};

/* The entry must be live. */
struct location tier_locate(const struct read_tier *tier, uint32_t entry);

static inline struct slice location_text(struct location location, size_t len) {
    return slice_range(chunk_text(location.chunk), location.at, location.at + len);
}

/* The link hash that is there, or else all of the chunk's text. */
static inline struct slice location_exact(struct location location) {
    const struct read_chunk *chunk = location.chunk;
    return location.at < chunk->len
               ? chunk_text(chunk)
               : slice_make(chunk->text + location.at,
                            size_min(LINK_HASH_SIZE, chunk->size - location.at));
}

/* What is entered under an exact key: the text if it is shorter than a window, then each link hash.
 * The walk ends at the chunk's size. */
static inline struct location first_exact(struct read_chunk *chunk) {
    return (struct location){chunk, chunk->len < WINDOW ? 0 : chunk->len};
}

static inline struct location next_exact(struct location exact) {
    return (struct location){exact.chunk, exact.at + location_exact(exact).len};
}

/* The entry for a short chunk or a link hash, or NULL. The tier must not be empty. */
uint32_t *tier_find_exact(struct read_tier *tier, struct slice bytes, uint64_t seed);
/* Whether it has this link hash. Nearly every request asks, so chunks may go on waiting. */
bool tier_holds_link(struct read_tier *tier, struct slice hash, uint64_t seed);
