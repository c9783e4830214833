#include "agent_reads.h"

enum { TRIED_SLOTS = 512 };

struct search {
    struct agent_reads *reads;
    unsigned tiers;
    struct slice text;
    match_handler *found;
    void *context;
    size_t gram_at;                    /* the sample that is being tried */
    struct match latest[TIER_COUNT];   /* the match that reaches furthest */
    size_t latest_gram_at[TIER_COUNT]; /* and the sample that led to it */
    bool stopped;
    uint64_t *tried; /* hashes of the text around samples; NULL if repeats are wanted */
    bool has_tried;  /* until then, those are not even zeroed */
};

static bool spend(struct search *search, size_t work) {
    search->stopped = search->stopped || !work_spend(search->reads->allowance, work);
    return !search->stopped;
}

static void report(struct search *search, const struct match *match) {
    search->stopped |= !search->found(search->context, match);
}

static struct match extend(struct slice text, size_t text_at, struct location location) {
    struct slice held = chunk_text(location.chunk);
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
    return (struct match){location.chunk, location.at - before, text_at - before, before + after};
}

/* Whether a match holds every window around the key. */
static bool is_inside_latest(const struct search *search, enum tier_id tier_id, size_t at,
                             size_t len) {
    const struct match *latest = &search->latest[tier_id];
    return at + WINDOW <= latest->text_at + latest->len &&
           size_less(at, WINDOW - len) >= latest->text_at;
}

static bool agree_at(struct slice text, size_t at, size_t text_at, struct location location) {
    return at < text.len &&
           slice_at(chunk_text(location.chunk), location.at + at - text_at) == text.data[at];
}

/* Whether a match from here could only lie within the latest: it fails just beyond both its ends.
 */
static bool ends_within(const struct match *latest, struct slice text, size_t text_at,
                        struct location location) {
    size_t end = latest->text_at + latest->len;
    return text_at >= latest->text_at && text_at < end && !agree_at(text, end, text_at, location) &&
           !agree_at(text, latest->text_at - 1, text_at, location);
}

/* Rivals of a match are heard once, at the sample that led to it, since one of them may explain
 * more of the whole message. */
static void try_entry(struct search *search, enum tier_id tier_id, uint32_t entry, size_t text_at) {
    struct match *latest = &search->latest[tier_id];
    struct location location = tier_locate(&search->reads->tiers[tier_id], entry);
    if (search->gram_at != search->latest_gram_at[tier_id] &&
        ends_within(latest, search->text, text_at, location)) {
        return;
    }
    struct match match = extend(search->text, text_at, location);
    spend(search, match.len);
    if (match.len >= WINDOW) {
        if (match.text_at + match.len > latest->text_at + latest->len) {
            *latest = match;
            search->latest_gram_at[tier_id] = search->gram_at;
        }
        report(search, &match);
    }
}

static void try_key(struct search *search, enum tier_id tier_id, size_t at, size_t len);

static void try_longer_keys(struct search *search, enum tier_id tier_id, size_t at, size_t len) {
    for (size_t before = 0; before <= size_min(KEY_GROWTH, at); before += longer_key_step(len)) {
        if (at - before + len + KEY_GROWTH <= search->text.len) {
            try_key(search, tier_id, at - before, len + KEY_GROWTH);
        }
    }
}

/* Newest first, since a match hides older ones inside it. */
static void try_key(struct search *search, enum tier_id tier_id, size_t at, size_t len) {
    const struct gram_index *index = &search->reads->tiers[tier_id].index;
    spend(search, PRICE_LOOKUP);
    uint64_t key = index_key(search->text.data + at, len, search->reads->seed);
    for (uint32_t entry = UINT32_MAX; !search->stopped &&
                                      !is_inside_latest(search, tier_id, at, len) &&
                                      (entry = gram_newest_below(index, key, entry));) {
        spend(search, PRICE_LOOKUP);
        if (entry & ENTRY_IS_MARKER) {
            try_longer_keys(search, tier_id, at, len);
        } else {
            try_entry(search, tier_id, entry, at);
        }
    }
}

/* Text that repeats itself on both sides would be compared anew at each repeat. */
static bool was_tried(struct search *search, enum tier_id tier_id, struct slice windows) {
    if (!search->tried) {
        return false;
    }
    if (!search->has_tried) {
        search->has_tried = true;
        memset(search->tried, 0, TRIED_SLOTS * sizeof *search->tried);
    }
    uint64_t hash = hash_bytes(windows, search->reads->seed + tier_id);
    /* What is forgotten here is reported again, so the slot must not depend on the seed. */
    uint64_t *pair = search->tried + hash_bytes(windows, tier_id) % (TRIED_SLOTS / 2) * 2;
    if (pair[0] == hash || pair[1] == hash) {
        return true;
    }
    pair[1] = pair[0];
    pair[0] = hash;
    return false;
}

/* Padding and indentation match each other in countless ways, none of which proves anything. */
static void try_gram(struct search *search, enum tier_id tier_id, size_t at) {
    struct slice windows = slice_range(search->text, size_less(at, WINDOW - GRAM), at + WINDOW);
    if (!is_inside_latest(search, tier_id, at, GRAM) &&
        slice_has_distinct_bytes(windows, LEAST_DISTINCT) && !was_tried(search, tier_id, windows)) {
        search->gram_at = at;
        try_key(search, tier_id, at, GRAM);
    }
}

/* Nearly all grams are settled by their home bucket alone. The others wait for a second pass, by
 * when the bucket that they spill to has been fetched. */
static void try_grams(struct search *search, enum tier_id tier_id, struct key_batch *grams) {
    const struct gram_index index = search->reads->tiers[tier_id].index;
    const struct prefetch_loop loop = loop_start(grams, GRAM, gram_view(&index));
    sample_list unsettled;
    size_t count = 0;
    for (size_t i = 0; i < loop.count; i++) {
        uint64_t key = loop_key(&loop, i);
        const struct gram_bucket *home = view_home(loop.table, key);
        if (gram_may_hold(&index, home, key)) {
            prefetch(home + 1);
            unsettled[count++] = grams->offsets[i];
        }
    }
    spend(search, count * PRICE_LOOKUP / 2);
    for (size_t i = 0; i < count && !search->stopped; i++) {
        try_gram(search, tier_id, (size_t)(grams->block + unsettled[i] - search->text.data));
    }
}

/* A tier of keys may have only the bytes of hex, and one of prose no digits. */
static unsigned tiers_with_bytes_of(const struct search *search, struct slice run) {
    unsigned found = search->tiers;
    for (unsigned tiers = found & (found - 1) ? found : 0; tiers; tiers &= tiers - 1) {
        const struct read_tier *tier = &search->reads->tiers[__builtin_ctz(tiers)];
        if (!byteset_next_run(&tier->alphabet, run, WINDOW, &(struct span){0})) {
            found &= ~(tiers & -tiers);
        }
    }
    return found;
}

static void search_grams(struct search *search, struct slice run) {
    unsigned wanted = tiers_with_bytes_of(search, run);
    struct key_batch grams;
    for (size_t start = 0; wanted && start + GRAM <= run.len && !search->stopped;
         start += SAMPLE_BLOCK) {
        key_batch_sample(&grams, run, start, search->reads->seed);
        for (unsigned tiers = wanted; tiers; tiers &= tiers - 1) {
            enum tier_id tier_id = (enum tier_id)__builtin_ctz(tiers);
            if (spend(search, PRICE_CALL + grams.count * PRICE_PROBE) &&
                tier_prepare_for(&search->reads->tiers[tier_id], &grams)) {
                try_grams(search, tier_id, &grams);
            }
        }
    }
}

static void try_short(struct search *search, size_t at, size_t len) {
    struct agent_reads *reads = search->reads;
    struct slice bytes = slice_range(search->text, at, at + len);
    for (unsigned tiers = search->tiers; tiers && bytes.len == len; tiers &= tiers - 1) {
        struct read_tier *tier = &reads->tiers[__builtin_ctz(tiers)];
        spend(search, PRICE_STEP);
        const uint32_t *entry = tier_find_exact(tier, bytes, reads->seed);
        if (entry) {
            report(search, &(struct match){tier_locate(tier, *entry).chunk, 0, at, len});
        }
    }
}

/* A chunk shorter than a window has no sample to count on, so every offset is tried. */
static void search_shorts(struct search *search, struct span run, size_t shortest) {
    for (size_t at = run.start; at + shortest <= run.end && !search->stopped; at++) {
        size_t bit = short_start_bit(search->text.data + at);
        if (search->reads->short_starts[bit / 64] >> bit % 64 & 1) {
            for (unsigned lengths = search->reads->short_lengths; lengths; lengths &= lengths - 1) {
                try_short(search, at, (size_t)__builtin_ctz(lengths));
            }
        }
    }
}

/* A match has only bytes that the reads have. That rules out nearly all of the noise which wrong
 * guesses at an encoding decode to. */
void reads_search_tiers(struct agent_reads *reads, unsigned tiers, struct slice text,
                        enum repeats repeats, match_handler *found, void *context) {
    size_t shortest = (size_t)__builtin_ctz(reads->short_lengths | 1U << WINDOW);
    struct span run = {0};
    tiers &= reads->used_tiers;
    if (!tiers || !byteset_next_run(&reads->alphabet, text, shortest, &run)) {
        return;
    }
    uint64_t tried[TRIED_SLOTS];
    struct search search = {.reads = reads,
                            .tiers = tiers,
                            .text = text,
                            .found = found,
                            .context = context,
                            .tried = repeats == SKIP_REPEATS ? tried : NULL};
    do {
        if (reads->chunk_count > reads->short_count && run.end - run.start >= WINDOW) {
            search_grams(&search, span_of(text, run));
        }
        if (reads->short_count && spend(&search, 2 * (run.end - run.start))) {
            search_shorts(&search, run, shortest);
        }
    } while (!search.stopped && byteset_next_run(&reads->alphabet, text, shortest, &run));
}
