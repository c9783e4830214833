#include "keys.h"

struct search {
    const struct memory *memory;
    struct slice text;
    match_handler *found;
    void *context;
    struct match latest[TIER_COUNT]; /* the match that reaches furthest */
    size_t next_window;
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

static bool is_inside_latest(const struct search *search, uint32_t place, size_t text_at) {
    const struct match *latest = &search->latest[place_tier(place)];
    return text_at + WINDOW <= latest->text_at + latest->len &&
           size_less(text_at, NEIGHBOURS) >= latest->text_at;
}

static void try_place(struct search *search, uint32_t place, size_t text_at) {
    if (is_inside_latest(search, place, text_at)) {
        return;
    }
    struct match *latest = &search->latest[place_tier(place)];
    struct location location = memory_locate(search->memory, place);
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

static void try_windows_around(struct search *search, size_t gram_at) {
    const struct gram_index *index = &search->memory->index;
    size_t at = size_max(size_less(gram_at, NEIGHBOURS), search->next_window);
    for (; at <= gram_at && at + WINDOW <= search->text.len; at++) {
        struct gram_cursor cursor = gram_find(
            index, key_of_text(search->memory, slice_range(search->text, at, at + WINDOW)));
        for (const uint32_t *place; (place = gram_next(index, &cursor));) {
            try_place(search, *place, at);
        }
    }
    search->next_window = at;
}

/* Wrong guesses at an encoding decode to noise, which a memory of text alone cannot hold. */
static void drop_binary_samples(struct samples *samples, struct slice text) {
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        samples->offsets[kept] = samples->offsets[i];
        kept += !gram_has_control_byte(text.data + samples->offsets[i]);
    }
    samples->count = kept;
}

static void try_gram(struct search *search, uint32_t key, size_t at) {
    const struct gram_index *index = &search->memory->index;
    struct gram_cursor cursor = gram_find(index, key);
    for (const uint32_t *place; (place = gram_next(index, &cursor)) && !search->stopped;) {
        try_place(search, *place, at);
        if (*place & PLACE_FLAG && !is_inside_latest(search, *place, at)) {
            try_windows_around(search, at);
        }
    }
}

static void search_grams(struct search *search) {
    const struct memory *memory = search->memory;
    struct samples samples;
    for (size_t start = 0; start + GRAM <= search->text.len && !search->stopped;
         start += SAMPLE_BLOCK) {
        size_t deferred = 0;
        samples.count = sample_block(search->text, start, samples.offsets);
        if (!memory->binary_count) {
            drop_binary_samples(&samples, search->text);
        }
        samples_hash(&samples, memory, search->text);
        for (size_t i = 0; i < samples.count; i++) {
            samples_defer(&samples, i, &deferred, samples_bucket(&samples, &memory->index, i));
        }
        for (size_t i = 0; i < deferred; i++) {
            try_gram(search, samples.keys[i], samples.offsets[i]);
        }
    }
}

static void try_short(struct search *search, size_t at, size_t len) {
    const struct gram_index *index = &search->memory->index;
    struct slice candidate = slice_range(search->text, at, at + len);
    struct gram_cursor cursor = gram_find(index, key_of_text(search->memory, candidate));
    for (const uint32_t *place; (place = gram_next(index, &cursor));) {
        const struct passage *passage = memory_locate(search->memory, *place).passage;
        if (passage->len == len && slice_equal(passage_text(passage), candidate)) {
            report(search, &(struct match){passage, 0, at, len});
        }
    }
}

/* A passage shorter than a window has no sample to count on, so every offset is tried. */
static void search_shorts(struct search *search) {
    const struct memory *memory = search->memory;
    for (size_t at = 0; at + GRAM <= search->text.len && !search->stopped; at++) {
        size_t bit = short_start_bit(search->text.data + at);
        if (memory->short_starts[bit / 64] >> bit % 64 & 1) {
            for (unsigned lengths = memory->short_lengths; lengths; lengths &= lengths - 1) {
                try_short(search, at, GRAM + (size_t)__builtin_ctz(lengths));
            }
        }
    }
}

void memory_search(const struct memory *memory, struct slice text, match_handler *found,
                   void *context) {
    bool has_long = memory->passage_count > memory->short_count && text.len >= WINDOW;
    if (!has_long && !memory->short_count) {
        return;
    }
    struct search search = {.memory = memory, .text = text, .found = found, .context = context};
    if (has_long) {
        search_grams(&search);
    }
    if (memory->short_count) {
        search_shorts(&search);
    }
}
