#include "coverage.h"

enum {
    MOST_STRETCHES = 512,
    LARGEST_HOLE = 128, /* a few short lines, each of which is too short to be found by itself */
    LONGEST_CHAIN = 32, /* stretches on each side */
};

static struct covered *first_of(const struct coverage *coverage) {
    return (struct covered *)(void *)coverage->stretches.data;
}

static size_t count_of(const struct coverage *coverage) {
    return coverage->stretches.len / sizeof(struct covered);
}

/* The place of the first stretch that reaches `at` in this chunk, or lies in a later one. */
static size_t find(const struct coverage *coverage, uint64_t chunk, size_t at) {
    const struct covered *all = first_of(coverage);
    size_t low = 0;
    for (size_t high = count_of(coverage); low < high;) {
        size_t middle = (low + high) / 2;
        if (all[middle].chunk < chunk ||
            (all[middle].chunk == chunk && all[middle].span.end < at)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Puts `added` unset stretches in the place of `removed` ones. */
static struct covered *splice(struct coverage *coverage, size_t place, size_t removed,
                              size_t added) {
    size_t count = count_of(coverage);
    buffer_room(&coverage->stretches, added * sizeof(struct covered));
    struct covered *at = first_of(coverage) + place;
    memmove(at + added, at + removed, (count - place - removed) * sizeof *at);
    coverage->stretches.len = (count + added - removed) * sizeof *at;
    return at;
}

static void drop_lightest(struct coverage *coverage) {
    const struct covered *all = first_of(coverage);
    size_t lightest = 0;
    for (size_t i = 1; i < count_of(coverage); i++) {
        lightest =
            weight_total(&all[i].weight) < weight_total(&all[lightest].weight) ? i : lightest;
    }
    splice(coverage, lightest, 1, 0);
}

static void add_new_part(struct covered *stretch, const struct read_chunk *chunk,
                         struct span part) {
    if (part.start < part.end) {
        struct weight weight = weigh(chunk, part);
        weight_add(&stretch->weight, &weight);
        weight_add(&stretch->share, &weight);
    }
}

struct covered *coverage_add(struct coverage *coverage, const struct read_chunk *chunk,
                             struct span words, uint64_t *evictions) {
    if (count_of(coverage) == MOST_STRETCHES) {
        drop_lightest(coverage);
        ++*evictions;
    }
    struct covered merged = {.chunk = chunk->number, .span = words};
    size_t place = find(coverage, chunk->number, words.start);
    size_t touched = 0;
    for (; place + touched < count_of(coverage); touched++) {
        const struct covered *old = first_of(coverage) + place + touched;
        if (old->chunk != chunk->number || old->span.start > words.end) {
            break;
        }
        add_new_part(&merged, chunk, (struct span){words.start, old->span.start});
        weight_add(&merged.weight, &old->weight);
        weight_add(&merged.share, &old->share);
        merged.span = (struct span){size_min(merged.span.start, old->span.start),
                                    size_max(merged.span.end, old->span.end)};
        words.start = old->span.end;
    }
    add_new_part(&merged, chunk, words);
    merged.is_exact = !touched;
    struct covered *slot = splice(coverage, place, touched, 1);
    *slot = merged;
    return slot;
}

static bool is_near_next(const struct covered *stretch) {
    return stretch[0].chunk == stretch[1].chunk &&
           stretch[1].span.start - stretch[0].span.end <= LARGEST_HOLE;
}

struct chain coverage_chain(const struct coverage *coverage, struct covered *stretch) {
    struct chain chain = {stretch, stretch};
    const struct covered *all = first_of(coverage);
    while (chain.first > all && stretch - chain.first < LONGEST_CHAIN &&
           is_near_next(chain.first - 1)) {
        chain.first--;
    }
    while (chain.last + 1 < all + count_of(coverage) && chain.last - stretch < LONGEST_CHAIN &&
           is_near_next(chain.last)) {
        chain.last++;
    }
    return chain;
}

static bool is_whole_reply(const struct read_chunk *chunk, const struct covered *first,
                           const struct covered *last) {
    return chunk->is_whole_reply && (last->span.end - first->span.start) * 10 >= chunk->len * 9;
}

void coverage_describe(const struct coverage *coverage, const struct read_chunk *chunk,
                       struct covered *stretch, struct what_left *what) {
    struct chain chain = coverage_chain(coverage, stretch);
    struct span written = word_map_span(&chunk->map, stretch->span);
    what->passage.unbroken = stretch->weight;
    what->passage.linked = (struct weight){0};
    for (const struct covered *link = chain.first; link <= chain.last; link++) {
        weight_add(&what->passage.linked, &link->share);
    }
    what->passage.bytes = size_max(what->passage.bytes, written.end - written.start);
    what->passage.is_whole_reply = is_whole_reply(chunk, stretch, stretch);
    what->passage.spans_reply = is_whole_reply(chunk, chain.first, chain.last);
}
