#include "keys.h"
#include "memory.h"

struct search {
    const struct memory *memory;
    struct slice text;
    match_handler *found;
    void *context;
    struct match latest[TIER_COUNT]; /* the match that reaches furthest */
    size_t next_window[TIER_COUNT];
    size_t work;
    bool stopped;
};

static void report(struct search *search, const struct match *match) {
    search->stopped |= !search->found(search->context, match, search->work);
    search->work = 0;
}

static struct match extend(struct slice text, size_t text_at, struct location location) {
    struct slice held = passage_text(location.passage);
    size_t after = 0;
    size_t before = 0;
    while (text_at + after < text.len &&
           slice_at(held, location.at + after) == text.data[text_at + after]) {
        after++;
    }
    while (before < text_at &&
           slice_at(held, location.at - before - 1) == text.data[text_at - before - 1]) {
        before++;
    }
    return (struct match){location.passage, location.at - before, text_at - before, before + after};
}

static bool is_inside_latest(const struct search *search, enum tier tier, size_t text_at) {
    const struct match *latest = &search->latest[tier];
    return text_at + WINDOW <= latest->text_at + latest->len &&
           size_less(text_at, NEIGHBOURS) >= latest->text_at;
}

static void try_entry(struct search *search, enum tier tier, uint32_t entry, size_t text_at) {
    struct match *latest = &search->latest[tier];
    struct location location = shelf_locate(&search->memory->shelves[tier], entry);
    bool continues_latest = text_at < latest->text_at + latest->len &&
                            location.at - latest->passage_at == text_at - latest->text_at &&
                            location.passage == latest->passage;
    if (continues_latest) {
        return;
    }
    struct match match = extend(search->text, text_at, location);
    search->work += match.len;
    if (match.len >= WINDOW) {
        if (match.text_at + match.len > latest->text_at + latest->len) {
            *latest = match;
        }
        report(search, &match);
    }
}

/* Newest first, since a match hides older ones inside it. Returns whether one was flagged. */
static bool try_entries(struct search *search, enum tier tier, uint64_t key, size_t at) {
    const struct gram_index *index = &search->memory->shelves[tier].index;
    bool is_flagged = false;
    for (uint32_t entry = UINT32_MAX; !search->stopped && !is_inside_latest(search, tier, at) &&
                                      (entry = gram_newest_below(index, key, entry));) {
        try_entry(search, tier, entry, at);
        is_flagged |= entry & ENTRY_FLAG;
    }
    return is_flagged;
}

static void try_gram(struct search *search, enum tier tier, uint64_t key, size_t gram_at) {
    if (!try_entries(search, tier, key, gram_at) || is_inside_latest(search, tier, gram_at)) {
        return;
    }
    size_t at = size_max(size_less(gram_at, NEIGHBOURS), search->next_window[tier]);
    for (; at <= gram_at && at + WINDOW <= search->text.len; at++) {
        struct slice window = slice_range(search->text, at, at + WINDOW);
        try_entries(search, tier, key_of_text(window, KEY_WINDOW, search->memory->seed), at);
    }
    search->next_window[tier] = at;
}

/* Nearly all samples are settled by their home bucket alone. The others wait for a second pass, by
 * when the bucket that they spill to has been fetched. */
static void try_samples(struct search *search, enum tier tier, const struct samples *samples,
                        size_t start) {
    const struct gram_index *index = &search->memory->shelves[tier].index;
    sample_list unsettled;
    size_t count = 0;
    samples_fetch_first(samples, index);
    for (size_t i = 0; i < samples->count; i++) {
        const struct gram_bucket *home = samples_home(samples, index, i);
        if (gram_may_hold(index, home, samples->keys[i])) {
            __builtin_prefetch(home + 1);
            unsettled[count++] = (uint16_t)i;
        }
    }
    for (size_t i = 0; i < count; i++) {
        try_gram(search, tier, samples->keys[unsettled[i]], start + samples->offsets[unsettled[i]]);
    }
}

static void search_grams(struct search *search, struct span run) {
    struct slice text = span_of(search->text, run);
    struct samples samples;
    for (size_t start = 0; start + GRAM <= text.len && !search->stopped; start += SAMPLE_BLOCK) {
        samples_take(&samples, text, start, search->memory->seed);
        for (unsigned tiers = search->memory->tiers; tiers; tiers &= tiers - 1) {
            try_samples(search, (enum tier)__builtin_ctz(tiers), &samples, run.start + start);
        }
    }
}

static void try_short(struct search *search, const struct shelf *shelf, size_t at, size_t len) {
    struct slice candidate = slice_range(search->text, at, at + len);
    struct gram_cursor cursor =
        gram_find(&shelf->index, key_of_text(candidate, KEY_SHORT, search->memory->seed));
    for (const uint32_t *entry; (entry = gram_next(&shelf->index, &cursor));) {
        const struct passage *passage = shelf_locate(shelf, *entry).passage;
        if (passage->len == len && slice_equal(passage_text(passage), candidate)) {
            report(search, &(struct match){passage, 0, at, len});
        }
    }
}

static void try_shorts_at(struct search *search, size_t at) {
    const struct memory *memory = search->memory;
    for (unsigned lengths = memory->short_lengths; lengths; lengths &= lengths - 1) {
        for (unsigned tiers = memory->tiers; tiers; tiers &= tiers - 1) {
            try_short(search, &memory->shelves[__builtin_ctz(tiers)], at,
                      (size_t)__builtin_ctz(lengths));
        }
    }
}

/* A passage shorter than a window has no sample to count on, so every offset is tried. */
static void search_shorts(struct search *search, struct span run, size_t shortest) {
    for (size_t at = run.start; at + shortest <= run.end && !search->stopped; at++) {
        size_t bit = short_start_bit(search->text.data + at);
        if (search->memory->short_starts[bit / 64] >> bit % 64 & 1) {
            try_shorts_at(search, at);
        }
    }
}

/* A match has only bytes that the memory has. That rules out nearly all of the noise which wrong
 * guesses at an encoding decode to. */
void memory_search(const struct memory *memory, struct slice text, match_handler *found,
                   void *context) {
    size_t shortest = (size_t)__builtin_ctz(memory->short_lengths | 1U << WINDOW);
    struct span run = {0};
    if (!memory->passage_count || !byteset_next_run(&memory->alphabet, text, shortest, &run)) {
        return;
    }
    struct search search = {.memory = memory, .text = text, .found = found, .context = context};
    do {
        if (memory->passage_count > memory->short_count && run.end - run.start >= WINDOW) {
            search_grams(&search, run);
        }
        if (memory->short_count) {
            search_shorts(&search, run, shortest);
        }
    } while (!search.stopped && byteset_next_run(&memory->alphabet, text, shortest, &run));
}
