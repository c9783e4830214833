/* Bytes written one by one in hex or decimal, with any separator: `7b,22`, `[123, 34]`. */
#include "peel.h"
#include "scan/character.h"

enum {
    LONGEST_NUMBER = 6,
};

#define IS_IN_NUMBER(c) \
    (IN_RANGE(c, '0', '9') || IN_RANGE((c) | 0x20, 'a', 'f') || ((c) | 0x20) == 'x')
/* With the marks of escapes as separators, every escaped text would count as disguised. */
#define IS_SEPARATOR(c)                                                                  \
    ((IN_RANGE(c, ' ', '~') || IN_RANGE(c, '\t', '\r')) && !IS_ALNUM(c) && (c) != '%' && \
     (c) != '&' && (c) != '=' && (c) != '\\')
#define IS_IN_LIST(c) (IS_IN_NUMBER(c) || IS_SEPARATOR(c))

static const struct byteset in_list = BYTESET(IS_IN_LIST);
static const struct byteset separators = BYTESET(IS_SEPARATOR);

struct list_walk {
    struct slice text;
    unsigned base;
    size_t at;
};

/* Moves past a word and the separator behind it; false if that is no item of a list. */
static bool take_item(struct list_walk *walk, uint64_t *value) {
    size_t start = walk->at;
    while (is_alnum(slice_at(walk->text, walk->at))) {
        walk->at++;
    }
    struct slice word = slice_range(walk->text, start, walk->at);
    while (byteset_has(&separators, slice_at(walk->text, walk->at))) {
        walk->at++;
    }
    if (walk->base == 16 && word.len > 2 && slice_starts_nocase(word, "0x")) {
        word = slice_from(word, 2);
    }
    return word.len && word.len <= (walk->base == 16 ? 2 : LONGEST_NUMBER) &&
           slice_to_number(word, walk->base, value);
}

/* Numbers beyond a byte are what ord() gives for the characters of a text. */
static void decode_list(struct peeler *peeler, const struct layer *parent, struct slice list,
                        unsigned base, bool has_characters) {
    struct buffer *output = peel_output(peeler, parent);
    uint64_t value;
    for (struct list_walk walk = {list, base}; take_item(&walk, &value);) {
        uint8_t bytes[4] = {(uint8_t)value};
        size_t len = has_characters ? utf8_encode((uint32_t)value, bytes) : 1;
        buffer_add(output, slice_make(bytes, len));
    }
    peel_descend(peeler, parent, base == 16 ? ENCODING_HEX : ENCODING_DECIMAL, list);
}

/* Pairs of digits between these few separators are decode_hex()'s. */
static bool is_plain_hex(struct slice list, size_t count) {
    size_t digits = 0;
    for (size_t i = 0; i < list.len && digits < 2 * count; i++) {
        int c = slice_at(list, i);
        if (!is_alnum(c) && !is_one_of(c, " :-\r\n")) {
            return false;
        }
        digits += hex_value(c) >= 0 && slice_at(list, i + 1) != 'x';
    }
    return digits == 2 * count;
}

static void decode_lists(struct peeler *peeler, const struct layer *parent, struct slice run,
                         unsigned base) {
    for (struct list_walk walk = {run, base}; walk.at < run.len && !peeler->is_out;) {
        struct span list = {walk.at, walk.at};
        size_t count = 0;
        uint64_t all_bits = 0;
        for (uint64_t value; take_item(&walk, &value); count++) {
            all_bits |= value;
            list.end = walk.at;
        }
        if (count >= peeler->bounds.shortest &&
            !(base == 16 && is_plain_hex(span_of(run, list), count))) {
            decode_list(peeler, parent, span_of(run, list), base, all_bits > UINT8_MAX);
        }
    }
}

/* Rules out hashes, rulers and indentation, which are most such runs, in a few steps each. */
static bool has_many_items(struct slice run, size_t least) {
    static const struct byteset in_number = BYTESET(IS_IN_NUMBER);
    size_t count = 0;
    for (struct span word = {0}; count < least && byteset_next_run(&in_number, run, 1, &word);) {
        count += word.end - word.start <= LONGEST_NUMBER;
    }
    return count == least;
}

void decode_listed(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    size_t shortest = peeler->bounds.shortest;
    for (struct span run = {0}; byteset_next_run(&in_list, bytes, 3 * shortest - 1, &run);) {
        struct slice text = span_of(bytes, run);
        if (has_many_items(text, shortest) && peel_spend(peeler, text.len * PRICE_BYTE_PARSED)) {
            decode_lists(peeler, parent, text, 10);
            decode_lists(peeler, parent, text, 16);
        }
    }
}
