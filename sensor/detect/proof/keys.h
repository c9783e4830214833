/* The keys of the index, shared by the side that adds and the side that searches.
 *
 * A sampled gram has one entry in each tier, for its newest place. When a newer place with other
 * neighbours takes the entry over, the windows around the older one get entries of their own, and
 * PLACE_FLAG tells a search to look for those too. A gram that repeats a million times thus loses
 * no window and makes no long chain. */
#pragma once

#include "egret/table.h"
#include "memory.h"

enum { NEIGHBOURS = WINDOW - GRAM };

static inline uint32_t key_of_hash(uint64_t hash) {
    return (uint32_t)(hash >> 32) | 1;
}

static inline uint32_t key_of_gram(const struct memory *memory, const uint8_t gram[GRAM]) {
    uint64_t words[2];
    memcpy(words, gram, sizeof words);
    return key_of_hash(hash_words(words[0], words[1], memory->seed));
}

/* For a window, or a short passage. */
static inline uint32_t key_of_text(const struct memory *memory, struct slice text) {
    return key_of_hash(hash_bytes(text, memory->seed));
}

static inline size_t short_start_bit(const uint8_t gram[GRAM]) {
    uint32_t word;
    memcpy(&word, gram, sizeof word);
    return word * 0x9e3779b1U >> 23;
}

/* Samples one block, and starts fetching the buckets that its keys lead to. */
static inline size_t sample_keys(const struct memory *memory, struct slice text, size_t start,
                                 sample_list offsets, sample_list keys) {
    size_t count = sample_block(text, start, offsets);
    for (size_t i = 0; i < count; i++) {
        keys[i] = key_of_gram(memory, text.data + offsets[i]);
        __builtin_prefetch(gram_home(&memory->index, keys[i]));
    }
    return count;
}

struct location {
    struct passage *passage;
    size_t at;
};

/* The place must be live. */
struct location memory_locate(const struct memory *memory, uint32_t place);

static inline struct slice location_text(struct location location, size_t len) {
    return slice_range(passage_text(location.passage), location.at, location.at + len);
}
