#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE cmocka_unit_test

/* Defines a file's entry point, which main.c lists. */
#define SUITE(name, ...)                                              \
    int name(void) {                                                  \
        const struct CMUnitTest tests[] = {__VA_ARGS__};              \
        return cmocka_run_group_tests_name(#name, tests, NULL, NULL); \
    }

/* Seeded, so that a failure repeats. */
static inline size_t random_below(uint64_t *seed, size_t bound) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (*seed >> 33) % bound;
}

static inline void assert_slice(struct slice actual, const char *expected) {
    char text[1024];
    slice_to_string(actual, text, sizeof text);
    assert_string_equal(text, expected);
}
