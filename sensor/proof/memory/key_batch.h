/* Looking many keys up in a table that is not in the cache, without waiting for each in turn. */
#pragma once

#include "index_key.h"

/* Keys of one length in one block of a text. */
struct key_batch {
    const uint8_t *block;
    uint64_t seed;
    size_t count;
    sample_list offsets; /* from `block`; those of longer keys can be negative */
    uint64_t keys[SAMPLE_BLOCK];
};

/* The sampled grams of the block that begins at `start`. */
static inline void key_batch_sample(struct key_batch *batch, struct slice text, size_t start,
                                    uint64_t seed) {
    batch->block = text.data + start;
    batch->seed = seed;
    batch->count = sample_block(text, start, batch->offsets);
}

/* A key is hashed, and its home fetched, this many keys ahead of its use. */
enum { FETCH_AHEAD = 32 };

/* One pass over a list of keys. It has copies of what it reads for each, so that they can stay in
 * registers. */
struct prefetch_loop {
    struct table_view table;
    struct key_batch *batch;
    const uint8_t *block;
    uint64_t seed;
    size_t count, len;
};

static ALWAYS_INLINE struct prefetch_loop loop_over(struct key_batch *batch, size_t len,
                                                    struct table_view table) {
    return (struct prefetch_loop){table, batch, batch->block, batch->seed, batch->count, len};
}

static ALWAYS_INLINE uint64_t loop_hash(const struct prefetch_loop *loop, size_t i) {
    return index_key(loop->block + loop->batch->offsets[i], loop->len, loop->seed);
}

static ALWAYS_INLINE void loop_fetch(const struct prefetch_loop *loop, size_t i) {
    uint64_t key = loop_hash(loop, i);
    loop->batch->keys[i] = key;
    prefetch(view_home(loop->table, key));
}

static ALWAYS_INLINE struct prefetch_loop loop_start(struct key_batch *batch, size_t len,
                                                     struct table_view table) {
    struct prefetch_loop loop = loop_over(batch, len, table);
    for (size_t i = 0; i < size_min(loop.count, FETCH_AHEAD); i++) {
        loop_fetch(&loop, i);
    }
    return loop;
}

/* For each key in turn: its hash. */
static ALWAYS_INLINE uint64_t loop_key(const struct prefetch_loop *loop, size_t i) {
    if (i + FETCH_AHEAD < loop->count) {
        loop_fetch(loop, i + FETCH_AHEAD);
    }
    return loop->batch->keys[i];
}
