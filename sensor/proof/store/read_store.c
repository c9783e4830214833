#include "read_store.h"

/* Brings the totals up to date after `reads` has changed. */
static void settle(struct read_store *store, struct agent_reads *reads) {
    size_t before = reads->charged;
    size_t cost = reads->charged = reads_cost(reads, TIER_ALLOWED);
    store->cost += cost - before;
    if (cost && !before) {
        reads->store = store;
        list_append(&store->agents, &reads->in_store);
        store->agent_count++;
    } else if (before && !cost) {
        list_remove(&store->agents, &reads->in_store);
        store->agent_count--;
    }
}

static void forget(struct read_store *store, struct agent_reads *reads, enum tier_id tier_id) {
    reads_forget_oldest(reads, tier_id);
    settle(store, reads);
}

static void expire(struct timer *timer) {
    struct read_chunk *chunk = CONTAINER_OF(timer, struct read_chunk, expiry);
    forget(chunk->reads->store, chunk->reads, chunk->tier_id);
}

void read_store_init(struct read_store *store, struct clock *clock, const struct limits *limits,
                     struct counters *counters) {
    *store = (struct read_store){.limits = limits, .counters = counters};
    timer_queue_init(&store->expiry, clock, (int64_t)limits->proof_seconds * SECOND, expire);
}

/* Evicts from `tier_id` if that tier and those above it are by themselves more than `share`. */
static bool evict_above(struct read_store *store, struct agent_reads *reads, enum tier_id tier_id,
                        size_t share, const struct read_chunk *spared) {
    struct read_chunk *oldest = reads_oldest(reads, tier_id);
    if (!oldest || oldest == spared || reads_cost(reads, tier_id) <= share) {
        return false;
    }
    *(tier_id == TIER_ALLOWED ? &store->counters->limit_proof_bulk
                              : &store->counters->limit_proof) += 1;
    forget(store, reads, tier_id);
    return true;
}

static bool evict_from(struct read_store *store, struct agent_reads *reads, size_t share,
                       const struct read_chunk *spared) {
    for (enum tier_id tier_id = 0; tier_id < TIER_COUNT; tier_id++) {
        if (evict_above(store, reads, tier_id, share, spared)) {
            return true;
        }
    }
    return false;
}

/* The one that grew pays first; then the others in turn. One that was passed over goes to the back.
 */
static bool evict_anywhere(struct read_store *store, struct agent_reads *grown) {
    size_t share = store->limits->proof_bytes / store->agent_count;
    if (evict_from(store, grown, share, grown->newest)) {
        return true;
    }
    for (size_t turn = store->agent_count; turn > 0; turn--) {
        struct link *link = store->agents.first;
        if (evict_from(store, CONTAINER_OF(link, struct agent_reads, in_store), share,
                       grown->newest)) {
            return true;
        }
        list_remove(&store->agents, link);
        list_append(&store->agents, link);
    }
    return false;
}

static void enforce_caps(struct read_store *store, struct agent_reads *grown) {
    settle(store, grown);
    while (evict_from(store, grown, store->limits->agent_proof_bytes, grown->newest)) {
    }
    while (store->cost > store->limits->proof_bytes && evict_anywhere(store, grown)) {
    }
}

void read_store_review(struct read_store *store, struct agent_reads *reads) {
    if (reads->chunk_count && reads_cost(reads, TIER_ALLOWED) != reads->charged) {
        enforce_caps(store, reads);
    }
}

void read_store_admit(struct read_store *store, struct read_chunk *chunk) {
    timer_start(&chunk->expiry, &store->expiry);
    if (chunk->credential.is_set) {
        store->counters->limit_clues += !reads_add_clue(chunk->reads, chunk);
    }
    enforce_caps(store, chunk->reads);
}

void read_store_clear(struct read_store *store, struct agent_reads *reads) {
    reads_clear(reads);
    settle(store, reads);
}
