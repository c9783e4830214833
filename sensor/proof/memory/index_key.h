/* The keys of the index, shared by the side that adds and the side that searches.
 *
 * An entry stands for the windows around a key, which at first is a sampled gram. A key may have
 * a few entries. If it then turns up again among other neighbours it is common: a marker says so,
 * and its new offsets are entered under longer keys, at most twice over, when a key is a whole
 * window. A gram that repeats a million times thus loses no window and makes no long chain. */
#pragma once

#include "base/table.h"
#include "sample.h"

enum { KEY_GROWTH = (WINDOW - GRAM) / 2 };

/* A common key stands for longer ones that begin 0 to KEY_GROWTH bytes before it, in steps of
 * this size. Each window around a gram holds the first or the last of them; a whole window can
 * begin at any of those offsets. */
static inline size_t longer_key_step(size_t key_len) {
    return key_len == GRAM ? KEY_GROWTH : 1;
}

/* The lowest bits of a key say what it is for, so an entry is never taken for another kind. */
enum { KEY_KINDS = 3, KEY_IS_EXACT = 3 };

static ALWAYS_INLINE uint64_t index_key(const uint8_t *bytes, size_t len, uint64_t seed) {
    uint64_t hash = hash_words(word_at(bytes), word_at(bytes + len - 8), seed);
    if (len > GRAM) {
        hash = hash_words(hash, word_at(bytes + 8), seed);
    }
    return (hash & ~(uint64_t)KEY_KINDS) | (len - GRAM) / KEY_GROWTH;
}

/* For a short chunk, or a link hash. */
static inline uint64_t exact_key(struct slice bytes, uint64_t seed) {
    return hash_bytes(bytes, seed) | KEY_IS_EXACT;
}

/* A table over which keys are spread by their top bits. */
struct table_view {
    void *items;
    size_t count, item_size;
};

static ALWAYS_INLINE uint64_t view_index(struct table_view table, uint64_t key) {
    return (key >> 32) * table.count >> 32;
}

static ALWAYS_INLINE void *view_home(struct table_view table, uint64_t key) {
    return (char *)table.items + view_index(table, key) * table.item_size;
}
