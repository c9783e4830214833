#include "contacts.h"

#include "familiar.h"

/* After a restart, a contact may be forgotten so much earlier than it would have been. */
#define KEEP_INTERVAL (600 * SECOND)

static int64_t since_earlier_run(const struct agent *agent, struct slice name) {
    const struct familiar_source *source = agent->set->familiar;
    return source ? source->find_contact(source->context, familiar_key(agent, name),
                                         agent->set->clock->now)
                  : 0;
}

struct contact *contact_note(struct agent *agent, struct slice name, int64_t since) {
    const struct familiar_source *source = agent->set->familiar;
    int64_t now = agent->set->clock->now;
    struct contact *contact = cache_touch(&agent->set->contacts, agent_key(agent, name));
    if (!contact->first_at) {
        int64_t earlier = since_earlier_run(agent, name);
        contact->first_at = earlier ? earlier : since;
    }
    if (source && now - contact->kept_at >= KEEP_INTERVAL) {
        contact->kept_at = now;
        source->keep_contact(source->context, familiar_key(agent, name), contact->first_at, now);
    }
    return contact;
}

int64_t contact_since(const struct agent *agent, struct slice name) {
    const struct contact *contact = cache_find(&agent->set->contacts, agent_key(agent, name));
    int64_t since = contact ? contact->first_at : since_earlier_run(agent, name);
    return since ? since : NEVER;
}
