#include "contacts.h"

#include "familiar.h"

/* After a restart, a contact may be forgotten so much earlier than it would have been. */
#define KEEP_INTERVAL (600 * SECOND)

struct contact *contact_note(struct agent *agent, struct slice name, int64_t since) {
    int64_t now = agent->env->clock->now;
    struct contact *contact =
        cache_touch(agents_notes(agent->agents, NOTES_CONTACTS), agent_key(agent, name));
    if (!contact->first_at) {
        int64_t earlier = familiar_find_contact(agent, name);
        contact->first_at = earlier ? earlier : since;
    }
    if (!contact->kept_at || now - contact->kept_at >= KEEP_INTERVAL) {
        contact->kept_at = now;
        familiar_keep_contact(agent, name, contact->first_at);
    }
    return contact;
}

int64_t contact_since(const struct agent *agent, struct slice name) {
    const struct contact *contact =
        cache_find(agents_notes(agent->agents, NOTES_CONTACTS), agent_key(agent, name));
    int64_t since = contact ? contact->first_at : familiar_find_contact(agent, name);
    return since ? since : NEVER;
}
