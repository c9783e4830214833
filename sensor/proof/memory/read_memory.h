/* The reads of one thread's agents: how long they last, and who gives way when they are full.
 *
 * Every agent is owed an equal share of the whole. Only an agent above its share loses anything to
 * another, and within an agent a lower tier always goes before a higher one. The newest read stays
 * whatever the caps say, so they can be passed by that one read. */
#pragma once

#include "agent_reads.h"
#include "base/counters.h"
#include "base/limits.h"
#include "proof/losses.h"
#include "shared_text.h"

struct read_memory {
    const struct limits *limits;
    struct counters *counters;
    const struct clock *clock;
    struct losses *losses; /* optional */
    struct timer_queue expiry, credential_expiry;
    struct shared_texts shared;
    struct list indexed; /* agents with an index that they could do without, the oldest first */
    struct list agents;  /* those that hold something, next to give way first */
    size_t agent_count, cost;
};

static inline size_t read_memory_used(const struct read_memory *memory) {
    return memory->cost - memory->shared.saved;
}

void read_memory_init(struct read_memory *memory, struct clock *clock, const struct limits *limits,
                      struct counters *counters);

/* Takes charge of a chunk that has just been added to an agent's reads. */
void read_memory_admit(struct read_memory *memory, struct read_chunk *chunk);
/* After a search, once no match is in use any more: it may make any agent forget. */
void read_memory_review(struct read_memory *memory, struct agent_reads *reads);
void read_memory_clear(struct read_memory *memory, struct agent_reads *reads);
