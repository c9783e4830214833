/* The outside hosts that an agent has dealt with in the last day, also in an earlier run. */
#pragma once

#include "agent/receiver.h"
#include "agents.h"

struct contact {
    int64_t first_at;
    int64_t kept_at;  /* when it was last handed on for the next run */
    size_t tls_bytes; /* that it has sent there */
};

/* `name` is the host's, or else the bytes of its address. A contact lasts until the next is noted.
 */
struct contact *contact_note(struct agent *agent, struct slice name, int64_t since);
/* When the agent first went there; NEVER if it has not. */
int64_t contact_since(const struct agent *agent, struct slice name);

static inline void contact_prefetch(const struct agent *agent, struct slice name) {
    cache_prefetch(agents_notes(agent->agents, NOTES_CONTACTS), agent_key(agent, name));
}
