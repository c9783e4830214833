#include "base/prefilter.h"
#include "unit.h"

static const char *const words[] = {"pass", "PWD", "//", "\n\r", "credential", "k", NULL};

static size_t find_by_definition(struct slice text, size_t at) {
    for (; at < text.len; at++) {
        for (size_t i = 0; words[i]; i++) {
            struct slice start = slice_first(slice_of(words[i]), PREFILTER_DEPTH);
            if (slice_equal_nocase(slice_range(text, at, at + start.len), start)) {
                return at;
            }
        }
    }
    return text.len;
}

TEST(a_prefilter_of_few_words_stops_exactly_where_they_start) {
    struct prefilter filter = prefilter_make(words);
    size_t found = 0;
    for (uint64_t round = 0, seed = 1; round < 3000; round++) {
        size_t len = random_below(&seed, 300);
        uint8_t *bytes = allocate(len);
        struct slice text = slice_make(bytes, len);
        for (size_t at = 0; at < len; at++) {
            bytes[at] = (uint8_t)random_below(&seed, 256);
        }
        for (size_t n = random_below(&seed, 4); len && n > 0; n--) {
            size_t at = random_below(&seed, len);
            struct slice word = slice_of(words[random_below(&seed, COUNT_OF(words) - 1)]);
            memcpy(bytes + at, word.data, size_min(word.len, len - at));
        }
        for (size_t at = 0; at < len; at++, found++) {
            size_t expected = find_by_definition(text, at);
            at = prefilter_find(&filter, text, at);
            assert_int_equal(at, expected);
        }
        free(bytes);
    }
    assert_true(found > 6000);
}
