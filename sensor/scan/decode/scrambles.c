/* Reversal, ROT13 and one-byte XOR. Any text could be under these, so a layer is only transformed
 * on a sign that this leads somewhere: a clue to a known secret, a sample that the visitor knows,
 * or digits that then decode to text. */
#include "base/vector.h"
#include "peel.h"

enum {
    XOR_SAMPLE = sizeof((struct xor_guess){0}.room),
    SHORTEST_XOR_SAMPLE = 24,
    XOR_STEP = 256,
    MOST_XOR_SAMPLES = 3, /* for which every key is tried */
    DIGIT_SAMPLE = 24,
};

static bool is_continuation(int c) {
    return (c & 0xc0) == 0x80;
}

void reverse_bytes(struct slice text, struct buffer *out) {
    uint8_t *restrict to = buffer_room(out, text.len);
    size_t i = 0;
    for (; i + 8 <= text.len; i += 8) {
        uint64_t word = __builtin_bswap64(word_at(text.data + text.len - i - 8));
        memcpy(to + i, &word, sizeof word);
    }
    for (; i < text.len; i++) {
        to[i] = text.data[text.len - 1 - i];
    }
    out->len += text.len;
}

void reverse_characters(struct slice text, struct buffer *out) {
    uint8_t *to = buffer_room(out, text.len) + text.len;
    out->len += text.len;
    while (text.len) {
        size_t len = 1;
        while (slice_at(text, 0) >= 0xc0 && len < 4 && is_continuation(slice_at(text, len))) {
            len++;
        }
        to -= len;
        memcpy(to, slice_take(&text, len).data, len);
    }
}

void rotate_in_place(uint8_t *bytes, size_t len) {
    size_t at = 0;
    for (; at + sizeof(byte_vector) <= len; at += sizeof(byte_vector)) {
        byte_vector plain = vector_at(bytes + at);
        byte_vector letter = (plain | 0x20) - 'a';
        plain += ((byte_vector)(letter < 13) & 26) - ((byte_vector)(letter < 26) & 13);
        memcpy(bytes + at, &plain, sizeof plain);
    }
    for (; at < len; at++) {
        bytes[at] = rot13(bytes[at]);
    }
}

void rotate_letters(struct slice text, struct buffer *out) {
    uint8_t *to = buffer_room(out, text.len);
    buffer_add(out, text);
    rotate_in_place(to, text.len);
}

bool is_ascii(struct slice text) {
    uint64_t bits = 0;
    size_t i = 0;
    for (; i + 8 <= text.len; i += 8) {
        bits |= word_at(text.data + i);
    }
    for (; i < text.len; i++) {
        bits |= text.data[i];
    }
    return !(bits & 0x8080808080808080);
}

static void apply_key(struct slice text, uint8_t key, uint8_t *restrict to) {
    for (size_t i = 0; i < text.len; i++) {
        to[i] = text.data[i] ^ key;
    }
}

static void undo(struct peeler *peeler, const struct layer *parent, enum encoding encoding,
                 void (*transform)(struct slice, struct buffer *), struct slice text) {
    if (!(parent->barred >> encoding & 1) && peel_spend(peeler, text.len * PRICE_BYTE_SCANNED)) {
        transform(text, peel_output(peeler, parent));
        peel_descend(peeler, parent, encoding, text);
    }
}

static void undo_key(struct peeler *peeler, const struct layer *parent, uint8_t key) {
    struct slice text = parent->bytes;
    if (peel_spend(peeler, text.len * PRICE_BYTE_SCANNED)) {
        struct buffer *output = peel_output(peeler, parent);
        apply_key(text, key, buffer_room(output, text.len));
        output->len = text.len;
        peel_descend(peeler, parent, ENCODING_XOR, text);
    }
}

/* Of each byte of a sample, its highest bit, the next one, and whether another byte follows. */
struct top_bits {
    uint64_t first, second, is_followed;
};

/* The sample has 16 to 64 bytes. */
static struct top_bits top_bits_of(struct slice sample) {
    struct top_bits bits = {.is_followed = UINT64_MAX >> (65 - sample.len)};
    for (size_t step = 0; step < sample.len; step += sizeof(byte_vector)) {
        size_t at = size_min(step, sample.len - sizeof(byte_vector));
        byte_vector bytes = vector_at(sample.data + at);
        bits.first |= (uint64_t)vector_bits(bytes) << at;
        bits.second |= (uint64_t)vector_bits(bytes + bytes) << at;
    }
    return bits;
}

/* Whether those bits are as in UTF-8, which may be cut at both ends, under a key that has `quarter`
 * for its own two. */
static bool has_shape_of_text(struct top_bits bits, unsigned quarter) {
    uint64_t high = quarter & 2 ? ~bits.first : bits.first;
    uint64_t leads = high & (quarter & 1 ? ~bits.second : bits.second);
    uint64_t follows = high & ~leads;
    uint64_t faults = (~high & follows >> 1) | (leads & ~(follows >> 1)) |
                      (follows & follows << 1 & follows << 2 & follows << 3);
    return !(faults & bits.is_followed);
}

#define IS_CONTROL(c) (((c) < ' ' && (c) != '\t' && !IS_LINE_END(c)) || (c) == 0x7f || (c) > 0xf4)
#define IS_RARE(c)                                                                    \
    (IN_RANGE(c, '!', '~') && !IS_ALNUM(c) && !IN_RANGE(c, ',', '/') && (c) != '"' && \
     (c) != ':' && (c) != '_')

/* How many of the bytes are rare in text; all of them if one cannot be text. */
static size_t count_rare(struct slice sample, uint8_t key) {
    static const struct byteset controls = BYTESET(IS_CONTROL);
    static const struct byteset rare = BYTESET(IS_RARE);
    size_t count = 0;
    for (size_t i = 0; i < sample.len; i++) {
        if (byteset_has(&controls, sample.data[i] ^ key)) {
            return sample.len;
        }
        count += byteset_has(&rare, sample.data[i] ^ key);
    }
    return count;
}

/* A small key leaves text printable, but takes its spaces. That is worth a search where a sender
 * chose to encode the text, and not in every header and URL. */
static bool is_plain(const struct layer *layer, struct slice sample) {
    size_t rare = has_shape_of_text(top_bits_of(sample), 0) ? count_rare(sample, 0) : sample.len;
    if (rare == sample.len || !encodings_disguise(&layer->encodings)) {
        return rare < sample.len;
    }
    size_t spaces = 0;
    for (size_t i = 0; i < sample.len; i++) {
        spaces += sample.data[i] == ' ';
    }
    return slice_contains(sample, "\":") || (spaces * 12 >= sample.len && rare * 12 < sample.len);
}

/* A bit for each value of the key's two highest bits that gives the shape of text. */
static unsigned possible_quarters(struct slice sample) {
    struct top_bits bits = top_bits_of(sample);
    unsigned quarters = 0;
    for (unsigned i = 0; i < 4; i++) {
        quarters |= (unsigned)has_shape_of_text(bits, i) << i;
    }
    return quarters;
}

/* Moves to the next sample that is no plain text, but would be text under some key. */
static bool next_xor_sample(struct peeler *peeler, const struct layer *layer,
                            struct xor_guess *guess) {
    struct slice bytes = layer->bytes;
    for (guess->at += guess->step;
         guess->at + SHORTEST_XOR_SAMPLE <= bytes.len && guess->samples < MOST_XOR_SAMPLES &&
         peel_spend(peeler, PRICE_STEP);
         guess->at += guess->step) {
        struct slice sample = slice_range(bytes, guess->at, guess->at + XOR_SAMPLE);
        struct span run = {0};
        guess->step = bytes.len < 2 * (size_t)XOR_STEP
                          ? XOR_SAMPLE
                          : XOR_STEP + (guess->samples ? guess->step : 0);
        if (layer->is_text && !encodings_disguise(&layer->encodings) &&
            byteset_next_run(&text_bytes, slice_from(bytes, guess->at), sample.len, &run) &&
            !run.start) {
            guess->at += size_less(run.end, guess->step); /* printable, and so plain */
        } else if ((guess->quarters = possible_quarters(sample)) &&
                   slice_has_distinct_bytes(sample, LEAST_DISTINCT) && !is_plain(layer, sample)) {
            guess->samples++;
            return peel_spend(peeler, PRICE_SETUP);
        }
    }
    return false;
}

bool peel_next_xor_guess(struct peeler *peeler, const struct layer *layer,
                         struct xor_guess *guess) {
    if ((layer->is_printable && !encodings_disguise(&layer->encodings)) ||
        layer->barred >> ENCODING_XOR & 1 || !peel_may_descend(peeler, layer)) {
        return false;
    }
    while (!peeler->is_out && (guess->key || next_xor_sample(peeler, layer, guess))) {
        struct slice sample = slice_range(layer->bytes, guess->at, guess->at + XOR_SAMPLE);
        if (++guess->key && guess->quarters >> (guess->key >> 6) & 1 &&
            count_rare(sample, guess->key) * 4 <= sample.len) {
            apply_key(sample, guess->key, guess->room);
            guess->text = slice_make(guess->room, sample.len);
            return true;
        }
    }
    return false;
}

/* Undoes each key that a clue shows, and returns one of them, or 0. */
static uint8_t follow_clues(struct peeler *peeler, const struct layer *layer) {
    bool is_done[UINT8_MAX + 1] = {true};
    uint8_t key = 0;
    struct clue_search search = {0};
    peel_spend(peeler, layer->bytes.len / 2);
    while (clues_next(peeler->bounds.clues, layer->bytes, &search) &&
           peel_spend(peeler, search.compared)) {
        if (!search.key && search.form) {
            peel_suggest(peeler, layer,
                         search.form & CLUE_IS_REVERSED ? ENCODING_REVERSED : ENCODING_ROT13);
        } else if (!is_done[search.key] && !(layer->barred >> ENCODING_XOR & 1)) {
            is_done[search.key] = true;
            key = search.key;
            undo_key(peeler, layer, key);
        }
    }
    return key;
}

void decode_scrambles(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    uint8_t done = peeler->bounds.clues ? follow_clues(peeler, parent) : 0;
    uint8_t key = peeler->suggested_key[parent->encodings.count];
    if (key && key != done) {
        undo_key(peeler, parent, key);
    }
    unsigned suggested = peeler->suggested[parent->encodings.count];
    if (suggested >> ENCODING_REVERSED & 1) {
        undo(peeler, parent, ENCODING_REVERSED, reverse_bytes, bytes);
        if (!is_ascii(bytes)) {
            undo(peeler, parent, ENCODING_REVERSED, reverse_characters, bytes);
        }
    }
    if (suggested >> ENCODING_ROT13 & 1) {
        undo(peeler, parent, ENCODING_ROT13, rotate_letters, bytes);
    }
}

void decode_scrambled_digits(struct peeler *peeler, const struct layer *parent, struct slice run) {
    uint8_t reversed[DIGIT_SAMPLE];
    uint8_t rotated[DIGIT_SAMPLE];
    run = slice_trim(run);
    size_t len = size_min(run.len, DIGIT_SAMPLE);
    if (len < SHORTEST_CREDENTIAL || !peel_spend(peeler, 2 * (size_t)PRICE_STEP)) {
        return;
    }
    for (size_t i = 0; i < len; i++) {
        reversed[i] = run.data[run.len - 1 - i];
        rotated[i] = rot13(run.data[i]);
    }
    if (digits_start_data(slice_make(reversed, len))) {
        undo(peeler, parent, ENCODING_REVERSED, reverse_bytes, run);
    }
    if (memcmp(rotated, run.data, len) != 0 && digits_start_data(slice_make(rotated, len))) {
        undo(peeler, parent, ENCODING_ROT13, rotate_letters, run);
    }
}
