#include "base/utf8.h"
#include "tree.h"

#define NO_MATCH SIZE_MAX

/* A byte that is not part of valid UTF-8 is a character by itself. */
static size_t character_len(struct slice text, size_t at, uint32_t *code) {
    return size_max(utf8_peek(slice_from(text, at), code), 1);
}

static bool is_dash(uint32_t code) {
    return code == '-' || code == '/' || (code >= 0x2013 && code <= 0x2015);
}

/* Where the symbols from `first` to `end`, none of them a run, end if they match at `at`. */
static size_t piece_end(const struct test *test, size_t first, size_t end, struct slice text,
                        size_t at) {
    for (; first < end && at < text.len; first++) {
        int symbol = test->symbols[first];
        uint32_t code;
        if (symbol > ANY_RUN) {
            at += character_len(text, at, &code);
            if (symbol == ANY_DASH && !is_dash(code)) {
                return NO_MATCH;
            }
        } else if (symbol == (test->is_cased ? text.data[at] : to_lower(text.data[at]))) {
            at++;
        } else {
            return NO_MATCH;
        }
    }
    return first == end ? at : NO_MATCH;
}

/* The end of the piece's first fit from `at` on; for the last piece, of one that ends the text. */
static size_t find_piece(const struct test *test, size_t first, size_t end, struct slice text,
                         size_t at) {
    bool is_last = end == test->symbol_count;
    bool by_characters = false;
    uint32_t code;
    for (size_t i = first; i < end; i++) {
        by_characters |= test->symbols[i] > ANY_RUN;
    }
    if (is_last && !by_characters) {
        at = size_max(at, size_less(text.len, end - first));
    }
    for (; at + (end - first) <= text.len;
         at += by_characters ? character_len(text, at, &code) : 1) {
        size_t fit = piece_end(test, first, end, text, at);
        if (is_last ? fit == text.len : fit != NO_MATCH) {
            return fit;
        }
    }
    return NO_MATCH;
}

static bool wildcard_matches(const struct test *test, struct slice text) {
    size_t at = 0;
    for (size_t first = 0, end = 0; first <= test->symbol_count && at != NO_MATCH; first = ++end) {
        while (end < test->symbol_count && test->symbols[end] != ANY_RUN) {
            end++;
        }
        at = (first ? find_piece : piece_end)(test, first, end, text, at);
    }
    return at == text.len;
}

bool value_matches(const struct test *test, struct slice value, struct pattern_matcher *matcher) {
    struct address address;
    uint64_t number;
    switch (test->operation) {
    case OP_WILDCARD:
        return wildcard_matches(test, value);
    case OP_REGEX:
        return pattern_next(matcher, test->regex, value, &(struct pattern_hit){0});
    case OP_CIDR:
        return address_parse(value, &address) && network_contains(&test->network, &address) &&
               address_is_v4(&address) == address_is_v4(&test->network.address);
    case OP_EXISTS:
        return true;
    default:
        if (!slice_to_number(value, 10, &number)) {
            return false;
        }
        double difference = test->operation == OP_LESS ? test->number - (double)number
                                                       : (double)number - test->number;
        return test->or_equal ? difference >= 0 : difference > 0;
    }
}

/* Both texts are from the wire, so the search must not take the product of their lengths. */
static bool contains(struct slice text, struct slice part, bool is_cased) {
    if (!part.len || part.len > text.len) {
        return !part.len;
    }
    uint8_t *room = is_cased ? NULL : allocate(text.len + part.len);
    if (room) {
        text = slice_to_lower(text, room, text.len);
        part = slice_to_lower(part, room + text.len, part.len);
    }
    bool is_found = memmem(text.data, text.len, part.data, part.len) != NULL;
    free(room);
    return is_found;
}

static bool fields_match(const struct test *test, struct slice value, struct slice other) {
    if (!other.data) {
        return false;
    }
    if (test->is_open_before && test->is_open_after) {
        return contains(value, other, test->is_cased);
    }
    value = test->is_open_before ? slice_last(value, other.len) : value;
    value = test->is_open_after ? slice_first(value, other.len) : value;
    return test->is_cased ? slice_equal(value, other) : slice_equal_nocase(value, other);
}

bool test_holds(const struct test *test, struct field_values *fields,
                struct pattern_matcher *matcher) {
    if (test->operation == OP_NOT) {
        return !test_holds(test->children[0], fields, matcher);
    }
    if (test->operation == OP_AND || test->operation == OP_OR) {
        bool decisive = test->operation == OP_OR;
        for (size_t i = 0; i < test->child_count; i++) {
            if (test_holds(test->children[i], fields, matcher) == decisive) {
                return decisive;
            }
        }
        return !decisive;
    }
    struct slice values = field_value(fields, test->field);
    for (bool has_more = values.data != NULL; has_more; has_more = values.len > 0) {
        struct slice value = field_take(test->field, &values);
        if (test->operation == OP_OTHER_FIELD
                ? fields_match(test, value, field_value(fields, test->other_field))
                : value_matches(test, value, matcher)) {
            return true;
        }
    }
    return false;
}
