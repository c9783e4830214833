/* The keys of the index, shared by the side that adds and the side that searches.
 *
 * A sampled gram has entries for its newest few places. When a newer place with other neighbours
 * takes one over, the windows around the older place get entries of their own, and ENTRY_FLAG tells
 * a search to look for those too. A gram that repeats a million times thus loses no window and
 * makes no long chain. */
#pragma once

#include "egret/table.h"
#include "gram_index.h"
#include "sample.h"

enum { NEIGHBOURS = WINDOW - GRAM };

/* Part of the tag, so that an entry of one kind is never taken for one of another. */
enum key_kind { KEY_GRAM, KEY_WINDOW, KEY_SHORT, KEY_MARK };

static inline uint64_t key_of_hash(uint64_t hash, enum key_kind kind) {
    return (hash & ~(uint64_t)3) | kind;
}

static inline uint64_t key_of_gram(const uint8_t gram[GRAM], uint64_t seed) {
    uint64_t first;
    uint64_t last;
    memcpy(&first, gram, sizeof first);
    memcpy(&last, gram + GRAM - sizeof last, sizeof last);
    return key_of_hash(hash_words(first, last, seed), KEY_GRAM);
}

static inline uint64_t key_of_text(struct slice text, enum key_kind kind, uint64_t seed) {
    return key_of_hash(hash_bytes(text, seed), kind);
}

/* The samples of one block. Each one's bucket is fetched some samples ahead of its use. */
enum { FETCH_AHEAD = 32 };

struct samples {
    size_t count;
    sample_list offsets; /* from the block's start */
    uint64_t keys[SAMPLE_BLOCK];
};

static inline void samples_take(struct samples *samples, struct slice text, size_t start,
                                uint64_t seed) {
    size_t count = samples->count = sample_block(text, start, samples->offsets);
    for (size_t i = 0; i < count; i++) {
        samples->keys[i] = key_of_gram(text.data + start + samples->offsets[i], seed);
    }
}

static inline void samples_fetch_first(const struct samples *samples,
                                       const struct gram_index *index) {
    for (size_t i = 0; i < size_min(samples->count, FETCH_AHEAD); i++) {
        __builtin_prefetch(gram_home(index, samples->keys[i]));
    }
}

/* The sample's home bucket. Starts fetching a later one's. */
static inline struct gram_bucket *samples_home(const struct samples *samples,
                                               const struct gram_index *index, size_t i) {
    if (i + FETCH_AHEAD < samples->count) {
        __builtin_prefetch(gram_home(index, samples->keys[i + FETCH_AHEAD]));
    }
    return gram_home(index, samples->keys[i]);
}
