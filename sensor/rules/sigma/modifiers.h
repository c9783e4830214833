/* A value under its modifiers. */
#pragma once

#include "tree.h"

enum modifier {
    CONTAINS,
    STARTS_WITH,
    ENDS_WITH,
    ALL,
    CASED,
    NOT_EQUAL,
    REGEX,
    REGEX_I,
    REGEX_M,
    REGEX_S,
    CIDR,
    EXISTS,
    LT,
    LTE,
    GT,
    GTE,
    FIELD_REFERENCE,
    WINDASH,
    BASE64,
    BASE64_OFFSET,
    UTF16,
    UTF16_LE,
    UTF16_BE,
    WIDE,
    MODIFIER_COUNT
};

#define HAS(modifier) (1U << (modifier))
#define PLACEMENTS (HAS(CONTAINS) | HAS(STARTS_WITH) | HAS(ENDS_WITH))
#define COMPARISONS (HAS(LT) | HAS(LTE) | HAS(GT) | HAS(GTE))
#define REGEX_FLAGS (HAS(REGEX_I) | HAS(REGEX_M) | HAS(REGEX_S))
#define BASE64S (HAS(BASE64) | HAS(BASE64_OFFSET))
#define UTF16S (HAS(UTF16) | HAS(UTF16_LE) | HAS(UTF16_BE) | HAS(WIDE))

/* The left side of `field|modifiers: value`, with one of the field's meanings. */
struct operand {
    enum sigma_field field;
    const char *name;
    unsigned modifiers;
};

struct test *field_test(struct compiler *compiler, enum operation operation, struct operand operand,
                        const struct node *value);
/* NULL, with the compiler's error set, if the value does not suit its modifiers. */
struct test *text_test(struct compiler *compiler, struct operand operand, const struct node *value);
