#include "vault.h"

/* Brings the totals up to date after `memory` has changed. */
static void settle(struct vault *vault, struct memory *memory) {
    size_t before = memory->charged;
    size_t cost = memory->charged = memory_cost(memory, TIER_ALLOWED);
    vault->cost += cost - before;
    if (cost && !before) {
        memory->vault = vault;
        list_append(&vault->memories, &memory->in_vault);
        vault->memory_count++;
    } else if (before && !cost) {
        list_remove(&vault->memories, &memory->in_vault);
        vault->memory_count--;
    }
}

static void forget(struct vault *vault, struct memory *memory, enum tier tier) {
    memory_forget_oldest(memory, tier);
    settle(vault, memory);
}

static void expire(struct timer *timer) {
    struct passage *passage = CONTAINER_OF(timer, struct passage, expiry);
    forget(passage->memory->vault, passage->memory, passage->tier);
}

void vault_init(struct vault *vault, struct clock *clock, const struct limits *limits,
                struct counters *counters) {
    *vault = (struct vault){.limits = limits, .counters = counters};
    timer_queue_init(&vault->expiry, clock, (int64_t)limits->proof_seconds * SECOND, expire);
}

/* Evicts from `tier` if that tier and those above it are by themselves more than `share`. */
static bool evict_above(struct vault *vault, struct memory *memory, enum tier tier, size_t share,
                        const struct passage *spared) {
    struct passage *oldest = memory_oldest(memory, tier);
    if (!oldest || oldest == spared || memory_cost(memory, tier) <= share) {
        return false;
    }
    *(tier == TIER_ALLOWED ? &vault->counters->limit_proof_bulk : &vault->counters->limit_proof) +=
        1;
    forget(vault, memory, tier);
    return true;
}

static bool evict_from(struct vault *vault, struct memory *memory, size_t share,
                       const struct passage *spared) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        if (evict_above(vault, memory, tier, share, spared)) {
            return true;
        }
    }
    return false;
}

/* The one that grew pays first; then the others in turn. One that was passed over goes to the back.
 */
static bool evict_anywhere(struct vault *vault, struct memory *grown) {
    size_t share = vault->limits->proof_bytes / vault->memory_count;
    if (evict_from(vault, grown, share, grown->newest)) {
        return true;
    }
    for (size_t turn = vault->memory_count; turn > 0; turn--) {
        struct link *link = vault->memories.first;
        if (evict_from(vault, CONTAINER_OF(link, struct memory, in_vault), share, grown->newest)) {
            return true;
        }
        list_remove(&vault->memories, link);
        list_append(&vault->memories, link);
    }
    return false;
}

static void enforce_caps(struct vault *vault, struct memory *grown) {
    settle(vault, grown);
    while (evict_from(vault, grown, vault->limits->agent_proof_bytes, grown->newest)) {
    }
    while (vault->cost > vault->limits->proof_bytes && evict_anywhere(vault, grown)) {
    }
}

void vault_review(struct vault *vault, struct memory *memory) {
    if (memory->passage_count && memory_cost(memory, TIER_ALLOWED) != memory->charged) {
        enforce_caps(vault, memory);
    }
}

void vault_admit(struct vault *vault, struct passage *passage) {
    timer_start(&passage->expiry, &vault->expiry);
    enforce_caps(vault, passage->memory);
}

void vault_clear(struct vault *vault, struct memory *memory) {
    memory_clear(memory);
    settle(vault, memory);
}
