#include "allow_pattern.h"

#define MASK_END " characters masked]"
enum { LONGEST_COUNT = 9 };

size_t mask_take(struct slice *text) {
    if (slice_at(*text, 0) != '[') {
        return 0;
    }
    struct slice rest = slice_from(*text, 1);
    struct slice digits = slice_take(&rest, slice_find_byte(slice_first(rest, LONGEST_COUNT), ' '));
    uint64_t count = 0;
    if (!slice_starts(rest, MASK_END) || !slice_to_number(digits, 10, &count) || !count) {
        return 0;
    }
    *text = slice_from(rest, strlen(MASK_END));
    return count;
}

static int take_byte(struct slice *pattern) {
    int high = slice_starts(*pattern, "\\x") ? hex_value(slice_at(*pattern, 2)) : -1;
    int low = high < 0 ? -1 : hex_value(slice_at(*pattern, 3));
    int byte = low < 0 ? slice_at(*pattern, 0) : high << 4 | low;
    slice_take(pattern, low < 0 ? 1 : 4);
    return byte;
}

/* Takes one element that is no star off the pattern, and what it stands for off the text. */
static bool take_element(struct slice *pattern, struct slice *text, bool keeps_segments) {
    size_t count = mask_take(pattern);
    struct slice taken = slice_take(text, size_max(count, 1));
    if (count) {
        return taken.len == count && (!keeps_segments || slice_find_byte(taken, '/') == count);
    }
    return to_lower(take_byte(pattern)) == to_lower(slice_at(taken, 0));
}

bool allow_pattern_matches(const char *pattern, struct slice text, bool keeps_segments) {
    struct slice rest = slice_of(pattern);
    struct slice after_star = NO_BYTES;
    struct slice beyond_star = NO_BYTES; /* the text that the latest star has not taken */
    if (!text.len) {
        return !rest.len;
    }
    while (text.len) {
        if (slice_at(rest, 0) == '*') {
            after_star = rest = slice_from(rest, 1);
            beyond_star = text;
            if (!rest.len) {
                return true;
            }
        } else if (!take_element(&rest, &text, keeps_segments)) {
            if (!beyond_star.len) {
                return false;
            }
            rest = after_star;
            text = beyond_star = slice_from(beyond_star, 1);
        }
    }
    while (slice_at(rest, 0) == '*') {
        slice_take(&rest, 1);
    }
    return !rest.len;
}

void allow_pattern_add_literal(struct buffer *pattern, struct slice text) {
    for (size_t i = 0; i < text.len; i++) {
        int byte = slice_at(text, i);
        if (byte < ' ' || byte > '~' || is_one_of(byte, "*[\\\"")) {
            buffer_printf(pattern, "\\x%02x", (unsigned)byte);
        } else {
            buffer_add_byte(pattern, byte);
        }
    }
}

void allow_pattern_add_masked(struct buffer *pattern, size_t count) {
    if (count) {
        buffer_printf(pattern, "[%zu" MASK_END, count);
    }
}
