/* How grave a finding is. */
#pragma once

#include "base/bytes.h"

enum level { LEVEL_LOW, LEVEL_MEDIUM, LEVEL_HIGH, LEVEL_CRITICAL, LEVEL_COUNT };

static inline const char *level_name(enum level level) {
    static const char *const names[LEVEL_COUNT] = {"low", "medium", "high", "critical"};
    return names[level];
}

static inline bool level_parse(struct slice name, enum level *level) {
    for (enum level each = 0; each < LEVEL_COUNT; each++) {
        if (slice_is(name, level_name(each))) {
            *level = each;
            return true;
        }
    }
    return false;
}
