#include "dns_answers.h"

#include "policy/cloud.h"
#include "policy/site.h"

static union resolution *touch(struct agents *agents, uint64_t key) {
    return cache_touch(agents_notes(agents, NOTES_RESOLUTIONS), key);
}

static const union resolution *find(struct agents *agents, uint64_t key) {
    return cache_find(agents_notes(agents, NOTES_RESOLUTIONS), key);
}

static uint64_t host_key(const struct agents *agents, const struct host *host) {
    return hash_bytes(slice_of(host->name), agents_env(agents)->seed);
}

static uint64_t answer_key(const struct agent *agent, struct slice name,
                           const struct address *address) {
    return HASH_OBJECT(*address, ~agent_key(agent, host_site(name)));
}

/* Whoever asked: a proxy resolves the names that agents ask of it. */
static void note_name(struct agents *agents, struct slice name, const struct address *inside) {
    struct host host;
    host_parse(name, &host);
    touch(agents, host_key(agents, &host))->inside_address = *inside;
}

static void note_inside(struct agent *agent, struct slice name, const struct address *address) {
    union resolution *resolution = touch(agent->agents, agent_key(agent, name));
    if (resolution->outside_at) {
        resolution->inside_at = agent->env->clock->now;
        union resolution rebound = *resolution;
        *touch(agent->agents, agent_key(agent, slice_make(address, sizeof *address))) = rebound;
    }
}

static void note_outside(struct agent *agent, struct slice name, const struct address *address) {
    struct agents *agents = agent->agents;
    uint64_t by_name = agent_key(agent, name);
    uint64_t by_both = answer_key(agent, name, address);
    uint64_t by_address = answer_key(agent, NO_BYTES, address);
    cache_prefetch(agents_notes(agents, NOTES_RESOLUTIONS), by_both);
    cache_prefetch(agents_notes(agents, NOTES_RESOLUTIONS), by_address);
    touch(agents, by_name)->outside_at = agent->env->clock->now;
    touch(agents, by_both);
    touch(agents, by_address)->outside_at = agent->env->clock->now;
}

void dns_answers_learn(struct agents *agents, struct agent *agent,
                       const struct dns_message *message) {
    struct slice name = dns_name(&message->questions[0]);
    for (size_t i = 0; i < message->address_count; i++) {
        struct address address = address_unwrap(&message->addresses[i]);
        bool is_inside =
            policy_target(agents_env(agents)->policy, &(struct endpoint){address, 80}).zone !=
            ZONE_EXTERNAL;
        if (is_inside) {
            note_name(agents, name, &address);
        }
        if (agent && is_inside) {
            note_inside(agent, name, &address);
        } else if (agent) {
            note_outside(agent, name, &address);
        }
    }
}

bool name_was_rebound(const struct agent *agent, struct slice name) {
    const union resolution *resolution = find(agent->agents, agent_key(agent, name));
    return resolution && resolution->outside_at && resolution->inside_at &&
           agent->env->clock->now - resolution->inside_at <= RECENT;
}

bool name_is_forged(const struct agent *agent, const struct target *target, struct slice name,
                    int64_t connected_at) {
    const struct address *address = &target->endpoint.address;
    const union resolution *answer =
        target->is_asked ? NULL : find(agent->agents, answer_key(agent, NO_BYTES, address));
    int64_t age = answer ? connected_at - answer->outside_at : -1;
    return age >= 0 && age <= RECENT && !find(agent->agents, answer_key(agent, name, address));
}

struct target target_asked(struct agents *agents, const struct host *host, uint16_t port) {
    struct endpoint endpoint = {host->address, port};
    bool is_sure = host->is_address || cloud_address_of_name(host->name, &endpoint.address);
    bool has_address = is_sure || host_wildcard_address(host->name, &endpoint.address);
    const union resolution *resolved = has_address ? NULL : find(agents, host_key(agents, host));
    if (resolved) {
        endpoint.address = resolved->inside_address;
    }
    struct target target = has_address || resolved
                               ? policy_target(agents_env(agents)->policy, &endpoint)
                               : (struct target){.endpoint.port = port};
    target.name = host->is_address ? NULL : host->written;
    target.is_asked = true;
    target.may_be_outside |= !is_sure;
    return target;
}
