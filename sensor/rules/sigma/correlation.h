/* Correlation rules: what they count, and how they refer to other rules. */
#pragma once

#include "tree.h"

enum { MOST_RULES = 65535, MOST_STEPS = 32, MOST_KEYS = 8, MOST_COUNTED = 10000 };

#define LARGEST_MEASURE ((size_t)1 << 48)

enum correlation_type {
    EVENT_COUNT,
    VALUE_COUNT,
    VALUE_SUM,
    VALUE_AVERAGE,
    VALUE_PERCENTILE,
    TEMPORAL,
    TEMPORAL_ORDERED,
    TYPE_COUNT
};

/* A field that is grouped by, or whose values are counted. */
struct key {
    const char *name; /* after aliases */
    size_t line;
    enum sigma_field field;
};

/* One entry of `rules`. */
struct step {
    const char *reference;
    size_t line;
    struct sigma_rule *rule;
    struct key keys[MOST_KEYS]; /* those of the group, then those that are counted */
};

struct correlation {
    enum correlation_type type;
    int64_t span;
    const char *timespan; /* as written */
    size_t least, most, unwanted, percentile;
    size_t condition_line;
    bool is_judged_at_end; /* further events could make it false */
    bool generates;
    size_t group_key_count, key_count, step_count;
    struct step steps[MOST_STEPS];
    /* Set by linking: */
    enum { UNLINKED, LINKING, LINKED } state;
    unsigned sources;     /* of all the events that it counts, as bits */
    uint64_t fingerprint; /* the same after a reload, unless it has changed */
};

/* Whether it reckons with a field's numbers. */
static inline bool correlation_measures(const struct correlation *correlation) {
    return correlation->type >= VALUE_SUM && correlation->type <= VALUE_PERCENTILE;
}

bool compile_correlation(struct compiler *compiler, const struct node *document);

/* Those in use, each after all that it refers to. */
struct correlations {
    struct sigma_rule **rules;
    size_t count;
};

/* Finds the rules and fields that each correlation names, and skips it if it cannot. */
struct correlations correlations_link(struct sigma_rule **rules, size_t count, bool has_processes);
