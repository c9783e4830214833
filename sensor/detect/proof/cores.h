/* Looking many cores up in a table that is not in the cache, without waiting for each in turn. */
#pragma once

#include "keys.h"

/* Cores of one length in one block of a text. */
struct cores {
    const uint8_t *block;
    uint64_t seed;
    size_t count;
    sample_list offsets; /* from `block`; those of longer cores can be negative */
    uint64_t keys[SAMPLE_BLOCK];
};

/* The sampled grams of the block that begins at `start`. */
static inline void cores_sample(struct cores *cores, struct slice text, size_t start,
                                uint64_t seed) {
    cores->block = text.data + start;
    cores->seed = seed;
    cores->count = sample_block(text, start, cores->offsets);
}

/* A core is hashed, and its home fetched, this many cores ahead of its use. */
enum { FETCH_AHEAD = 32 };

/* One pass over a list of cores. It has copies of what it reads for each, so that they can stay in
 * registers. */
struct pass {
    struct spread table;
    struct cores *cores;
    const uint8_t *block;
    uint64_t seed;
    size_t count, len;
};

static ALWAYS_INLINE struct pass pass_over(struct cores *cores, size_t len, struct spread table) {
    return (struct pass){table, cores, cores->block, cores->seed, cores->count, len};
}

static ALWAYS_INLINE uint64_t pass_hash(const struct pass *pass, size_t i) {
    return key_of_core(pass->block + pass->cores->offsets[i], pass->len, pass->seed);
}

static ALWAYS_INLINE void pass_fetch(const struct pass *pass, size_t i) {
    uint64_t key = pass_hash(pass, i);
    pass->cores->keys[i] = key;
    prefetch(spread_home(pass->table, key));
}

static ALWAYS_INLINE struct pass pass_start(struct cores *cores, size_t len, struct spread table) {
    struct pass pass = pass_over(cores, len, table);
    for (size_t i = 0; i < size_min(pass.count, FETCH_AHEAD); i++) {
        pass_fetch(&pass, i);
    }
    return pass;
}

/* For each core in turn: its key. */
static ALWAYS_INLINE uint64_t pass_key(const struct pass *pass, size_t i) {
    if (i + FETCH_AHEAD < pass->count) {
        pass_fetch(pass, i + FETCH_AHEAD);
    }
    return pass->cores->keys[i];
}
