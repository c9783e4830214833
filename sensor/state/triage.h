/* What people say about an incident. */
#pragma once

#include "base/text.h"

/* Stored as numbers. From TRIAGE_CONFIRMED on, an incident is closed. */
enum triage_status {
    TRIAGE_OPEN,
    TRIAGE_INVESTIGATING,
    TRIAGE_CONFIRMED,
    TRIAGE_EXPECTED,
    TRIAGE_FALSE_ALARM,
    TRIAGE_STATUSES
};

/* One change. */
struct triage {
    bool has_status;
    enum triage_status status;
    const char *owner, *note; /* NULL leaves them as they are */
};

/* Takes any number, as a damaged file may hold. */
static inline const char *triage_name(int64_t status) {
    static const char *const names[TRIAGE_STATUSES] = {"open", "investigating", "confirmed",
                                                       "expected", "false-alarm"};
    return names[(uint64_t)status % TRIAGE_STATUSES];
}

static inline bool triage_parse(struct slice name, enum triage_status *status) {
    *status = 0;
    while (*status < TRIAGE_STATUSES && !slice_is(name, triage_name(*status))) {
        ++*status;
    }
    return *status < TRIAGE_STATUSES;
}

#define TRIAGE_CHOICES "status is open, investigating, confirmed, expected or false-alarm"
