/* What one agent has read inside, and the search for it in other text.
 *
 * The text itself is kept, so a match is a comparison of bytes and never a collision of hashes. It
 * is wiped when it is forgotten. */
#pragma once

#include "egret/agent_id.h"
#include "read_tier.h"
#include "sample.h"

/* All zeros and a seed is empty. */
struct agent_reads {
    uint64_t seed;
    struct allowance *allowance; /* pays for indexing and searching */
    size_t chunk_count, short_count, bytes_form_count;
    size_t shortest_credential; /* as written; 0 if none is shorter than SHORTEST_PROOF */
    size_t chunks_added, credentials_added; /* ever */
    struct byteset alphabet;                /* of all tiers */
    unsigned used_tiers;                    /* a bit for each tier that holds something */
    unsigned short_lengths;                 /* bit n: some chunk has n bytes */
    unsigned value_tiers;                   /* a bit for each tier that holds values */
    bool has_links;
    struct read_tier tiers[TIER_COUNT];
    uint64_t short_starts[8];     /* a filter on how short chunks begin */
    size_t forgotten[TIER_COUNT]; /* chunks, ever; with a position, that makes a lasting number */
    const struct read_chunk *newest; /* NULL once it is forgotten */
    struct clues *clues;             /* to the newest credentials; NULL without any */
    struct agent_id owner;
    struct link in_memory, in_indexed;
    int64_t keeps_index_until;
    struct read_memory *memory;
    size_t charged; /* by the memory */
};

/* No shorter text can hold anything. */
static inline size_t reads_shortest(const struct agent_reads *reads) {
    return reads->shortest_credential ? reads->shortest_credential : SHORTEST_PROOF;
}

/* `text` has four bytes or more. */
static inline size_t short_start_bit(const uint8_t *text) {
    uint32_t word;
    memcpy(&word, text, sizeof word);
    return word * 0x9e3779b1U >> 23;
}

/* `text` has SHORTEST_CREDENTIAL bytes or more; `link_hashes` is a row of them, LINK_HASH_SIZE
 * bytes each. The caller fills the `attached` bytes behind them. */
struct read_chunk *reads_add(struct agent_reads *reads, enum tier_id tier_id, struct slice text,
                             struct slice link_hashes, size_t attached);
/* Has a credential sought under scrambles too. False if an older one had to give way. */
bool reads_add_clue(struct agent_reads *reads, const struct read_chunk *chunk);
bool reads_hold_link(struct agent_reads *reads, uint64_t hash);
struct read_chunk *reads_oldest(const struct agent_reads *reads, enum tier_id tier_id);
void reads_forget_oldest(struct agent_reads *reads, enum tier_id tier_id);
void reads_clear(struct agent_reads *reads);
/* Bytes held by this tier and those above it. */
size_t reads_cost(const struct agent_reads *reads, enum tier_id lowest);

/* A longest stretch that a text and a chunk have in common. */
struct match {
    struct read_chunk *chunk;
    size_t chunk_at, text_at, len;
};

static inline struct slice match_bytes(const struct match *match) {
    return slice_range(chunk_text(match->chunk), match->chunk_at, match->chunk_at + match->len);
}

/* Returns false to stop the search. */
typedef bool match_handler(void *context, const struct match *match);

/* Whether a window that the text has several times is wanted at each offset. */
enum repeats { SKIP_REPEATS, FIND_REPEATS };

/* Every window of `text` that is in one of the tiers, given as bits, and has LEAST_DISTINCT
 * different bytes, lies in some match; so does every short chunk. A search, also for a link hash,
 * can raise the cost of the reads. */
void reads_search_tiers(struct agent_reads *reads, unsigned tiers, struct slice text,
                        enum repeats repeats, match_handler *found, void *context);

static inline void reads_search(struct agent_reads *reads, struct slice text, enum repeats repeats,
                                match_handler *found, void *context) {
    reads_search_tiers(reads, reads->used_tiers, text, repeats, found, context);
}
