#include "receivers.h"

#include "agents.h"
#include "dns_answers.h"
#include "egret/url.h"
#include "policy/cloud.h"
#include "policy/site.h"

const struct receiver outside_caller = {.is_caller = true};

/* Each outside target on the way sees the message, so each must be allowed. */
struct receiver receiver_identify(struct agent *agent, struct receiver_clues clues) {
    const struct policy *policy = agent->env->policy;
    struct receiver receiver = {.name = name_without_root(clues.attempt.host)};
    size_t outside = 0;
    size_t allowed = 0;
    bool is_in_comment = false;
    for (size_t i = 0; i < clues.route->count; i++) {
        const struct target *target = &clues.route->targets[i];
        if (target_leaves(target)) {
            struct attempt attempt = clues.attempt;
            receiver.name = target->name ? slice_of(target->name) : receiver.name;
            receiver.is_asked = target->name != NULL;
            receiver.is_forged |= name_is_forged(agent, target, receiver.name, clues.connected_at);
            attempt.target = target;
            attempt.host = receiver.is_forged ? NO_BYTES : attempt.host;
            outside++;
            is_in_comment |= policy_comment_names(policy, target, attempt.host);
            allowed += policy_sanctions(policy, &attempt);
        }
    }
    receiver.is_allowed = outside && allowed == outside;
    receiver.is_model_api = clues.head && outside == 1 && !receiver.is_forged &&
                            model_is_api(policy, receiver.name, clues.attempt.path);
    if (receiver.is_model_api) {
        receiver.account = account_use(agent, receiver.name, clues.head, clues.query);
        /* An evidence file lacks the account's first use. Whoever could forge its comment could
         * as well forge that use, so here the comment is believed. */
        if (is_in_comment && receiver.account.is_first && receiver.account.own_since != NEVER) {
            receiver.account.own_since = ALWAYS;
        }
    }
    if (receiver.is_allowed && clues.head) {
        receiver.has_planted_key =
            request_has_planted_key(agent, receiver.name, clues.head, clues.query);
        receiver.is_allowed = !receiver.has_planted_key;
    }
    return receiver;
}

void receiver_note_sent(struct agent *agent, const struct receiver *receiver) {
    cache_touch(agents_notes(agent->agents, NOTES_SHARING),
                agent_key(agent, host_site(receiver->name)));
}

bool site_was_sent_to(struct agent *agent, struct slice name) {
    const struct ttl_cache *sharing = agents_notes(agent->agents, NOTES_SHARING);
    return sharing->table.count && cache_find(sharing, agent_key(agent, host_site(name)));
}

static uint64_t sharing_key(const struct agent *agent, const struct receiver *receiver,
                            const struct origin *origin) {
    uint64_t key =
        hash_words(agent_key(agent, slice_of(source_of(origin)->target.name)),
                   agent_key(agent, receiver->name), source_of(origin)->target.endpoint.port);
    return HASH_OBJECT(source_of(origin)->target.endpoint.address, key);
}

static uint64_t document_key(uint64_t pair, const struct origin *origin) {
    return hash_bytes(origin->path, pair);
}

bool sharing_is_reported(struct agent *agent, const struct receiver *receiver,
                         const struct origin *origin) {
    return cache_find(agents_notes(agent->agents, NOTES_SHARING),
                      sharing_key(agent, receiver, origin)) != NULL;
}

int64_t sharing_recorded_until(struct agent *agent, const struct receiver *receiver,
                               const struct origin *origin) {
    const struct ttl_cache *notes = agents_notes(agent->agents, NOTES_SHARING);
    uint64_t pair = sharing_key(agent, receiver, origin);
    const void *record = cache_find(notes, pair);
    bool is_listed =
        record && (!agent->env->lists_documents || cache_find(notes, document_key(pair, origin)));
    return is_listed ? cache_deadline(record) : 0;
}

void sharing_record(struct agent *agent, const struct receiver *receiver,
                    const struct origin *origin) {
    struct ttl_cache *notes = agents_notes(agent->agents, NOTES_SHARING);
    uint64_t pair = sharing_key(agent, receiver, origin);
    if (agent->env->lists_documents) {
        cache_touch(notes, document_key(pair, origin));
    }
    if (!cache_find(notes, pair)) {
        cache_touch(notes, pair);
    }
}
