/* The state of correlations: for each agent, correlation and group, a window of recent events. */
#pragma once

#include "base/table.h"
#include "correlation.h"

/* All zeros after its first four members is an empty one. */
struct windows {
    struct clock *clock;
    struct counters *counters;
    size_t most_bytes;
    sigma_close_handler *closed;
    size_t bytes;
    struct table windows, accounts;
    struct list stalest_accounts;
    struct timer_queue **queues; /* one for each duration, from its first use on */
    size_t queue_count;
};

/* What is kept of an event. */
struct mark {
    int64_t time;
    uint64_t value; /* a hash of what is counted; for an order, the steps that it fits, as bits */
};

struct rule_bits {
    uint64_t words[MOST_RULES / 64 + 1];
};

static inline void rule_bits_add(struct rule_bits *bits, size_t number) {
    bits->words[number / 64] |= (uint64_t)1 << number % 64;
}

/* One event on its way through the rules. */
struct matching {
    struct field_values *fields;
    const struct sigma_listener *listener;
    struct rule_bits *counted; /* the rules that it has matched, and that a correlation counts */
    struct windows *windows;
    bool is_counted;
    size_t marks_read;
    size_t sum; /* with which a correlation has just been completed */
};

/* True if the mark completes the correlation; its window then starts afresh. */
bool windows_add(struct matching *matching, const struct correlation *correlation, uint64_t group,
                 struct mark mark);
/* Windows that are still open are not judged. */
void windows_free(struct windows *windows);

/* Reports the match unless its rule is silent, and notes it for the correlations. */
void matching_add(struct matching *matching, const struct sigma_rule *rule,
                  const struct sigma_match *match);
void correlations_count(const struct correlations *correlations, struct matching *matching);
bool correlations_judge(const struct correlations *correlations,
                        const struct sigma_closed_window *window, struct sigma_match *match);
