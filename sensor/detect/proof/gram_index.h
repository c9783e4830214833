/* One agent's fingerprints: a multimap from a 32-bit key to a place in its remembered text.
 *
 * Nothing is ever removed. Text is forgotten oldest first within a tier, so a range says which
 * places are still live; the rest are overwritten, or dropped when the table is next rebuilt. */
#pragma once

#include "egret/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* What gives way first when memory is full comes first. */
enum tier { TIER_ALLOWED, TIER_LARGE, TIER_SMALL, TIER_CREDENTIALS, TIER_COUNT };

/* A place is a tier (2 bits), a flag for the owner, and an offset that wraps (29 bits). */
#define PLACE_FLAG (1U << 29)
#define PLACE_OFFSET (PLACE_FLAG - 1)

static inline uint32_t place_make(enum tier tier, size_t offset) {
    return (uint32_t)tier << 30 | ((uint32_t)offset & PLACE_OFFSET);
}

static inline enum tier place_tier(uint32_t place) {
    return (enum tier)(place >> 30);
}

enum { BUCKET_SLOTS = 8 };

/* One cache line, filled from the front. Key 0 is an empty slot; a full bucket spills to the next.
 */
struct gram_bucket {
    _Alignas(64) uint32_t keys[BUCKET_SLOTS];
    uint32_t places[BUCKET_SLOTS];
};

struct gram_index {
    struct gram_bucket *buckets;
    size_t bucket_count, used;
    struct {
        uint32_t first, len;
    } live[TIER_COUNT];
};

/* How far a place lies from the oldest live byte of its tier. */
static inline uint32_t place_distance(const struct gram_index *index, uint32_t place) {
    return (place - index->live[place_tier(place)].first) & PLACE_OFFSET;
}

static inline bool place_is_live(const struct gram_index *index, uint32_t place) {
    return place_distance(index, place) < index->live[place_tier(place)].len;
}

/* Keys are in order across the table, so a rebuild reads and writes in sequence. */
static inline struct gram_bucket *gram_home(const struct gram_index *index, uint32_t key) {
    return &index->buckets[(uint64_t)key * index->bucket_count >> 32];
}

static inline struct gram_bucket *gram_following(const struct gram_index *index,
                                                 struct gram_bucket *bucket) {
    return bucket + 1 == index->buckets + index->bucket_count ? index->buckets : bucket + 1;
}

/* Half a bucket's keys or places. A comparison of two gives -1 in each lane where it holds. */
typedef int32_t lanes __attribute__((vector_size(16), may_alias));

static inline unsigned lanes_to_bits(lanes low, lanes high) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32((__m128i)low, (__m128i)high), _mm_setzero_si128()));
#else
    lanes bits = (low & (lanes){1, 2, 4, 8}) | (high & (lanes){16, 32, 64, 128});
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

/* A bit for each slot that has this key. */
static inline unsigned gram_slots(const struct gram_bucket *bucket, uint32_t key) {
    const lanes *keys = (const lanes *)bucket->keys;
    return lanes_to_bits(keys[0] == (int32_t)key, keys[1] == (int32_t)key);
}

struct gram_cursor {
    struct gram_bucket *bucket;
    uint32_t key;
    unsigned slots;
};

/* The table must have buckets. Adding to it ends all cursors. */
static inline struct gram_cursor gram_find(const struct gram_index *index, uint32_t key) {
    struct gram_bucket *bucket = gram_home(index, key);
    return (struct gram_cursor){bucket, key, gram_slots(bucket, key)};
}

/* The next live place under the cursor's key, which the caller may overwrite; or NULL. */
static inline uint32_t *gram_next(const struct gram_index *index, struct gram_cursor *cursor) {
    for (;;) {
        while (cursor->slots) {
            uint32_t *place = &cursor->bucket->places[__builtin_ctz(cursor->slots)];
            cursor->slots &= cursor->slots - 1;
            if (place_is_live(index, *place)) {
                return place;
            }
        }
        if (!cursor->bucket->keys[BUCKET_SLOTS - 1]) {
            return NULL;
        }
        cursor->bucket = gram_following(index, cursor->bucket);
        cursor->slots = gram_slots(cursor->bucket, cursor->key);
    }
}

/* The lanes whose slot is empty, or whose place is in this tier and no longer live. */
static inline lanes gram_free_lanes(const struct gram_index *index, lanes keys, lanes places,
                                    enum tier tier) {
    int32_t first = (int32_t)(index->live[tier].first & PLACE_OFFSET);
    lanes distance = ((places & (int32_t)PLACE_OFFSET) - first) & (int32_t)PLACE_OFFSET;
    return (keys == 0) |
           ((distance >= (int32_t)index->live[tier].len) & ((places >> 30 & 3) == (int32_t)tier));
}

/* The bucket must not be full. A dead slot is used again, which puts off the next rebuild. Returns
 * whether the slot was an empty one. */
static inline bool gram_put(const struct gram_index *index, struct gram_bucket *bucket,
                            enum tier tier, uint32_t key, uint32_t place) {
    const lanes *keys = (const lanes *)bucket->keys;
    const lanes *places = (const lanes *)bucket->places;
    int slot = __builtin_ctz(lanes_to_bits(gram_free_lanes(index, keys[0], places[0], tier),
                                           gram_free_lanes(index, keys[1], places[1], tier)));
    bool was_empty = !bucket->keys[slot];
    bucket->keys[slot] = key;
    bucket->places[slot] = place;
    return was_empty;
}

/* Adds under a cursor that gram_next() has run to its end. There must be room: see gram_reserve().
 */
static inline void gram_add(struct gram_index *index, const struct gram_cursor *cursor,
                            uint32_t place) {
    index->used += gram_put(index, cursor->bucket, place_tier(place), cursor->key, place);
}

/* What an entry costs in a table that has just been rebuilt. */
enum { GRAM_ENTRY_COST = 18 };

static inline bool gram_is_crowded(const struct gram_index *index, size_t extra) {
    return (index->used + extra) * 4 >= index->bucket_count * BUCKET_SLOTS * 3;
}

/* Rebuilds if `extra` more would crowd the table, or if it is far larger than `live` entries need.
 */
void gram_reserve(struct gram_index *index, size_t live, size_t extra);
void gram_rebuild(struct gram_index *index, size_t bucket_count);
void gram_index_free(struct gram_index *index);
