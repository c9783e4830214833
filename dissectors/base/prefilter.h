/* Finds the places where any of a few short words may start, in one pass over a text.
 *
 * Each word has a bit. For each of a place's first four bytes, two tables give the words that allow
 * its low and its high half, so a vector shuffle tests many places at once (Langdale's "Teddy").
 * Words beyond the eighth share bits, so the caller has to check each place. */
#pragma once

#include "base/bytes.h"

enum { PREFILTER_DEPTH = 4 };

struct prefilter {
    uint8_t low[PREFILTER_DEPTH][16], high[PREFILTER_DEPTH][16];
};

/* `words` ends with NULL. Letters match in either case. */
struct prefilter prefilter_make(const char *const *words);

/* Defines a prefilter that is ready before main(). */
#define PREFILTER(name, ...)                                               \
    static struct prefilter name;                                          \
    __attribute__((constructor)) static void make_##name(void) {           \
        (name) = prefilter_make((const char *const[]){__VA_ARGS__, NULL}); \
    }

/* The first such place from `at` on, or the text's length. */
size_t prefilter_find(const struct prefilter *filter, struct slice text, size_t at);
