#include "vault.h"

#include "harvest.h"

/* From one deposit, so that a page of made-up passwords cannot flood the tier that they go to. */
enum { MOST_CREDENTIALS = 64 };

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

static void store(struct vault *vault, struct memory *memory, const struct deposit *deposit) {
    struct buffer marks = {0};
    harvest_links(memory, deposit->text, &marks);
    struct passage *passage =
        memory_add(memory, deposit->tier, deposit->text, buffer_slice(&marks));
    buffer_free(&marks);
    passage->origin = origin_retain(deposit->origin);
    passage->body_offset = deposit->body_offset;
    timer_start(&passage->expiry, &vault->expiry);
    enforce_caps(vault, memory);
}

/* A short value is kept by itself, since only the whole of it proves anything. A long one in a
 * bulk read is kept again, with its name, so that it outlives the read. */
static void store_credentials(struct vault *vault, struct memory *memory,
                              const struct deposit *from) {
    struct credential credential = {0};
    for (size_t n = 0; n < MOST_CREDENTIALS && harvest_next_credential(from->text, &credential);
         n++) {
        struct span span = credential.value;
        if (span.end - span.start >= WINDOW) {
            if (from->tier >= TIER_SMALL) {
                continue;
            }
            span.start = credential.name.start;
        }
        enum tier tier = from->tier > TIER_SMALL ? from->tier : TIER_SMALL;
        store(vault, memory,
              &(struct deposit){span_of(from->text, span), tier, from->origin,
                                from->body_offset + span.start});
    }
}

void vault_deposit(struct vault *vault, struct memory *memory, const struct deposit *deposit) {
    vault->counters->remembered_bytes += deposit->text.len;
    store_credentials(vault, memory, deposit);
    store(vault, memory, deposit);
}

void vault_clear(struct vault *vault, struct memory *memory) {
    memory_clear(memory);
    settle(vault, memory);
}
