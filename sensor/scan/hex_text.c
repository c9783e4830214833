#include "hex_text.h"

enum { SURELY_TEXT = 24, STRAY_BYTES = 3 };

#define IS_DIGIT(c) IN_RANGE(c, '0', '9')

/* Decimal numbers are hex digits too, and a list of them often decodes to printable bytes. */
static bool is_list_of_numbers(struct slice digits) {
    static const struct byteset unseparated = BYTESET(IS_DIGIT);
    return slice_find_any(digits, "abcdefABCDEFx") == digits.len &&
           !byteset_has_all(&unseparated, digits);
}

#define IS_HEX_DIGIT(c) (IN_RANGE(c, '0', '9') || IN_RANGE((c) | 0x20, 'a', 'f'))

/* Whether some unbroken run of digits is text from end to end, whatever stands beside it. */
static bool has_word_of_hex_text(struct slice source) {
    static const struct byteset digits = BYTESET(IS_HEX_DIGIT);
    source = slice_first(source, 4 * KIB);
    for (struct span word = {0};
         byteset_next_run(&digits, source, 2 * (size_t)SHORTEST_PROOF, &word);) {
        size_t at = word.start;
        for (uint64_t byte; at + 2 <= word.end &&
                            slice_to_number(slice_range(source, at, at + 2), 16, &byte) &&
                            byteset_has(&text_bytes, (int)byte);) {
            at += 2;
        }
        if (at == word.end) {
            return true;
        }
    }
    return false;
}

/* Random bytes have short stretches of text; it takes nearly the whole run, or a long stretch. */
bool is_hex_text(const struct layer *layer, size_t min_digits) {
    for (struct span run = {0};
         byteset_next_run(&text_bytes, layer->bytes, SHORTEST_PROOF, &run);) {
        struct slice text = span_of(layer->bytes, run);
        bool is_enough = text.len * 2 >= min_digits &&
                         (text.len >= SURELY_TEXT || text.len + STRAY_BYTES >= layer->bytes.len ||
                          has_word_of_hex_text(layer->source));
        if (is_enough && slice_has_distinct_bytes(text, LEAST_DISTINCT)) {
            return !is_list_of_numbers(slice_trim(layer->source));
        }
    }
    return false;
}

bool query_has_hex_data(struct slice query, size_t min_digits) {
    while (query.len >= min_digits) {
        struct slice parameter = slice_split(&query, '&');
        size_t end = strlen("data=");
        if (slice_starts_nocase(parameter, "data=")) {
            while (hex_value(slice_at(parameter, end)) >= 0) {
                end++;
            }
        }
        if (end - strlen("data=") >= min_digits) {
            return true;
        }
    }
    return false;
}
