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

/* A part is known only after the same neighbour, since text can straddle the two. Its set is
 * fetched while the part behind it is hashed. */
static void hash_next(struct history_walk *walk) {
    struct history_part *next = &walk->next;
    size_t end = part_end(walk->text, walk->at);
    uint64_t own = hash_long_bytes(slice_range(walk->text, walk->at, end), walk->key);
    *next = (struct history_part){end, own, hash_words(own, next->own, walk->key)};
    prefetch(set_of(walk->history, next->hash));
}

void history_walk_start(struct history_walk *walk, struct history *history, struct slice text,
                        uint64_t key) {
    walk->history = history;
    walk->text = text;
    walk->key = key;
    walk->at = walk->known_bytes = walk->new_count = walk->next.own = 0;
    hash_next(walk);
}

static bool take_part(struct history_walk *walk) {
    struct history_part part = walk->next;
    size_t len = part.end - walk->at;
    walk->at = part.end;
    if (walk->at < walk->text.len) {
        hash_next(walk);
    }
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
