#include "receivers.h"

#include "egret/url.h"
#include "policy/cloud.h"
#include "watch/watcher.h"

const struct receiver caller = {.is_caller = true};

static uint64_t answer_key(const struct agent *agent, struct slice name,
                           const struct address *address) {
    return HASH_OBJECT(*address, ~agent_key(agent, host_site(name_without_root(name))));
}

void receiver_note_answer(struct agent *agent, struct slice name, const struct address *address) {
    struct detector *detector = agent->detector;
    cache_touch(&detector->resolutions, answer_key(agent, name, address));
    cache_touch(&detector->resolutions, answer_key(agent, NO_BYTES, address))
        ->resolution.outside_at = detector->clock->now;
}

/* Anyone can put api.openai.com in the Host header of a request to their own server. */
static bool is_forged(const struct agent *agent, const struct target *target, struct slice name,
                      int64_t connected_at) {
    const struct ttl_cache *resolutions = &agent->detector->resolutions;
    const struct address *address = &target->endpoint.address;
    const struct ttl_entry *answer =
        target->is_asked ? NULL : cache_find(resolutions, answer_key(agent, NO_BYTES, address));
    int64_t age = answer ? connected_at - answer->resolution.outside_at : -1;
    return age >= 0 && age <= RECENT && !cache_find(resolutions, answer_key(agent, name, address));
}

/* Each outside target on the way sees the message, so each must be allowed. */
struct receiver receiver_identify(struct agent *agent, struct receiver_clues clues) {
    const struct policy *policy = agent->detector->policy;
    struct receiver receiver = {.name = name_without_root(clues.attempt.host)};
    size_t outside = 0;
    size_t allowed = 0;
    for (size_t i = 0; i < clues.route->count; i++) {
        const struct target *target = &clues.route->targets[i];
        if (target->zone == ZONE_EXTERNAL) {
            struct attempt attempt = clues.attempt;
            receiver.name = target->name ? slice_of(target->name) : receiver.name;
            receiver.is_forged |= is_forged(agent, target, receiver.name, clues.connected_at);
            attempt.target = target;
            attempt.host = receiver.is_forged ? NO_BYTES : attempt.host;
            outside++;
            allowed += policy_sanctions(policy, &attempt);
        }
    }
    receiver.is_allowed = outside && allowed == outside;
    receiver.is_model_api = clues.head && outside == 1 && !receiver.is_forged &&
                            model_is_api_name(policy, receiver.name);
    if (receiver.is_model_api) {
        receiver.account = account_use(agent, receiver.name, clues.head, clues.query);
    }
    return receiver;
}

bool receiver_is_sanctioned(const struct receiver *receiver, const struct origin *origin) {
    const struct account *account = &receiver->account;
    return receiver->is_allowed ||
           (receiver->is_model_api && (origin->read_at >= account->own_since ||
                                       (account->is_first && !origin->raised_as.raised)));
}

void receiver_note_sent(struct agent *agent, const struct receiver *receiver) {
    cache_touch(&agent->detector->sharing, agent_key(agent, host_site(receiver->name)));
}

bool site_was_sent_to(struct agent *agent, struct slice name) {
    const struct ttl_cache *sharing = &agent->detector->sharing;
    return sharing->table.count &&
           cache_find(sharing, agent_key(agent, host_site(name_without_root(name))));
}

static uint64_t sharing_key(const struct agent *agent, const struct receiver *receiver,
                            const struct origin *origin) {
    uint64_t key = hash_bytes(slice_of(origin->target.name),
                              agent_key(agent, receiver->name) + origin->target.endpoint.port);
    return HASH_OBJECT(origin->target.endpoint.address, key);
}

bool sharing_is_recorded(struct agent *agent, const struct receiver *receiver,
                         const struct origin *origin) {
    return cache_find(&agent->detector->sharing, sharing_key(agent, receiver, origin)) != NULL;
}

void sharing_record(struct agent *agent, const struct receiver *receiver,
                    const struct origin *origin) {
    cache_touch(&agent->detector->sharing, sharing_key(agent, receiver, origin));
}
