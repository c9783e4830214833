#include "read_memory.h"

/* Brings the totals up to date after `reads` has changed. */
static void settle(struct read_memory *memory, struct agent_reads *reads) {
    size_t before = reads->charged;
    size_t cost = reads->charged = reads_cost(reads, TIER_ALLOWED);
    memory->cost += cost - before;
    if (cost && !before) {
        reads->memory = memory;
        list_append(&memory->agents, &reads->in_memory);
        memory->agent_count++;
    } else if (before && !cost) {
        list_remove(&memory->agents, &reads->in_memory);
        memory->agent_count--;
    }
}

static void forget(struct read_memory *memory, struct agent_reads *reads, enum tier_id tier_id) {
    reads_forget_oldest(reads, tier_id);
    settle(memory, reads);
}

static void expire(struct timer *timer) {
    struct read_chunk *chunk = CONTAINER_OF(timer, struct read_chunk, expiry);
    forget(chunk->reads->memory, chunk->reads, chunk->tier_id);
}

void read_memory_init(struct read_memory *memory, struct clock *clock, const struct limits *limits,
                      struct counters *counters) {
    *memory = (struct read_memory){.limits = limits, .counters = counters};
    timer_queue_init(&memory->expiry, clock, (int64_t)limits->proof_seconds * SECOND, expire);
}

/* Evicts from `tier_id` if that tier and those above it are by themselves more than `share`. */
static bool evict_above(struct read_memory *memory, struct agent_reads *reads, enum tier_id tier_id,
                        size_t share, const struct read_chunk *spared) {
    struct read_chunk *oldest = reads_oldest(reads, tier_id);
    if (!oldest || oldest == spared || reads_cost(reads, tier_id) <= share) {
        return false;
    }
    *(tier_id == TIER_ALLOWED ? &memory->counters->limit_proof_bulk
                              : &memory->counters->limit_proof) += 1;
    forget(memory, reads, tier_id);
    return true;
}

static bool evict_from(struct read_memory *memory, struct agent_reads *reads, size_t share,
                       const struct read_chunk *spared) {
    for (enum tier_id tier_id = 0; tier_id < TIER_COUNT; tier_id++) {
        if (evict_above(memory, reads, tier_id, share, spared)) {
            return true;
        }
    }
    return false;
}

/* The one that grew pays first; then the others in turn. One that was passed over goes to the back.
 */
static bool evict_anywhere(struct read_memory *memory, struct agent_reads *grown) {
    size_t share = memory->limits->proof_bytes / memory->agent_count;
    if (evict_from(memory, grown, share, grown->newest)) {
        return true;
    }
    for (size_t turn = memory->agent_count; turn > 0; turn--) {
        struct link *link = memory->agents.first;
        if (evict_from(memory, CONTAINER_OF(link, struct agent_reads, in_memory), share,
                       grown->newest)) {
            return true;
        }
        list_remove(&memory->agents, link);
        list_append(&memory->agents, link);
    }
    return false;
}

static void enforce_caps(struct read_memory *memory, struct agent_reads *grown) {
    settle(memory, grown);
    while (evict_from(memory, grown, memory->limits->agent_proof_bytes, grown->newest)) {
    }
    while (memory->cost > memory->limits->proof_bytes && evict_anywhere(memory, grown)) {
    }
}

void read_memory_review(struct read_memory *memory, struct agent_reads *reads) {
    if (reads->chunk_count && reads_cost(reads, TIER_ALLOWED) != reads->charged) {
        enforce_caps(memory, reads);
    }
}

void read_memory_admit(struct read_memory *memory, struct read_chunk *chunk) {
    timer_start(&chunk->expiry, &memory->expiry);
    if (chunk->credential.is_set) {
        memory->counters->limit_clues += !reads_add_clue(chunk->reads, chunk);
    }
    enforce_caps(memory, chunk->reads);
}

void read_memory_clear(struct read_memory *memory, struct agent_reads *reads) {
    reads_clear(reads);
    settle(memory, reads);
}
