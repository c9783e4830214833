/* Finding runs of a class of bytes, 64 at a step. */
#pragma once

#include "base/bytes.h"

/* Bit `high` of rows[half][low] stands for the byte half * 128 + high * 16 + low, as a vector
 * shuffle wants it. */
struct byteset {
    uint8_t rows[2][16];
};

/* BYTESET(IS) is the set for which the macro IS(c) holds, worked out by the compiler. */
#define BYTESET_BIT(is, c) ((is(c) ? 1 : 0) << ((c) / 16 % 8))
#define BYTESET_ROW(is, low)                                                                   \
    (BYTESET_BIT(is, low) | BYTESET_BIT(is, 16 + (low)) | BYTESET_BIT(is, 32 + (low)) |        \
     BYTESET_BIT(is, 48 + (low)) | BYTESET_BIT(is, 64 + (low)) | BYTESET_BIT(is, 80 + (low)) | \
     BYTESET_BIT(is, 96 + (low)) | BYTESET_BIT(is, 112 + (low)))
#define BYTESET_ROWS(is, low)                                                     \
    BYTESET_ROW(is, low), BYTESET_ROW(is, (low) + 1), BYTESET_ROW(is, (low) + 2), \
        BYTESET_ROW(is, (low) + 3)
#define BYTESET_HALF(is, first)                                                                \
    {                                                                                          \
        BYTESET_ROWS(is, first), BYTESET_ROWS(is, (first) + 4), BYTESET_ROWS(is, (first) + 8), \
            BYTESET_ROWS(is, (first) + 12)                                                     \
    }
#define BYTESET(is)                                    \
    {                                                  \
        { BYTESET_HALF(is, 0), BYTESET_HALF(is, 128) } \
    }

#define IN_RANGE(c, first, last) ((c) >= (first) && (c) <= (last))
#define IS_ALNUM(c) (IN_RANGE(c, '0', '9') || IN_RANGE(c, 'A', 'Z') || IN_RANGE(c, 'a', 'z'))
#define IS_LINE_END(c) ((c) == '\r' || (c) == '\n')

struct span {
    size_t start, end;
};

static inline struct slice span_of(struct slice text, struct span span) {
    return slice_range(text, span.start, span.end);
}

static inline bool byteset_has(const struct byteset *set, int c) {
    return c >= 0 && set->rows[c / 128][c % 16] >> c / 16 % 8 & 1;
}

static inline void byteset_join(struct byteset *set, const struct byteset *more) {
    for (size_t half = 0; half < 2; half++) {
        for (size_t low = 0; low < 16; low++) {
            set->rows[half][low] |= more->rows[half][low];
        }
    }
}

/* Makes members of all the bytes in `text`. */
void byteset_add_all(struct byteset *set, struct slice text);

/* Printable ASCII and white space. */
extern const struct byteset text_bytes;

/* Moves `run` to the next whole run of at least `least` members (64 at most) after its end. Start
 * with {0, 0}. */
bool byteset_next_run(const struct byteset *set, struct slice text, size_t least, struct span *run);

static inline bool byteset_has_all(const struct byteset *set, struct slice text) {
    struct span run = {0};
    return byteset_next_run(set, text, 1, &run) && run.end - run.start == text.len;
}
