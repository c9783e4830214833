#include "scramble_trials.h"

#include "proof/held_values.h"

enum {
    /* Of a long text's words, so many in every so many are tried. No passage that is long enough to
     * prove a leak amid other text fits between two samples. */
    SAMPLE = 28,
    SAMPLE_STEP = 80,
    SAMPLED_WHOLE = 160,
    SHORTEST_FOR_BOTH = 64, /* below this, reversal and ROT13 are not tried together */
    VALUE_SAMPLE = 96,
    VALUE_SAMPLE_STEP = 256,
    SHORTEST_RECORDS = 40,
};

enum { REVERSED = 1U << ENCODING_REVERSED, ROT13 = 1U << ENCODING_ROT13 };

/* The samples under each scramble, one behind the other, so that one search serves them all. */
struct trial {
    size_t len; /* of each form */
    size_t count;
    unsigned forms[5]; /* scrambles, as bits */
    unsigned found;
};

bool match_shows_rot13(const struct match *match) {
    struct slice text = match_bytes(match);
    size_t letters = 0;
    for (size_t i = 0; i < text.len; i++) {
        letters += is_lower(to_lower(slice_at(text, i)));
    }
    return letters >= (match->chunk->credential.is_set ? 1 : SHORTEST_CREDENTIAL);
}

static void add_form(struct trial *trial, unsigned form, struct slice samples,
                     void (*undo)(struct slice, struct buffer *), struct buffer *text) {
    undo(samples, text);
    if (form == (REVERSED | ROT13)) {
        rotate_in_place(text->data + text->len - samples.len, samples.len);
    }
    trial->forms[trial->count++] = form;
}

static struct trial prepare(struct slice samples, unsigned barred, struct buffer *text) {
    static const unsigned forms[] = {REVERSED, ROT13, REVERSED | ROT13};
    struct trial trial = {samples.len};
    bool has_characters = !is_ascii(samples);
    for (size_t i = 0; i < COUNT_OF(forms) - (samples.len < SHORTEST_FOR_BOTH); i++) {
        if (!(forms[i] & barred)) {
            add_form(&trial, forms[i], samples,
                     forms[i] & REVERSED ? reverse_bytes : rotate_letters, text);
        }
        if (!(forms[i] & barred) && forms[i] & REVERSED && has_characters) {
            add_form(&trial, forms[i], samples, reverse_characters, text);
        }
    }
    return trial;
}

static void note_known(struct trial *trial, size_t at, bool shows_rot13) {
    unsigned form = trial->forms[at / size_max(trial->len, 1)];
    trial->found |= shows_rot13 || !(form & ROT13) ? form : 0;
}

static bool on_match(void *context, const struct match *match) {
    struct trial *trial = context;
    if (slice_has_distinct_bytes(match_bytes(match), LEAST_DISTINCT)) {
        note_known(trial, match->text_at + match->len / 2, match_shows_rot13(match));
    }
    return trial->found != (REVERSED | ROT13);
}

/* Returns the scrambles, as bits, under which the words are known. */
static unsigned try_words(struct trials *trials, struct slice words, unsigned barred) {
    struct trial trial = prepare(words, barred, &trials->forms);
    peel_spend(trials->peeler, PRICE_CALL + trials->forms.len * PRICE_BYTE_SCANNED);
    reads_search_tiers(trials->reads, trials->tiers, buffer_slice(&trials->forms), SKIP_REPEATS,
                       on_match, &trial);
    buffer_wipe(&trials->forms);
    return trial.found;
}

static void suggest(struct trials *trials, const struct layer *layer, unsigned found) {
    if (found) {
        peel_suggest(trials->peeler, layer, found & REVERSED ? ENCODING_REVERSED : ENCODING_ROT13);
        peel_suggest(trials->peeler, layer, found & ROT13 ? ENCODING_ROT13 : ENCODING_REVERSED);
    }
    buffer_wipe(&trials->samples);
    buffer_trim(&trials->samples);
    buffer_trim(&trials->forms);
}

void trials_try_words(struct trials *trials, const struct layer *layer, struct slice words) {
    if (words.len < WINDOW) {
        return;
    }
    if (words.len <= SAMPLED_WHOLE) {
        buffer_add(&trials->samples, words);
    } else {
        size_t step = words.len < 4 * (size_t)SAMPLE_STEP ? SAMPLE_STEP / 2 : SAMPLE_STEP;
        for (size_t at = SAMPLE; at < words.len; at += step) {
            buffer_add(&trials->samples, slice_range(words, at, at + SAMPLE));
        }
    }
    suggest(trials, layer, try_words(trials, buffer_slice(&trials->samples), layer->barred));
}

void trials_try_values(struct trials *trials, const struct layer *layer, struct slice text) {
    if (text.len < SHORTEST_RECORDS) {
        return;
    }
    buffer_add_byte(&trials->samples, '\n');
    for (size_t at = 0; at < text.len; at += VALUE_SAMPLE_STEP) {
        buffer_add(&trials->samples, slice_range(text, at, at + VALUE_SAMPLE));
        buffer_add_byte(&trials->samples, '\n');
    }
    struct trial trial = prepare(buffer_slice(&trials->samples), layer->barred, &trials->forms);
    peel_spend(trials->peeler, trials->forms.len * PRICE_BYTE_SCANNED);
    for (struct value value = {{0}};
         held_value_find(trials->reads, trials->tiers, buffer_slice(&trials->forms), &value);) {
        note_known(&trial, value.span.start, value.has_letters);
    }
    buffer_wipe(&trials->forms);
    suggest(trials, layer, trial.found);
}

static bool stop_if_telling(void *is_known, const struct match *match) {
    *(bool *)is_known = slice_has_distinct_bytes(match_bytes(match), LEAST_DISTINCT);
    return !*(bool *)is_known;
}

/* It may be reversed or in ROT13 too. */
static bool is_known_sample(struct trials *trials, struct slice sample) {
    bool is_known = false;
    peel_spend(trials->peeler, PRICE_CALL + sample.len * PRICE_BYTE_DECODED);
    words_extract(&trials->words, sample);
    struct slice words = buffer_slice(&trials->words.text);
    reads_search_tiers(trials->reads, trials->tiers, words, FIND_REPEATS, stop_if_telling,
                       &is_known);
    is_known = is_known || try_words(trials, words, 0);
    words_wipe(&trials->words);
    for (struct value value = {{0}};
         !is_known && held_value_find(trials->reads, trials->tiers, sample, &value);) {
        is_known = value.has_letters;
    }
    return is_known;
}

void trials_try_keys(struct trials *trials, const struct layer *layer) {
    struct xor_guess guess = {0};
    while (peel_next_xor_guess(trials->peeler, layer, &guess)) {
        if (is_known_sample(trials, guess.text)) {
            trials->peeler->suggested_key[layer->encodings.count] = guess.key;
            explicit_bzero(guess.room, sizeof guess.room);
            return;
        }
    }
}

void trials_free(struct trials *trials) {
    buffer_free(&trials->samples);
    buffer_free(&trials->forms);
    words_free(&trials->words);
}
