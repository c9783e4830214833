/* The memories of one thread's agents: how long they last, and who gives way when they are full.
 *
 * Every agent is owed an equal share of the whole. Only an agent above its share loses anything to
 * another, and within an agent a lower tier always goes before a higher one. The newest read stays
 * whatever the caps say, so they can be passed by that one read. */
#pragma once

#include "egret/counters.h"
#include "egret/limits.h"
#include "memory.h"

struct vault {
    const struct limits *limits;
    struct counters *counters;
    struct timer_queue expiry;
    struct list memories; /* those that hold something, next to give way first */
    size_t memory_count, cost;
};

void vault_init(struct vault *vault, struct clock *clock, const struct limits *limits,
                struct counters *counters);

/* Takes charge of a passage that has just been added to a memory. */
void vault_admit(struct vault *vault, struct passage *passage);
/* After a search, once no match is in use any more: it may make any agent forget. */
void vault_review(struct vault *vault, struct memory *memory);
void vault_clear(struct vault *vault, struct memory *memory);
