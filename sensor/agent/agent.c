#include "agent.h"

#include "agent_set.h"
#include "egret/dns.h"

uint64_t name_key(struct slice name, uint64_t seed) {
    uint8_t lower[DNS_MAX_NAME];
    return hash_bytes(slice_to_lower(name_without_root(name), lower, sizeof lower), seed);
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
    struct agent_state *next;
    const void *owner;
    size_t size;
    max_align_t bytes[];
};

void *agent_state(struct agent *agent, const void *owner, size_t size) {
    struct agent_state **place = &agent->states;
    while (*place && (*place)->owner != owner) {
        place = &(*place)->next;
    }
    if (!*place || (*place)->size != size) {
        struct agent_state *fresh = allocate(sizeof *fresh + size);
        *fresh = (struct agent_state){*place ? (*place)->next : NULL, owner, size};
        free(*place);
        *place = fresh;
    }
    return (*place)->bytes;
}

void agent_free_states(struct agent *agent) {
    while (agent->states) {
        struct agent_state *state = agent->states;
        agent->states = state->next;
        free(state);
    }
}
