#include "tree.h"

static bool symbol_matches(const struct test *test, size_t index, int byte) {
    return test->symbols[index] == ANY_BYTE ||
           test->symbols[index] == (test->is_cased ? byte : to_lower(byte));
}

/* Whether the symbols from `first` to `end`, none of them a run, match at `at`. */
static bool piece_matches(const struct test *test, size_t first, size_t end, struct slice text,
                          size_t at) {
    if (at > text.len || end - first > text.len - at) {
        return false;
    }
    while (first < end && symbol_matches(test, first, text.data[at])) {
        first++;
        at++;
    }
    return first == end;
}

/* Each piece between runs goes at its first fit; only the last is tied to the end. */
static bool wildcard_matches(const struct test *test, struct slice text) {
    size_t at = 0;
    for (size_t first = 0;; first++) {
        size_t end = first;
        while (end < test->symbol_count && test->symbols[end] != ANY_RUN) {
            end++;
        }
        size_t len = end - first;
        if (end == test->symbol_count) {
            return (first ? at + len <= text.len : len == text.len) &&
                   piece_matches(test, first, end, text, text.len - len);
        }
        while (!piece_matches(test, first, end, text, at)) {
            if (first == 0 || ++at + len > text.len) {
                return false;
            }
        }
        at += len;
        first = end;
    }
}

static bool value_matches(const struct test *test, struct slice value,
                          struct pattern_matcher *matcher) {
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
        return value.len > 0;
    default:
        if (!slice_to_number(value, 10, &number)) {
            return false;
        }
        double difference = test->operation == OP_LESS ? test->number - (double)number
                                                       : (double)number - test->number;
        return test->or_equal ? difference >= 0 : difference > 0;
    }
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
    do {
        if (value_matches(test,
                          test->field == FIELD_DNS_ANSWER ? slice_split(&values, '\0')
                                                          : slice_take(&values, values.len),
                          matcher)) {
            return true;
        }
    } while (values.len);
    return false;
}
