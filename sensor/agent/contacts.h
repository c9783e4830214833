/* The outside hosts that an agent has dealt with in the last day. */
#pragma once

#include "agent_set.h"

struct contact {
    int64_t first_at;
    size_t tls_bytes; /* that it has sent there */
};

/* `name` is the host's, or else the bytes of its address. A contact lasts until the next is noted.
 */
static inline struct contact *contact_note(struct agent *agent, struct slice name, int64_t since) {
    struct contact *contact = cache_touch(&agent->set->contacts, agent_key(agent, name));
    if (!contact->first_at) {
        contact->first_at = since;
    }
    return contact;
}

static inline const struct contact *contact_find(const struct agent *agent, struct slice name) {
    return cache_find(&agent->set->contacts, agent_key(agent, name));
}

static inline void contact_prefetch(const struct agent *agent, struct slice name) {
    cache_prefetch(&agent->set->contacts, agent_key(agent, name));
}
