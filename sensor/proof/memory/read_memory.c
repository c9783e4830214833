#include "read_memory.h"

/* An index that had to be made again stays so long, which bounds the work of making it. */
#define INDEX_REST (60 * SECOND)

static bool can_drop_index(const struct agent_reads *reads) {
    for (unsigned tiers = reads->used_tiers; tiers; tiers &= tiers - 1) {
        if (tier_can_drop_index(&reads->tiers[__builtin_ctz(tiers)])) {
            return true;
        }
    }
    return false;
}

/* Brings the totals up to date after `reads` has changed. */
static void settle(struct read_memory *memory, struct agent_reads *reads) {
    size_t before = reads->charged;
    size_t cost = reads->charged = reads_cost(reads, TIER_ALLOWED);
    memory->cost += cost - before;
    if (memory->clock->now < reads->keeps_index_until || !can_drop_index(reads)) {
        list_remove(&memory->indexed, &reads->in_indexed);
    } else if (!list_holds(&memory->indexed, &reads->in_indexed)) {
        list_append(&memory->indexed, &reads->in_indexed);
    }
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
    *memory = (struct read_memory){.limits = limits, .counters = counters, .clock = clock};
    timer_queue_init(&memory->expiry, clock, (int64_t)limits->proof_seconds * SECOND, expire);
    timer_queue_init(&memory->credential_expiry, clock,
                     (int64_t)size_max(limits->credential_seconds, limits->proof_seconds) * SECOND,
                     expire);
}

struct eviction {
    size_t share;
    const struct read_chunk *spared;
    enum loss_kind kind;
};

static bool evict(struct read_memory *memory, struct agent_reads *reads, enum tier_id tier_id,
                  const struct eviction *eviction) {
    struct read_chunk *oldest = reads_oldest(reads, tier_id);
    if (!oldest || oldest == eviction->spared) {
        return false;
    }
    *(tier_id == TIER_ALLOWED ? &memory->counters->limit_proof_bulk
                              : &memory->counters->limit_proof) += 1;
    if (memory->losses) {
        losses_note(memory->losses, &reads->owner, eviction->kind);
    }
    forget(memory, reads, tier_id);
    return true;
}

/* An agent that polls for credentials gathers a day's worth, which must not push out all else. */
static bool is_piled_up(const struct read_memory *memory, const struct agent_reads *reads,
                        enum tier_id tier_id, size_t share) {
    const struct read_chunk *oldest = reads_oldest(reads, tier_id);
    return oldest && CREDENTIAL_TIERS >> tier_id & 1 &&
           oldest->expiry.deadline - memory->credential_expiry.duration + memory->expiry.duration <
               memory->clock->now &&
           reads_cost(reads, tier_id) - reads_cost(reads, tier_id + 1) > share / 4;
}

/* A tier gives way if it and those above it are by themselves more than the share. */
static bool evict_from(struct read_memory *memory, struct agent_reads *reads,
                       const struct eviction *eviction) {
    if (reads->charged <= eviction->share) {
        return false;
    }
    for (enum tier_id tier_id = 0; tier_id < TIER_COUNT; tier_id++) {
        if (is_piled_up(memory, reads, tier_id, eviction->share) &&
            evict(memory, reads, tier_id, eviction)) {
            return true;
        }
    }
    for (enum tier_id tier_id = 0; tier_id < TIER_COUNT; tier_id++) {
        if (reads_cost(reads, tier_id) > eviction->share &&
            evict(memory, reads, tier_id, eviction)) {
            return true;
        }
    }
    return false;
}

/* The one that grew pays first; then the others in turn. One that was passed over goes to the back.
 */
static bool evict_anywhere(struct read_memory *memory, struct agent_reads *grown) {
    struct eviction eviction = {memory->limits->proof_bytes / memory->agent_count, grown->newest,
                                LOSS_PROOF};
    if (evict_from(memory, grown, &eviction)) {
        return true;
    }
    for (size_t turn = memory->agent_count; turn > 0; turn--) {
        struct link *link = memory->agents.first;
        if (evict_from(memory, CONTAINER_OF(link, struct agent_reads, in_memory), &eviction)) {
            return true;
        }
        list_remove(&memory->agents, link);
        list_append(&memory->agents, link);
    }
    return false;
}

/* An index is larger than its text, and can be made again. */
static bool drop_an_index(struct read_memory *memory) {
    if (!memory->indexed.first) {
        return false;
    }
    struct agent_reads *reads = CONTAINER_OF(memory->indexed.first, struct agent_reads, in_indexed);
    for (enum tier_id tier_id = 0; tier_id < TIER_COUNT; tier_id++) {
        if (tier_can_drop_index(&reads->tiers[tier_id])) {
            tier_drop_index(&reads->tiers[tier_id]);
        }
    }
    reads->keeps_index_until = memory->clock->now + INDEX_REST;
    settle(memory, reads);
    return true;
}

static void enforce_caps(struct read_memory *memory, struct agent_reads *grown) {
    settle(memory, grown);
    struct eviction own = {memory->limits->agent_proof_bytes, grown->newest, LOSS_AGENT_PROOF};
    while (evict_from(memory, grown, &own)) {
    }
    while (read_memory_used(memory) > memory->limits->proof_bytes &&
           (drop_an_index(memory) || evict_anywhere(memory, grown))) {
    }
}

void read_memory_review(struct read_memory *memory, struct agent_reads *reads) {
    if (reads->chunk_count && reads_cost(reads, TIER_ALLOWED) != reads->charged) {
        enforce_caps(memory, reads);
    }
}

void read_memory_admit(struct read_memory *memory, struct read_chunk *chunk) {
    timer_start(&chunk->expiry, CREDENTIAL_TIERS >> chunk->tier_id & 1 ? &memory->credential_expiry
                                                                       : &memory->expiry);
    shared_text_offer(&memory->shared, chunk);
    if (chunk->credential.is_set) {
        memory->counters->limit_clues += !reads_add_clue(chunk->reads, chunk);
    }
    enforce_caps(memory, chunk->reads);
}

void read_memory_clear(struct read_memory *memory, struct agent_reads *reads) {
    reads_clear(reads);
    settle(memory, reads);
}
