#include "agent.h"

#include "egret/dns.h"

uint64_t name_key(struct slice name, uint64_t seed) {
    uint8_t lower[DNS_MAX_NAME];
    name = slice_first(name_without_root(name), sizeof lower);
    /* Hashing a copy has to wait until that is written, and most names need none. */
    return hash_bytes(slice_has_upper(name) ? slice_to_lower(name, lower, sizeof lower) : name,
                      seed);
}

uint64_t agent_key(const struct agent *agent, struct slice name) {
    return name_key(name, agent->node.hash);
}

static int64_t worth_until(const struct flagged_read *read) {
    return read->origin ? read->at + (read->has_credentials ? RECENT : 0) : INT64_MIN;
}

/* Other reads cannot push out one that held credentials while it still counts. */
void agent_note_flagged_read(struct agent *agent, const struct flagged_read *read) {
    struct flagged_read *slot = &agent->flagged[0];
    for (size_t i = 0; i < RECENT_READS && slot->origin != read->origin; i++) {
        struct flagged_read *other = &agent->flagged[i];
        slot =
            other->origin == read->origin || worth_until(other) < worth_until(slot) ? other : slot;
    }
    origin_retain(read->origin);
    origin_release(slot->origin);
    *slot = *read;
}

struct agent_state {
    const void *owner;
    size_t size;
    void *bytes;
};

void *agent_state(struct agent *agent, const void *owner, size_t size) {
    size_t at = 0;
    while (at < agent->state_count && agent->states[at].owner != owner) {
        at++;
    }
    struct agent_state *state =
        at < agent->state_count ? &agent->states[at] : ARRAY_ADD(agent->states, agent->state_count);
    if (!state->bytes || state->size != size) {
        free(state->bytes);
        state->owner = owner;
        state->size = size;
        state->bytes = allocate(size);
    }
    return state->bytes;
}

void agent_free_states(struct agent *agent) {
    while (agent->state_count) {
        free(agent->states[--agent->state_count].bytes);
    }
    free(agent->states);
    agent->states = NULL;
}
