#include "scramble_trials.h"

#include "agent/agent_set.h"
#include "sent_values.h"

enum {
    /* Of a long text's words, so many in every so many are tried. No passage that is long enough to
     * prove a leak amid other text fits between two samples. */
    SAMPLE = 28,
    SAMPLE_STEP = 128,
    SAMPLED_WHOLE = 160,
    SHORTEST_FOR_BOTH = 64, /* below this, reversal and ROT13 are not tried together */
    VALUE_SAMPLE = 96,
    VALUE_SAMPLE_STEP = 256,
    SHORTEST_RECORDS = 40,
    WORK_PER_TEXT = 100,
    WORK_PER_BYTE = 3,
};

enum { REVERSED = 1U << ENCODING_REVERSED, ROT13 = 1U << ENCODING_ROT13 };

struct trial {
    struct agent *agent;
    unsigned tiers;
    bool (*is_known)(const struct trial *trial, struct slice text, bool is_rot13);
};

bool match_shows_rot13(const struct match *match) {
    struct slice text = match_bytes(match);
    size_t letters = 0;
    for (size_t i = 0; i < text.len; i++) {
        letters += is_lower(to_lower(slice_at(text, i)));
    }
    return letters >= (match->chunk->credential.is_set ? 1 : SHORTEST_CREDENTIAL);
}

static bool on_match(void *is_known, const struct match *match) {
    *(bool *)is_known = slice_has_distinct_bytes(match_bytes(match), LEAST_DISTINCT);
    return !*(bool *)is_known;
}

static bool on_rot13_match(void *is_known, const struct match *match) {
    return !match_shows_rot13(match) || on_match(is_known, match);
}

static bool has_known_words(const struct trial *trial, struct slice words, bool is_rot13) {
    bool is_known = false;
    peel_spend(&trial->agent->set->peeler, WORK_PER_TEXT + words.len * WORK_PER_BYTE);
    reads_search_tiers(&trial->agent->reads, trial->tiers, words, FIND_REPEATS,
                       is_rot13 ? on_rot13_match : on_match, &is_known);
    return is_known;
}

static bool has_known_value(const struct trial *trial, struct slice text, bool is_rot13) {
    return holds_known_value(trial->agent, trial->tiers, text, is_rot13);
}

static bool is_known_under(const struct trial *trial, struct slice samples, unsigned scrambles,
                           void (*reverse)(struct slice, struct buffer *)) {
    struct buffer *text = &trial->agent->set->peeler.trial;
    (scrambles & REVERSED ? reverse : rotate_letters)(samples, text);
    if (scrambles == (REVERSED | ROT13)) {
        rotate_in_place(text->data, text->len);
    }
    bool is_known = trial->is_known(trial, buffer_slice(text), scrambles & ROT13);
    buffer_wipe(text);
    return is_known;
}

/* Returns the scrambles, as bits, under which the samples are known. */
static unsigned find_scrambles(const struct trial *trial, struct slice samples, unsigned barred) {
    static const unsigned choices[] = {REVERSED, ROT13, REVERSED | ROT13};
    unsigned found = 0;
    for (size_t i = 0; i < COUNT_OF(choices) - (samples.len < SHORTEST_FOR_BOTH); i++) {
        if (!(choices[i] & (barred | found)) &&
            (is_known_under(trial, samples, choices[i], reverse_bytes) ||
             (choices[i] & REVERSED && !is_ascii(samples) &&
              is_known_under(trial, samples, choices[i], reverse_characters)))) {
            found |= choices[i];
        }
    }
    return found;
}

static void try_samples(const struct trial *trial, const struct layer *layer) {
    struct peeler *peeler = &trial->agent->set->peeler;
    unsigned found = find_scrambles(trial, buffer_slice(&peeler->samples), layer->barred);
    if (found) {
        peel_suggest(peeler, layer, found & REVERSED ? ENCODING_REVERSED : ENCODING_ROT13);
        peel_suggest(peeler, layer, found & ROT13 ? ENCODING_ROT13 : ENCODING_REVERSED);
    }
    buffer_wipe(&peeler->samples);
}

void scrambles_try_words(struct agent *agent, unsigned tiers, const struct layer *layer,
                         struct slice words) {
    struct buffer *samples = &agent->set->peeler.samples;
    if (words.len < WINDOW) {
        return;
    }
    if (words.len <= SAMPLED_WHOLE) {
        buffer_add(samples, words);
    } else {
        size_t step = words.len < 4 * (size_t)SAMPLE_STEP ? SAMPLE_STEP / 2 : SAMPLE_STEP;
        for (size_t at = SAMPLE; at < words.len; at += step) {
            buffer_add(samples, slice_range(words, at, at + SAMPLE));
        }
    }
    try_samples(&(struct trial){agent, tiers, has_known_words}, layer);
}

void scrambles_try_values(struct agent *agent, unsigned tiers, const struct layer *layer,
                          struct slice text) {
    struct buffer *samples = &agent->set->peeler.samples;
    if (!(agent->reads.value_tiers & tiers) || text.len < SHORTEST_RECORDS) {
        return;
    }
    for (size_t at = 0; at < text.len; at += VALUE_SAMPLE_STEP) {
        buffer_add(samples, slice_range(text, at, at + VALUE_SAMPLE));
        buffer_add_byte(samples, '\n');
    }
    try_samples(&(struct trial){agent, tiers, has_known_value}, layer);
}

bool scrambles_know_sample(struct agent *agent, unsigned tiers, struct slice sample) {
    const struct trial trial = {agent, tiers, has_known_words};
    struct words *words = &agent->set->words;
    words_extract(words, sample);
    bool is_known = has_known_words(&trial, buffer_slice(&words->text), false) ||
                    find_scrambles(&trial, buffer_slice(&words->text), 0);
    words_wipe(words);
    return is_known || holds_known_value(agent, tiers, sample, true);
}
