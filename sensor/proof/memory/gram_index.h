/* Fingerprints of remembered text: a multimap from a hash to offsets, which may also give offsets
 * that belong to other hashes. Whoever asks compares the bytes.
 *
 * Nothing is ever removed. Text is forgotten oldest first, so one number says which offsets are
 * still live, and the slots of the others are used again. The table is far larger than the cache;
 * nearly every operation touches one line of it. */
#pragma once

#include "base/buffer.h"
#include "index_key.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Offsets are in a tier's text, and count from 1. An entry is an offset, and a bit that index_key.h
 * explains. */
#define LAST_OFFSET (UINT32_MAX >> 1)
enum { ENTRY_IS_MARKER = 1 };

static inline uint32_t entry_make(size_t offset) {
    return (uint32_t)offset << 1;
}

static inline uint32_t entry_offset(uint32_t entry) {
    return entry >> 1;
}

enum { BUCKET_SLOTS = 10 };

/* One cache line, filled at the front, so that its last slot is mostly the first to die. A hash
 * picks the bucket by its top bits, and leaves its lowest 16 as the tag. */
struct gram_bucket {
    _Alignas(CACHE_LINE) uint16_t tags[BUCKET_SLOTS];
    uint32_t entries[BUCKET_SLOTS];
    uint32_t spilled; /* the newest entry that found no room here and went on to the next bucket */
};

struct gram_index {
    struct gram_bucket *buckets;
    uint32_t bucket_count;
    uint32_t oldest; /* entries below this are dead */
};

static inline struct table_view gram_view(const struct gram_index *index) {
    return (struct table_view){index->buckets, index->bucket_count, sizeof *index->buckets};
}

static inline struct gram_bucket *gram_home(const struct gram_index *index, uint64_t key) {
    return view_home(gram_view(index), key);
}

/* A bit for each slot, live or dead, that has the key's tag. */
static inline unsigned gram_slots(const struct gram_bucket *bucket, uint64_t key) {
    unsigned slots = 0;
#ifdef __SSE2__
    const __m128i *line = (const __m128i *)bucket;
    __m128i tag = _mm_set1_epi16((short)key);
    slots = (unsigned)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_cmpeq_epi16(line[0], tag), _mm_cmpeq_epi16(line[1], tag)));
#else
    for (unsigned slot = 0; slot < BUCKET_SLOTS; slot++) {
        slots |= (unsigned)(bucket->tags[slot] == (uint16_t)key) << slot;
    }
#endif
    return slots & ((1U << BUCKET_SLOTS) - 1);
}

/* False if the key's home alone shows that the index does not have it. */
static inline bool gram_may_hold(const struct gram_index *index, const struct gram_bucket *home,
                                 uint64_t key) {
    return gram_slots(home, key) || home->spilled >= index->oldest;
}

static inline bool gram_last_is_dead(const struct gram_index *index,
                                     const struct gram_bucket *bucket) {
    return bucket->entries[BUCKET_SLOTS - 1] < index->oldest;
}

/* Adds at the front. What was in the last slot is lost. The moves are of one register each. */
static inline void gram_push(struct gram_bucket *bucket, uint64_t key, uint32_t entry) {
    _Static_assert(BUCKET_SLOTS == 10, "the moves below are laid out for ten slots");
    bucket->tags[9] = bucket->tags[8];
    memmove(bucket->tags + 1, bucket->tags, 8 * sizeof *bucket->tags);
    bucket->entries[9] = bucket->entries[8];
    memmove(bucket->entries + 5, bucket->entries + 4, 4 * sizeof *bucket->entries);
    memmove(bucket->entries + 1, bucket->entries, 4 * sizeof *bucket->entries);
    bucket->tags[0] = (uint16_t)key;
    bucket->entries[0] = entry;
}

struct gram_cursor {
    struct gram_bucket *bucket;
    uint64_t key;
    unsigned slots;
    uint32_t buckets_left;
};

/* The table must have buckets. Adding to it ends all cursors. */
static inline struct gram_cursor gram_find(const struct gram_index *index, uint64_t key) {
    struct gram_bucket *home = gram_home(index, key);
    return (struct gram_cursor){home, key, gram_slots(home, key), index->bucket_count - 1};
}

/* The next live entry under the cursor's key, or NULL. */
uint32_t *gram_next(const struct gram_index *index, struct gram_cursor *cursor);
/* The newest live entry under the key that is below `limit`, or 0. */
uint32_t gram_newest_below(const struct gram_index *index, uint64_t key, uint32_t limit);
/* There must be room: see gram_is_crowded(). */
void gram_add(struct gram_index *index, uint64_t key, uint32_t entry);
/* Overwrites what gram_next() gave for this key with an entry that lives as long, or longer. */
void gram_replace(struct gram_index *index, uint64_t key, uint32_t *slot, uint32_t entry);

/* What an entry costs in a new table, which has three to a bucket. */
enum { GRAM_ENTRY_COST = sizeof(struct gram_bucket) / 3 };

/* Beyond seven to a bucket, too many would spill. */
static inline bool gram_is_crowded(const struct gram_index *index, size_t entries) {
    return entries > (size_t)index->bucket_count * 7;
}

bool gram_is_oversized(const struct gram_index *index, size_t entries);
/* Empties the table, and sizes it for so many entries. */
void gram_index_reset(struct gram_index *index, size_t entries);
void gram_index_free(struct gram_index *index);
