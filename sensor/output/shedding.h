/* The rule for every queue of findings: each level may fill only so much of it, so the low levels
 * are shed first and there is room left for the grave ones. */
#pragma once

#include "egret/finding.h"

static inline bool level_fits(enum level level, size_t used, size_t size, size_t cap) {
    static const size_t tenths[LEVEL_COUNT] = {5, 7, 9, 10};
    return used + size <= cap / 10 * tenths[level];
}
