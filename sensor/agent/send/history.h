/* Agents send their whole history to their model at every step. This knows the parts that have gone
 * to the same receiver before, so that only what is new is searched. */
#pragma once

#include "base/byteset.h"

enum { HISTORY_SLOTS = 2048, MOST_NEW_PARTS = 512, PARTS_AHEAD = 16 };

/* Hashes of parts in which nothing grave was found. All zeros is empty. */
struct history {
    uint64_t slots[HISTORY_SLOTS];
};

/* A walk over one text. `key` is to cover all that a search's outcome depends on. */
struct history_walk {
    struct history *history;
    struct slice text;
    uint64_t key;
    size_t at, known_bytes;
    struct history_part {
        size_t end;
        uint64_t hash; /* of its text, with the part before */
    } ahead[PARTS_AHEAD];
    size_t ahead_count, ahead_taken;
    uint64_t last_hash; /* of the text of the last part in `ahead` */
    size_t new_count;
    uint64_t new_parts[MOST_NEW_PARTS];
};

void history_walk_start(struct history_walk *walk, struct history *history, struct slice text,
                        uint64_t key);
/* The next stretch that must be searched, with a margin of what came before it. */
bool history_next_new(struct history_walk *walk, struct slice *stretch);
/* Makes the new parts known. */
void history_learn(const struct history_walk *walk);
