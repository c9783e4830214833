#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/cpu.h"

void add_test(const char *name, CMUnitTestFunction run);

/* Defines a test, which adds itself to those that main() runs. */
#define TEST(name)                                              \
    static void name(void **unused);                            \
    __attribute__((constructor)) static void add_##name(void) { \
        add_test(#name, name);                                  \
    }                                                           \
    static void name(__attribute__((unused)) void **unused)

/* Runs a statement with no vector instructions. */
#define PORTABLY(statement)                \
    do {                                   \
        enum vectors chosen = cpu_vectors; \
        cpu_vectors = VECTORS_PORTABLE;    \
        statement;                         \
        cpu_vectors = chosen;              \
    } while (0)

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
