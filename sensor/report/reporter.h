/* The reporting of one analysis thread: where findings go, and which are folding. */
#pragma once

#include "agent/env.h"
#include "base/counted.h"

struct reporter {
    const struct env *env;
    struct finding_sink sink;
    const struct workload_source *workloads; /* may be NULL */
    /* Holds the descriptions of the rules in use, which a fold may need after a reload. Borrowed.
     */
    struct counted *rule_owner;
    struct table folds;
    struct timer_queue fold_timers;
};

void reporter_init(struct reporter *reporter, const struct env *env, struct finding_sink sink);
/* Reports the repeats that are still folded. */
void reporter_finish(struct reporter *reporter);
