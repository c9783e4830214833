/* The keys of the index, shared by the side that adds and the side that searches.
 *
 * An entry stands for the windows around a core, which at first is a sampled gram. A core may have
 * a few entries. If it then turns up again among other neighbours it is common: a marker says so,
 * and its new places are entered under longer cores, at most twice over, when a core is a whole
 * window. A gram that repeats a million times thus loses no window and makes no long chain. */
#pragma once

#include "egret/table.h"
#include "sample.h"

enum { CORE_GROWTH = (WINDOW - GRAM) / 2 };

/* A common core stands for longer ones that begin 0 to CORE_GROWTH bytes before it, in steps of
 * this size. Each window around a gram holds the first or the last of them; a whole window can
 * begin at any of those places. */
static inline size_t longer_core_step(size_t core_len) {
    return core_len == GRAM ? CORE_GROWTH : 1;
}

/* The lowest bits of a key say what it is for, so an entry is never taken for another kind. */
enum { KEY_KINDS = 3, KEY_OF_WHOLE = 3 };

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

/* A table over which keys are spread by their top bits. */
struct spread {
    void *items;
    size_t count, item_size;
};

static ALWAYS_INLINE uint64_t spread_index(struct spread table, uint64_t key) {
    return (key >> 32) * table.count >> 32;
}

static ALWAYS_INLINE void *spread_home(struct spread table, uint64_t key) {
    return (char *)table.items + spread_index(table, key) * table.item_size;
}
