#include "history.h"

#include "base/table.h"

enum { SHORTEST_PART = 256, MARGIN = 256, WAYS = 4 };

/* A part ends where a message does in JSON, so the cuts fall in the same places each time. */
static size_t part_end(struct slice text, size_t start) {
    size_t at = start + SHORTEST_PART;
    return size_min(at + slice_find(slice_from(text, at), SLICE("\"}")) + 2, text.len);
}

static uint64_t *set_of(struct history *history, uint64_t hash) {
    return history->slots + hash % (HISTORY_SLOTS / WAYS) * WAYS;
}

/* A part is known only after the same neighbour, since text can straddle the two. Many are hashed
 * at a time, so that their sets are fetched together. */
static void hash_ahead(struct history_walk *walk) {
    walk->ahead_count = walk->ahead_taken = 0;
    for (size_t at = walk->at; at < walk->text.len && walk->ahead_count < PARTS_AHEAD;) {
        size_t end = part_end(walk->text, at);
        uint64_t own = hash_long_bytes(slice_range(walk->text, at, end), walk->key);
        uint64_t hash = hash_words(own, walk->last_hash, walk->key);
        prefetch(set_of(walk->history, hash));
        walk->ahead[walk->ahead_count++] = (struct history_part){end, hash};
        walk->last_hash = own;
        at = end;
    }
}

void history_walk_start(struct history_walk *walk, struct history *history, struct slice text,
                        uint64_t key) {
    walk->history = history;
    walk->text = text;
    walk->key = key;
    walk->at = walk->known_bytes = walk->new_count = walk->last_hash = 0;
    walk->ahead_count = walk->ahead_taken = 0;
}

static bool take_part(struct history_walk *walk) {
    if (walk->ahead_taken == walk->ahead_count) {
        hash_ahead(walk);
    }
    struct history_part part = walk->ahead[walk->ahead_taken++];
    size_t len = part.end - walk->at;
    walk->at = part.end;
    const uint64_t *set = set_of(walk->history, part.hash);
    bool is_known = false;
    for (size_t i = 0; i < WAYS; i++) {
        is_known |= set[i] == part.hash;
    }
    if (is_known) {
        walk->known_bytes += len;
    } else if (walk->new_count < MOST_NEW_PARTS) {
        walk->new_parts[walk->new_count++] = part.hash;
    }
    return is_known;
}

bool history_next_new(struct history_walk *walk, struct slice *stretch) {
    struct span fresh = {0};
    while (walk->at < walk->text.len) {
        size_t start = walk->at;
        if (!take_part(walk)) {
            fresh = (struct span){fresh.end ? fresh.start : size_less(start, MARGIN), walk->at};
        } else if (fresh.end) {
            break;
        }
    }
    *stretch = span_of(walk->text, fresh);
    return fresh.end > 0;
}

void history_learn(const struct history_walk *walk) {
    for (size_t i = 0; i < walk->new_count; i++) {
        uint64_t *set = set_of(walk->history, walk->new_parts[i]);
        memmove(set + 1, set, (WAYS - 1) * sizeof *set);
        set[0] = walk->new_parts[i];
    }
}
