#include "overlap.h"

#include "base/prices.h"
#include "common_words.h"

enum {
    MOST_WORDS = 1 << 17,
    BUCKETS = 1 << 12,
    MOST_RUNS = 16,  /* that are followed at a time */
    MOST_PLACES = 8, /* of one word, at which a run may start */
    SHORTEST_RARE = 4,
    SHORTEST_CODE = 6,
    SHORTEST_PHRASE = 3, /* words; fewer stand together by chance */
};

struct word {
    uint32_t hash;
    uint32_t next;  /* in its bucket, counted from 1 */
    uint32_t reach; /* the end of the longest explained run that has this word */
    uint32_t text;  /* where its text starts */
    uint16_t len;   /* 0 between two texts */
    bool is_rare, is_code, has_digit, is_in_address, is_in_phrase, is_claimed;
    struct encodings encodings;
};

struct overlap {
    uint32_t seed;
    struct allowance *allowance;
    struct buffer words;
    uint32_t buckets[BUCKETS];
};

static struct word *word_in(const struct overlap *overlap, size_t at) {
    return (struct word *)(void *)overlap->words.data + at;
}

static size_t word_count(const struct overlap *overlap) {
    return overlap->words.len / sizeof(struct word);
}

struct overlap *overlap_new(uint64_t seed, struct allowance *allowance) {
    struct overlap *overlap = allocate(sizeof *overlap);
    overlap->seed = (uint32_t)seed;
    overlap->allowance = allowance;
    work_charge(allowance, PRICE_SETUP);
    return overlap;
}

void overlap_free(struct overlap *overlap) {
    buffer_free(&overlap->words);
    free(overlap);
}

/* How many bytes at this place part two words: punctuation, typographic too, or an escape. */
static size_t parting_len(struct slice text, size_t at) {
    int c = text.data[at];
    int next = slice_at(text, at + 1);
    if (c < 0x80) {
        return c == '\\' && is_one_of(next, "nrt") ? 2 : !is_alnum(c);
    }
    return c == 0xc2 ? 2 : 3 * (size_t)((c == 0xe2 || c == 0xe3) && next == 0x80);
}

/* Scripts of East Asia have no spaces, so each of their characters counts as a word. */
static bool starts_ideograph(int c) {
    return c >= 0xe3 && c <= 0xed;
}

static struct slice take_word(struct slice *text, uint32_t *hash) {
    size_t len = 0;
    while (text->len && (len = parting_len(*text, 0))) {
        slice_take(text, len);
    }
    size_t most = size_min(text->len, starts_ideograph(slice_at(*text, 0)) ? 3 : UINT16_MAX);
    for (len = 0;
         len < most && !parting_len(*text, len) && !(len && starts_ideograph(text->data[len]));
         len++) {
        *hash = (*hash + (uint32_t)to_lower(text->data[len])) * 0x9e3779b1U;
        *hash ^= *hash >> 15;
    }
    return slice_take(text, len);
}

static struct word describe(struct slice text, uint32_t hash) {
    size_t digits = 0;
    for (size_t i = 0; i < text.len; i++) {
        digits += is_digit(text.data[i]);
    }
    bool is_year = digits == 4 && (slice_starts(text, "19") || slice_starts(text, "20"));
    bool is_rare = starts_ideograph(text.data[0])
                       ? hash % 4 == 0
                       : text.len >= SHORTEST_RARE && !is_year && !word_is_common(text);
    return (struct word){.hash = hash,
                         .len = (uint16_t)text.len,
                         .is_rare = is_rare,

                         .is_code = text.len >= SHORTEST_CODE && digits * 3 >= text.len &&
                                    slice_has_distinct_bytes(text, 4),
                         .has_digit = digits > 0};
}

bool overlap_add_sent(struct overlap *overlap, struct slice text, struct encodings encodings) {
    work_charge(overlap->allowance, text.len * PRICE_BYTE_EXAMINED);
    uint32_t start = (uint32_t)word_count(overlap);
    size_t after_address = text.len - slice_find_byte(text, '\n');
    while (word_count(overlap) < MOST_WORDS) {
        uint32_t hash = overlap->seed;
        struct slice written = take_word(&text, &hash);
        struct word word = written.len ? describe(written, hash) : (struct word){0};
        word.encodings = encodings;
        word.text = start;
        word.is_in_address = text.len >= after_address;
        buffer_add(&overlap->words, slice_make(&word, sizeof word));
        if (!written.len) {
            return true;
        }
    }
    *word_in(overlap, MOST_WORDS - 1) = (struct word){0};
    return false;
}

/* From the end, so that a word's earliest places come first. */
static void index_words(struct overlap *overlap) {
    size_t count = word_count(overlap);
    if (!count || word_in(overlap, count - 1)->reach) {
        return;
    }
    word_in(overlap, count - 1)->reach = 1; /* the last is no word, and notes that this is done */
    for (size_t at = count; at-- > 0;) {
        struct word *word = word_in(overlap, at);
        if (word->len) {
            word->next = overlap->buckets[word->hash % BUCKETS];
            overlap->buckets[word->hash % BUCKETS] = (uint32_t)at + 1;
        }
    }
}

struct scan {
    struct overlap *overlap;
    void (*ended)(struct scan *scan, struct span run, bool is_whole);
    run_handler *found;
    void *context;
    size_t words_read, run_count;
    struct span runs[MOST_RUNS];
};

static void extend_runs(struct scan *scan, uint32_t hash, bool is_at_end) {
    size_t kept = 0;
    for (size_t i = 0; i < scan->run_count; i++) {
        struct span run = scan->runs[i];
        const struct word *next = word_in(scan->overlap, run.end);
        if (!is_at_end && next->len && next->hash == hash) {
            scan->runs[kept++] = (struct span){run.start, run.end + 1};
        } else {
            scan->ended(scan, run, is_at_end && run.end - run.start == scan->words_read);
        }
    }
    scan->run_count = kept;
}

static void start_runs(struct scan *scan, uint32_t hash) {
    size_t extended = scan->run_count;
    uint32_t place = scan->overlap->buckets[hash % BUCKETS];
    for (size_t tries = 0; place && tries < 8 * (size_t)MOST_PLACES &&
                           scan->run_count < size_min(extended + MOST_PLACES, MOST_RUNS);
         tries++, place = word_in(scan->overlap, place - 1)->next) {
        bool is_new = word_in(scan->overlap, place - 1)->hash == hash;
        for (size_t i = 0; i < extended && is_new; i++) {
            is_new = scan->runs[i].end != place;
        }
        if (is_new) {
            scan->runs[scan->run_count++] = (struct span){place - 1, place};
        }
        work_charge(scan->overlap->allowance, is_new ? PRICE_STEP : PRICE_PROBE);
    }
}

static void scan_text(struct scan *scan, struct slice text) {
    index_words(scan->overlap);
    if (!work_spend(scan->overlap->allowance, text.len * PRICE_BYTE_PARSED)) {
        return;
    }
    for (bool is_at_end = false; !is_at_end; scan->words_read++) {
        uint32_t hash = scan->overlap->seed;
        is_at_end = !take_word(&text, &hash).len;
        extend_runs(scan, hash, is_at_end);
        if (!is_at_end) {
            start_runs(scan, hash);
        }
    }
}

static void explain_run(struct scan *scan, struct span run, bool is_whole) {
    (void)is_whole;
    for (size_t at = run.start; at < run.end; at++) {
        struct word *word = word_in(scan->overlap, at);
        word->reach = (uint32_t)size_max(word->reach, run.end);
        word->is_in_phrase |= run.end - run.start >= SHORTEST_PHRASE;
    }
}

void overlap_explain(struct overlap *overlap, struct slice text) {
    scan_text(&(struct scan){.overlap = overlap, .ended = explain_run}, text);
}

/* A word that is explained in one place is so in all. */
static bool is_news(const struct overlap *overlap, const struct word *word) {
    uint32_t first = overlap->buckets[word->hash % BUCKETS];
    for (size_t tries = 0; tries < MOST_PLACES && word_in(overlap, first - 1)->hash != word->hash;
         tries++) {
        first = word_in(overlap, first - 1)->next;
    }
    const struct word *earliest = word_in(overlap, first - 1);
    return !word->reach && !(earliest->hash == word->hash && earliest->reach);
}

static void report_run(struct scan *scan, struct span words, bool is_whole) {
    struct shared_run run = {.words = words,
                             .text = word_in(scan->overlap, words.start)->text,
                             .encodings = word_in(scan->overlap, words.start)->encodings,
                             .is_in_address = word_in(scan->overlap, words.start)->is_in_address};
    bool has_digit = false;
    for (size_t at = words.start; at < words.end; at++) {
        const struct word *word = word_in(scan->overlap, at);
        run.letters += word->is_in_phrase ? 0 : word->len + (run.letters > 0);
        bool is_rare = word->is_rare && is_news(scan->overlap, word);
        run.rare_words += is_rare;
        run.has_code |= is_rare && word->is_code;
        has_digit |= word->has_digit;
    }
    run.is_whole = is_whole && (has_digit || words.end - words.start > 1);
    if (run.rare_words) {
        scan->found(scan->context, &run);
    }
}

void overlap_find(struct overlap *overlap, struct slice text, run_handler *found, void *context) {
    scan_text(
        &(struct scan){.overlap = overlap, .ended = report_run, .found = found, .context = context},
        text);
}

size_t overlap_claim(struct overlap *overlap, const struct shared_run *run) {
    size_t bytes = 0;
    for (size_t at = run->words.start; at < run->words.end; at++) {
        struct word *word = word_in(overlap, at);
        bytes += word->is_claimed ? 0 : word->len + (at > run->words.start);
        word->is_claimed = true;
    }
    return bytes;
}
