#include "sought_tiers.h"
#include "base/shortcuts.h"

enum { RECEIVERS_KEPT = 4 };

/* How far each tier is known to need no search, for one receiver. */
struct reported_reads {
    uint64_t receiver;
    int64_t until;
    size_t chunks[TIER_COUNT]; /* counted from the first that the tier ever had */
};

/* Covers all that decides whether the receiver is sanctioned. */
static uint64_t key_of(const struct agent *agent, const struct receiver *receiver) {
    uint64_t standing = (uint64_t)receiver->is_allowed << 2 |
                        (uint64_t)receiver->is_model_api << 1 | receiver->account.is_first;
    return hash_words(agent_key(agent, receiver->name), (uint64_t)receiver->account.own_since,
                      standing);
}

static struct reported_reads *reported_to(struct agent *agent, const struct receiver *receiver) {
    static const char owner;
    struct reported_reads *all = agent_state(agent, &owner, RECEIVERS_KEPT * sizeof *all);
    uint64_t key = key_of(agent, receiver);
    size_t at = 0;
    while (at + 1 < RECEIVERS_KEPT && all[at].receiver != key) {
        at++;
    }
    struct reported_reads found = all[at];
    if (found.receiver != key || found.until <= agent->env->clock->now) {
        found = (struct reported_reads){key, NEVER};
    }
    memmove(all + 1, all, at * sizeof *all);
    all[0] = found;
    return all;
}

static bool is_all_reported(struct agent *agent, const struct receiver *receiver,
                            struct reported_reads *reported, enum tier_id tier_id) {
    const struct read_tier *tier = &agent->reads.tiers[tier_id];
    size_t first = agent->reads.forgotten[tier_id];
    size_t *next = &reported->chunks[tier_id];
    for (*next = size_max(*next, first); *next - first < tier->count; ++*next) {
        const struct origin *origin = tier_slot(tier, *next - first)->chunk->origin;
        int64_t until = receiver_is_sanctioned(receiver, origin)
                            ? sharing_recorded_until(agent, receiver, origin)
                            : 0;
        work_charge(&agent->allowance, PRICE_CALL);
        if (!until) {
            return false;
        }
        reported->until = until < reported->until ? until : reported->until;
    }
    return true;
}

unsigned sought_tiers(struct agent *agent, const struct receiver *receiver) {
    static const enum tier_id of_content[] = {TIER_ALLOWED, TIER_LARGE, TIER_SMALL};
    unsigned tiers = agent->reads.used_tiers;
    if (!tiers || !receiver || (!receiver->is_allowed && !receiver->is_model_api) ||
        !takes_shortcut(SHORTCUT_TIERS)) {
        return tiers;
    }
    struct reported_reads *reported = reported_to(agent, receiver);
    for (size_t i = 0; i < COUNT_OF(of_content); i++) {
        if (is_all_reported(agent, receiver, reported, of_content[i])) {
            tiers &= ~(1U << of_content[i]);
        }
    }
    return tiers;
}
