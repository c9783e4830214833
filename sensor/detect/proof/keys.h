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

/* The samples of one block. The index is far larger than the cache, so each bucket is fetched some
 * samples ahead of its use. */
enum { FETCH_AHEAD = 24 };

struct samples {
    size_t count;
    sample_list offsets;
    uint32_t keys[SAMPLE_BLOCK + FETCH_AHEAD];
};

static inline void samples_hash(struct samples *samples, const struct memory *memory,
                                struct slice text) {
    for (size_t i = 0; i < samples->count; i++) {
        samples->keys[i] = key_of_gram(memory, text.data + samples->offsets[i]);
        if (i < FETCH_AHEAD) {
            __builtin_prefetch(gram_home(&memory->index, samples->keys[i]));
        }
    }
    memset(samples->keys + samples->count, 0, FETCH_AHEAD * sizeof *samples->keys);
}

/* The sample's home bucket. Starts fetching a later one's. */
static inline struct gram_bucket *samples_bucket(const struct samples *samples,
                                                 const struct gram_index *index, size_t i) {
    __builtin_prefetch(gram_home(index, samples->keys[i + FETCH_AHEAD]));
    return gram_home(index, samples->keys[i]);
}

/* Nearly all samples are settled by their home bucket alone. One that is not moves up to the front,
 * for a second pass, by when the bucket that it spills to has been fetched. */
static inline bool samples_defer(struct samples *samples, size_t i, size_t *deferred,
                                 const struct gram_bucket *home) {
    if (!gram_slots(home, samples->keys[i]) && !home->keys[BUCKET_SLOTS - 1]) {
        return false;
    }
    __builtin_prefetch(home + 1);
    samples->keys[*deferred] = samples->keys[i];
    samples->offsets[(*deferred)++] = samples->offsets[i];
    return true;
}

/* Whether any of the bytes is one that text does not hold: below a tab, or a control above CR. */
static inline bool gram_has_control_byte(const uint8_t gram[GRAM]) {
    uint8_t __attribute__((vector_size(GRAM))) bytes;
    uint64_t halves[2];
    memcpy(&bytes, gram, GRAM);
    bytes = (__typeof__(bytes))((bytes < ' ') & (bytes - '\t' > '\r' - '\t'));
    memcpy(halves, &bytes, GRAM);
    return halves[0] | halves[1];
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
