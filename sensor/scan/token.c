#include "token.h"

static bool is_consonant(int c) {
    const uint32_t vowels = 1 << 0 | 1 << 4 | 1 << 8 | 1 << 14 | 1 << 20 | 1 << 24;
    return (is_lower(c) || is_upper(c)) && !(vowels >> (to_lower(c) - 'a') & 1);
}

/* Counts what words seldom do: a capital after a small letter, a change between letters and digits,
 * a third consonant in a row. Random text does so at every second or third character. */
bool token_looks_random(struct slice text) {
    size_t oddities = 0;
    size_t consonants = 0;
    size_t counted = 0;
    int last = 0;
    for (size_t i = 0; i < size_min(text.len, 256); i++) {
        int c = text.data[i];
        consonants = is_consonant(c) ? consonants + 1 : 0;
        if (is_alnum(c)) {
            oddities += (is_upper(c) && is_lower(last)) || consonants >= 3 ||
                        (is_alnum(last) && is_digit(c) != is_digit(last));
            counted++;
        }
        last = c;
    }
    return counted && oddities * 10 >= counted * 3;
}

unsigned token_classes(struct slice text) {
    unsigned seen = 0;
    for (size_t i = 0; i < text.len; i++) {
        int c = text.data[i];
        seen |= is_lower(c) ? 1 : is_upper(c) ? 2 : is_digit(c) ? 4 : 8;
    }
    return (unsigned)__builtin_popcount(seen);
}
