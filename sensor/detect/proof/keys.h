/* The keys of the index, shared by the side that adds and the side that searches.
 *
 * An entry stands for the windows around a core, which at first is a sampled gram. A core may have
 * a few entries. If it then turns up again among other neighbours it is common: a marker says so,
 * and its new places are entered under longer cores, at most twice over, when a core is a whole
 * window. A gram that repeats a million times thus loses no window and makes no long chain. */
#pragma once

#include "egret/table.h"
#include "gram_index.h"
#include "sample.h"

enum { CORE_GROWTH = (WINDOW - GRAM) / 2 };

/* The longer cores of a common one start from CORE_GROWTH bytes before it up to its own start, so
 * far apart. Each window around it holds one of them. */
static inline size_t longer_core_step(size_t core_len) {
    return core_len == GRAM ? CORE_GROWTH : 1;
}

/* The lowest bits of a key say what it is for, so an entry is never taken for another kind. */
enum { KEY_KINDS = 3, KEY_OF_WHOLE = 3 };

static inline uint64_t word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static ALWAYS_INLINE uint64_t key_of_core(const uint8_t *core, size_t len, uint64_t seed) {
    uint64_t hash = hash_words(word_at(core), word_at(core + len - 8), seed);
    if (len > GRAM) {
        hash = hash_words(hash, word_at(core + 8), seed);
    }
    return (hash & ~(uint64_t)KEY_KINDS) | (len - GRAM) / CORE_GROWTH;
}

/* For a short passage, or a mark. */
static inline uint64_t key_of_whole(struct slice bytes, uint64_t seed) {
    return hash_bytes(bytes, seed) | KEY_OF_WHOLE;
}

/* A core is hashed, and its bucket fetched, this many cores ahead of its use. */
enum { FETCH_AHEAD = 32 };

/* Cores of one length in one block of a text. */
struct cores {
    const uint8_t *block;
    uint64_t seed;
    size_t count;
    sample_list offsets; /* from `block`; those of longer cores can be negative */
    uint64_t keys[SAMPLE_BLOCK];
};

/* One pass over a list of cores. It has copies of what it reads for each, so that they can stay in
 * registers. */
struct pass {
    struct gram_index index;
    struct cores *cores;
    const uint8_t *block;
    uint64_t seed;
    size_t count, len;
};

static ALWAYS_INLINE void pass_fetch(const struct pass *pass, size_t i) {
    uint64_t key = key_of_core(pass->block + pass->cores->offsets[i], pass->len, pass->seed);
    pass->cores->keys[i] = key;
    __builtin_prefetch(gram_home(&pass->index, key));
}

static ALWAYS_INLINE struct pass pass_start(struct cores *cores, size_t len,
                                            const struct gram_index *index) {
    struct pass pass = {*index, cores, cores->block, cores->seed, cores->count, len};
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

static inline void cores_sample(struct cores *cores, struct slice text, size_t start,
                                uint64_t seed) {
    cores->block = text.data + start;
    cores->seed = seed;
    cores->count = sample_block(text, start, cores->offsets);
}
