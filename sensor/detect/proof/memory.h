/* What one agent has read inside, and the search for it in other text.
 *
 * The text itself is kept, so a match is a comparison of bytes and never a collision of hashes. It
 * is wiped when it is forgotten. */
#pragma once

#include "detect/origin.h"
#include "egret/timer.h"
#include "gram_index.h"
#include "sample.h"

/* A stretch of one reply. */
struct passage {
    struct timer expiry;
    struct memory *memory;
    struct origin *origin; /* a reference; NULL in a scratch memory */
    size_t body_offset;
    uint32_t place, entries; /* of its first byte; how many index entries point into it */
    size_t len;              /* under WINDOW, it proves a leak only as a whole */
    bool is_binary;
    uint8_t text[];
};

/* A tier's passages, oldest first, in a ring. */
struct shelf {
    struct shelved {
        struct passage *passage;
        uint32_t place; /* a copy, so that a search stays within the ring */
    } * ring;
    size_t capacity, head, count;
    size_t text_bytes, entries;
};

/* All zeros and a seed is an empty memory. */
struct memory {
    uint64_t seed;
    struct gram_index index;
    struct shelf shelves[TIER_COUNT];
    size_t passage_count, short_count, binary_count;
    bool has_links;
    unsigned short_lengths;   /* bit n: some passage has GRAM + n bytes */
    uint64_t short_starts[8]; /* a filter on how those begin */
    struct link in_vault;
    struct vault *vault;
};

static inline struct slice passage_text(const struct passage *passage) {
    return slice_make(passage->text, passage->len);
}

/* `text` has GRAM bytes or more. */
struct passage *memory_add(struct memory *memory, enum tier tier, struct slice text);
/* Notes that a passage holds something known by a hash, such as a link. */
void memory_add_mark(struct passage *passage, uint64_t hash);
bool memory_has_mark(const struct memory *memory, uint64_t hash);
struct passage *memory_oldest(const struct memory *memory, enum tier tier);
void memory_forget_oldest(struct memory *memory, enum tier tier);
void memory_clear(struct memory *memory);
/* Bytes held by this tier and those above it. */
size_t memory_cost(const struct memory *memory, enum tier lowest);

/* A longest stretch that a text and a passage have in common. */
struct match {
    const struct passage *passage;
    size_t passage_at, text_at, len;
};

/* Returns false to stop the search. `work` is the bytes compared since the last call. */
typedef bool match_handler(void *context, const struct match *match, size_t work);

/* Every window of `text` that is in the memory lies in some match; so does every short passage. */
void memory_search(const struct memory *memory, struct slice text, match_handler *found,
                   void *context);
