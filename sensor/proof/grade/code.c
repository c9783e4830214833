#include "code.h"

#include "base/byteset.h"
#include "base/vector.h"

enum {
    /* Code has a sign for so many letters at most, and a file of it with its comments for the
     * second number. Prose has many times that. */
    LETTERS_IN_CODE = 14,
    LETTERS_IN_FILE = 24,
    LONG_LINE = 120,    /* programmers break their lines before this */
    NEARBY_LINES = 256, /* bytes on each side */
    SAME_FILE = 1536,
};

#define IS_BETWEEN(c, first, last) (((c) >= (first)) & ((c) <= (last)))

/* So that the sum of sixteen lanes fits a byte. */
enum { MOST_IN_LANE = 15 };

static size_t take_sum(signed_vector *lanes) {
    const uint8_t *bytes = (const uint8_t *)lanes;
    size_t sum = (word_at(bytes) + word_at(bytes + 8)) * (UINT64_MAX / 0xff) >> 56;
    *lanes = (signed_vector){0};
    return sum;
}

/* Counts brackets, assignments and the joints within names, but not the signs of HTML. Those of
 * JSON and CSS count where they stand line by line, as in a schema; not in a record on one line. */
static size_t letters_per_sign(struct slice source, struct span span, bool has_short_lines) {
    size_t letters = 0;
    size_t signs = 0;
    size_t steps = 0;
    signed_vector letter_lanes = {0};
    signed_vector sign_lanes = {0};
    for (size_t at = size_max(span.start, 1);
         at < span.end && at + sizeof(byte_vector) < source.len; at += sizeof(byte_vector)) {
        signed_vector last = (signed_vector)vector_at(source.data + at - 1);
        signed_vector c = (signed_vector)vector_at(source.data + at);
        signed_vector next = (signed_vector)vector_at(source.data + at + 1);
        signed_vector is_sign =
            IS_BETWEEN(c, '(', ')') | (c == '_') | (c == '#') |
            ((c == '=') & (next != '"') & (next != '\\')) |
            (IS_BETWEEN(last, 'a', 'z') &
             (IS_BETWEEN(c, 'A', 'Z') | (((c == '.') | (c == ',')) & IS_BETWEEN(next, 'a', 'z'))));
        if (has_short_lines) {
            is_sign |= (c == '{') | (c == '}') | ((c == '"') & (next == ':')) |
                       ((c == '-') & (next == '>')) |
                       ((c == ';') & ((next == '\n') | (next == '\r') | (next == '\\')));
        }
        letter_lanes -= IS_BETWEEN(c | 0x20, 'a', 'z') | IS_BETWEEN(c, '0', '9') | (c < 0);
        sign_lanes -= is_sign;
        if (++steps % MOST_IN_LANE == 0) {
            letters += take_sum(&letter_lanes);
            signs += take_sum(&sign_lanes);
        }
    }
    letters += take_sum(&letter_lanes);
    signs += take_sum(&sign_lanes);
    return signs ? letters / signs : SIZE_MAX;
}

/* As it is written, or inside a string. */
static bool is_line_end(struct slice source, size_t at) {
    int c = slice_at(source, at);
    return c < 0 || c == '\n' || (c == 'n' && slice_at(source, at - 1) == '\\');
}

static size_t letters_per_sign_near(struct slice source, size_t at, size_t reach) {
    return letters_per_sign(source, (struct span){size_less(at, reach), at + reach}, true);
}

/* A line as long as a paragraph is judged by itself, and a shorter one with the lines near it. One
 * that is indented or marked as a comment, or has signs, also goes with the rest of its file. */
bool block_is_in_code(struct slice source, size_t block) {
    size_t middle = size_min(block * CODE_BLOCK + CODE_BLOCK / 2, source.len);
    struct span line = {middle, middle};
    while (middle - line.start < LONG_LINE && !is_line_end(source, line.start - 1)) {
        line.start--;
    }
    while (line.end - middle < LONG_LINE && !is_line_end(source, line.end)) {
        line.end++;
    }
    if (line.end - line.start >= LONG_LINE) {
        return letters_per_sign(source, line, false) < LETTERS_IN_CODE;
    }
    int first = slice_at(source, line.start);
    bool is_plain = (is_alnum(first) || first >= 0x80 || first == '<') &&
                    letters_per_sign(source, line, true) >= LETTERS_IN_FILE;
    return letters_per_sign_near(source, middle, NEARBY_LINES) < LETTERS_IN_CODE ||
           (!is_plain && letters_per_sign_near(source, size_max(middle, SAME_FILE), SAME_FILE) <
                             LETTERS_IN_FILE);
}
