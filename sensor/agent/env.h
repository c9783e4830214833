/* What all the analysis of one thread may look at. It owns none of it. */
#pragma once

#include "base/counters.h"
#include "base/limits.h"
#include "base/timer.h"
#include "policy/policy.h"

/* The window of folding, scans, triggers and inferences. */
#define RECENT (60 * SECOND)

/* What the rules ask the search of outbound messages to look for. */
struct search_options {
    size_t hex_min_digits;
};

struct env {
    const struct limits *limits;
    struct counters *counters;
    struct clock *clock;
    uint64_t seed;
    const struct policy *policy; /* this and the next change at a reload */
    struct search_options options;
    const struct familiar_source *familiar; /* NULL if nothing outlasts this run */
    struct losses *losses;
    bool lists_documents; /* someone wants to know each document that is shared */
    int64_t clock_lag;    /* behind the packets' own time, when the latest connection opened */
};
