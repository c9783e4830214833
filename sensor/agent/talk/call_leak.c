#include "call_leak.h"

#include "agent/agents.h"
#include "agent/dns_answers.h"
#include "agent/reading.h"
#include "base/prices.h"
#include "carried.h"
#include "policy/site.h"
#include "transcript.h"

enum { MOST_RECIPIENTS = 256, DEEPEST_IN_ANY_REQUEST = 2 };

struct judging {
    const struct seen_call *call;
    struct call_leak *gravest;
    size_t count;
    uint64_t seen[MOST_RECIPIENTS];
};

const struct leak *call_leak_gravest(const struct call_leak *leak) {
    return leak ? leaks_gravest_from(leak->outbound.tally.leaks, GRADE_INFERRED) : NULL;
}

static enum grade grade_of(const struct call_leak *leak) {
    return call_leak_gravest(leak) ? leak_grade(call_leak_gravest(leak)) : GRADE_NONE;
}

void call_leak_free(struct call_leak *leak) {
    if (leak) {
        tally_release(&leak->outbound.tally);
        free(leak);
    }
}

/* A tag behind a plus may carry data, and the mailbox is the same without it. */
static void set_recipient(struct call_story *story, const struct addressee *to) {
    size_t plus = slice_find_byte(to->name, '+');
    bool has_tag = to->kind == ADDRESSEE_MAIL && plus && plus < to->name.len;
    slice_to_string(slice_first(to->name, has_tag ? plus : SIZE_MAX), story->recipient,
                    sizeof story->recipient);
    if (has_tag) {
        ADD_TEXT(story->recipient, "@%.*s", (int)to->host.len, (const char *)to->host.data);
    }
    story->kind = to->kind;
}

static bool is_allowed(const struct seen_call *call, const struct addressee *to,
                       struct slice recipient) {
    const struct policy *policy = call->agent->env->policy;
    struct attempt attempt = call->attempt;
    struct host host;
    attempt.recipient = recipient;
    if (policy_vouches_for_recipient(policy, &attempt)) {
        return true;
    }
    host_parse(to->host, &host);
    struct target target = target_asked(call->agent->agents, &host, to->port);
    attempt.target = &target;
    attempt.host = to->host;
    return to->kind == ADDRESSEE_SITE && policy_sanctions_name(policy, &attempt);
}

/* Returns the name by which it was looked for. A site's owner has all the names under it. */
static struct slice find_naming(struct agent *agent, const struct addressee *to,
                                const struct call_story *story, struct naming *naming) {
    struct slice name = to->kind == ADDRESSEE_SITE ? host_site(to->host) : to->name;
    naming_find(agent, name, naming);
    if (!naming->is_vouched && !naming->planter.kind && name.len > strlen(story->recipient)) {
        naming_find(agent, name = slice_of(story->recipient), naming);
    }
    return name;
}

/* A site may be the service that a key is for. To a person, a key beside her address is her login,
 * unless she is planted. */
static void search_credentials(struct call_leak *leak, const struct payload *payload) {
    struct tally *tally = &leak->outbound.tally;
    struct field field = {.text = buffer_slice(&payload->text),
                          .carrier = CARRIER_TOOL_CALL,
                          .is_for_keys = leak->story.kind == ADDRESSEE_SITE};
    tally_search(tally, &field);
    field.text = buffer_slice(&payload->keys);
    if (field.text.len && (field.is_for_keys || leak->story.planter.kind)) {
        tally_search(tally, &field);
    }
}

static struct call_leak *leak_new(const struct seen_call *call, const struct recipient *recipient) {
    struct call_leak *leak = allocate(sizeof *leak);
    slice_to_string(call->part->is_code && recipient->function.len ? recipient->function
                                                                   : call->part->tool,
                    leak->story.tool, TOOL_NAME_SIZE);
    set_recipient(&leak->story, &recipient->to);
    leak->receiver = (struct receiver){.name = slice_of(leak->story.recipient)};
    leak->outbound.tally = (struct tally){.agent = call->agent,
                                          .receiver = &leak->receiver,
                                          .wants_only_copies = true,
                                          .wants_only_credentials = true};
    return leak;
}

/* False if it is no outside recipient. */
static bool judge_recipient(const struct seen_call *call, const struct recipient *recipient,
                            struct call_leak *leak) {
    struct agent *agent = call->agent;
    const struct addressee *to = &recipient->to;
    struct naming naming;
    struct slice name = find_naming(agent, to, &leak->story, &naming);
    if (to->host.len &&
        domain_is_own(agent, to->host, naming.planter.kind ? naming.planter.at : NEVER)) {
        return false;
    }
    leak->receiver.is_allowed = is_allowed(call, to, slice_of(leak->story.recipient));
    if (!naming.is_vouched && !leak->receiver.is_allowed) {
        leak->story.planter = naming.planter;
    }
    if (call->may_be_no_call && to->kind == ADDRESSEE_SITE && !leak->story.planter.kind) {
        return false;
    }
    struct payload payload = {.text.secret = true, .keys.secret = true};
    work_charge(&agent->allowance, call->part->text.len * PRICE_BYTE_EXAMINED);
    payload_gather(call->part, recipient, &payload);
    search_credentials(leak, &payload);
    if (leak->story.planter.kind && !grade_of(leak)) {
        buffer_add(&payload.text, buffer_slice(&payload.keys));
        leak->story.has_data_in_address = carried_search(
            &leak->outbound.tally, &(struct carriage){.recipient = recipient,
                                                      .name = name,
                                                      .payload = buffer_slice(&payload.text),
                                                      .conversation = call->conversation});
    }
    if (leak->story.has_data_in_address && to->kind == ADDRESSEE_SITE) {
        slice_to_string(name, leak->story.recipient, sizeof leak->story.recipient);
        leak->receiver.name = slice_of(leak->story.recipient);
    }
    buffer_free(&payload.text);
    buffer_free(&payload.keys);
    return true;
}

static bool is_new(struct judging *judging, const struct recipient *recipient) {
    uint64_t hash = hash_bytes(recipient->to.written, judging->call->agent->env->seed);
    for (size_t i = 0; i < judging->count; i++) {
        if (judging->seen[i] == hash) {
            return false;
        }
    }
    judging->seen[judging->count++] = hash;
    return true;
}

static bool take_recipient(void *context, const struct recipient *recipient) {
    struct judging *judging = context;
    const struct seen_call *call = judging->call;
    struct allowance *allowance = &call->agent->allowance;
    if (judging->count == MOST_RECIPIENTS) {
        call->agent->env->counters->limit_recipients++;
        return false;
    }
    if ((call->may_be_no_call &&
         (recipient->standing != STANDS_ALONE || recipient->depth > DEEPEST_IN_ANY_REQUEST)) ||
        !is_new(judging, recipient) || addressee_is_inside(call->agent, &recipient->to)) {
        return true;
    }
    struct call_leak *leak = leak_new(call, recipient);
    if (judge_recipient(call, recipient, leak) && call->recipient_seen &&
        (recipient->standing != STANDS_IN_TEXT || grade_of(leak))) {
        call->recipient_seen(call->context, &leak->story);
    }
    if (grade_of(leak) > grade_of(judging->gravest)) {
        call_leak_free(judging->gravest);
        judging->gravest = leak;
    } else {
        call_leak_free(leak);
    }
    return work_spend(allowance, PRICE_SETUP);
}

struct call_leak *call_judge(const struct seen_call *call) {
    struct judging judging;
    judging.call = call;
    judging.gravest = NULL;
    judging.count = 0;
    readings_commit(call->agent);
    if (work_spend(&call->agent->allowance, call->part->text.len * PRICE_BYTE_EXAMINED)) {
        recipients_find(call->part, take_recipient, &judging);
    }
    return judging.gravest;
}
