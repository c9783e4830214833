/* How grave a finding or an incident is: first by what it says about a leak, then by its level. */
#pragma once

#include "egret/finding.h"

enum incident_verdict {
    VERDICT_NONE,
    VERDICT_SUSPECTED,
    VERDICT_SECRET,
    VERDICT_PROVED,
    VERDICT_COUNT
};
enum { RANK_COUNT = VERDICT_COUNT * LEVEL_COUNT };

static inline const char *verdict_name(enum incident_verdict verdict) {
    static const char *const names[VERDICT_COUNT] = {"none", "suspected", "secret", "proved"};
    return names[verdict];
}

static inline bool verdict_parse(struct slice name, enum incident_verdict *verdict) {
    *verdict = 0;
    while (*verdict < VERDICT_COUNT && !slice_is(name, verdict_name(*verdict))) {
        ++*verdict;
    }
    return *verdict < VERDICT_COUNT;
}

/* Any rule of ATT&CK's "Exfiltration Over Alternative Protocol" suspects a leak, Sigma's too. */
static inline enum incident_verdict verdict_of(const struct finding *finding) {
    if (finding->chain.origin[0] && !finding->chain.is_inferred) {
        return finding->chain.is_sanctioned ? VERDICT_NONE : VERDICT_PROVED;
    }
    if (finding->secret.kind) {
        return VERDICT_SECRET;
    }
    for (const char *const *id = finding->rule->techniques; id && *id; id++) {
        if (slice_starts(slice_of(*id), "T1048")) {
            return VERDICT_SUSPECTED;
        }
    }
    return VERDICT_NONE;
}

static inline unsigned rank_of(const struct finding *finding) {
    return verdict_of(finding) * LEVEL_COUNT + finding->level;
}

/* These two take any number, as a damaged file may hold. */
static inline enum level rank_level(int64_t rank) {
    return (enum level)((uint64_t)rank % LEVEL_COUNT);
}

static inline enum incident_verdict rank_verdict(int64_t rank) {
    return (enum incident_verdict)((uint64_t)rank / LEVEL_COUNT % VERDICT_COUNT);
}
