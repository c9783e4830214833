/* What one agent has read inside, and the search for it in other text.
 *
 * The text itself is kept, so a match is a comparison of bytes and never a collision of hashes. It
 * is wiped when it is forgotten. */
#pragma once

#include "sample.h"
#include "shelf.h"

/* All zeros and a seed is an empty memory. */
struct memory {
    uint64_t seed;
    size_t passage_count, short_count, bytes_form_count;
    size_t shortest_credential; /* as written; 0 if none is shorter than SHORTEST_PROOF */
    size_t credentials_added;   /* ever */
    struct byteset alphabet;    /* of all shelves */
    unsigned tiers;             /* a bit for each shelf that holds something */
    unsigned short_lengths;     /* bit n: some passage has n bytes */
    bool has_marks;
    struct shelf shelves[TIER_COUNT];
    uint64_t short_starts[8];     /* a filter on how short passages begin */
    const struct passage *newest; /* NULL once it is forgotten */
    struct link in_vault;
    struct vault *vault;
    size_t charged; /* by the vault */
};

/* `text` has four bytes or more. */
static inline size_t short_start_bit(const uint8_t *text) {
    uint32_t word;
    memcpy(&word, text, sizeof word);
    return word * 0x9e3779b1U >> 23;
}

/* `text` has SHORTEST_CREDENTIAL bytes or more; `marks` is a row of them, MARK_SIZE bytes each. The
 * caller fills the `attached` bytes behind them. */
struct passage *memory_add(struct memory *memory, enum tier tier, struct slice text,
                           struct slice marks, size_t attached);
bool memory_has_mark(struct memory *memory, uint64_t mark);
struct passage *memory_oldest(const struct memory *memory, enum tier tier);
void memory_forget_oldest(struct memory *memory, enum tier tier);
void memory_clear(struct memory *memory);
/* Bytes held by this tier and those above it. */
size_t memory_cost(const struct memory *memory, enum tier lowest);

/* Text with fewer different bytes proves nothing. */
enum { LEAST_DISTINCT = 8 };

/* A longest stretch that a text and a passage have in common. */
struct match {
    struct passage *passage;
    size_t passage_at, text_at, len;
};

static inline struct slice match_bytes(const struct match *match) {
    return slice_range(passage_text(match->passage), match->passage_at,
                       match->passage_at + match->len);
}

/* Returns false to stop the search. `work` is the bytes compared since the last call. */
typedef bool match_handler(void *context, const struct match *match, size_t work);

/* Whether a window that the text has several times is wanted at each place. */
enum repeats { SKIP_REPEATS, FIND_REPEATS };

/* Every window of `text` that is in the memory, and has LEAST_DISTINCT different bytes, lies in
 * some match; so does every short passage. A search, also for a mark, can raise the cost of the
 * memory. */
void memory_search(struct memory *memory, struct slice text, enum repeats repeats,
                   match_handler *found, void *context);
