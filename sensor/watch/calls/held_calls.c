#include "held_calls.h"

#include "calls.h"

enum { MOST_HELD = 32, LONGEST_TEXT = 256 };

struct agents_calls {
    struct list held;
    size_t count;
    uint64_t sent; /* the recipient of the latest send that was reported */
    int64_t sent_at;
};

static struct agents_calls *calls_of(struct agent *agent) {
    static const char owner;
    return agent_state(agent, &owner, sizeof(struct agents_calls));
}

struct list *held_calls_of(struct agent *agent) {
    static struct list none;
    return agent->holds_calls ? &calls_of(agent)->held : &none;
}

void sent_call_note(struct agent *agent, const struct call_story *story) {
    calls_of(agent)->sent = story->asked_at.time ? 0 : agent_key(agent, slice_of(story->recipient));
    calls_of(agent)->sent_at = agent->env->clock->now;
}

static bool was_sent_already(struct agent *agent, const struct call_story *story) {
    struct agents_calls *calls = calls_of(agent);
    bool was_sent = calls->sent == agent_key(agent, slice_of(story->recipient)) &&
                    agent->env->clock->now - calls->sent_at <= RECENT;
    calls->sent = was_sent ? 0 : calls->sent;
    return was_sent;
}

static void copy_texts(struct held_call *held) {
    struct rule_event *event = &held->event;
    struct slice name = slice_of(held->target.name);
    struct slice *texts[] = {
        &held->call.tool, &held->call.call_id, &event->host,       &event->method,
        &event->path,     &event->query,       &event->user_agent, &name};
    buffer_room(&held->texts, COUNT_OF(texts) * (LONGEST_TEXT + 1));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct slice text = slice_first(*texts[i], LONGEST_TEXT);
        *texts[i] = slice_make(held->texts.data + held->texts.len, text.len);
        buffer_add(&held->texts, text);
        buffer_add_byte(&held->texts, '\0');
    }
    held->target.name = held->target.name ? (const char *)name.data : NULL;
}

void held_call_add(struct watcher *watcher, const struct rule_event *event, const struct part *call,
                   struct call_leak *leak) {
    struct agent *agent = event->agent;
    struct agents_calls *calls = calls_of(agent);
    if (was_sent_already(agent, &leak->story)) {
        call_leak_free(leak);
        return;
    }
    if (calls->count == MOST_HELD) {
        held_call_report(CONTAINER_OF(calls->held.first, struct held_call, in_agent), NULL,
                         FATE_UNKNOWN);
    }
    struct held_call *held = allocate(sizeof *held);
    *held = (struct held_call){.watcher = watcher,
                               .leak = leak,
                               .call = {.tool = call->tool, .call_id = call->call_id},
                               .event = *event,
                               .target = *event->target,
                               .texts.secret = true};
    held->event.agent = agent_acquire(agent->agents, &agent->id);
    held->event.target = &held->target;
    held->event.outbound = NULL;
    if (event->process) {
        held->process = *event->process;
        held->event.process = &held->process;
    }
    copy_texts(held);
    list_append(&calls->held, &held->in_agent);
    agent->holds_calls = ++calls->count > 0;
    timer_start(&held->wait, &watcher->call_waits);
}

static void held_call_free(struct held_call *held) {
    struct agent *agent = held->event.agent;
    struct agents_calls *calls = calls_of(agent);
    timer_stop(&held->wait);
    list_remove(&calls->held, &held->in_agent);
    agent->holds_calls = --calls->count > 0;
    call_leak_free(held->leak);
    buffer_free(&held->texts);
    agent_release(agent);
    free(held);
}

void call_leak_report(struct watcher *watcher, struct rule_event event, struct call_leak *leak,
                      enum call_fate fate) {
    struct tally *tally = &leak->outbound.tally;
    leak->story.fate = fate;
    /* A URL may hold the very words that left, which the mask cannot know from a model's traffic.
     */
    tally->tainted = fate != FATE_SENT ? 0
                     : leak->story.kind == ADDRESSEE_SITE && target_leaves(event.target)
                         ? 1U << CARRIER_PATH | 1U << CARRIER_QUERY
                         : 1U << CARRIER_QUERY;
    event.outbound = &leak->outbound;
    event.call = &leak->story;
    event.outcome = fate == FATE_UNKNOWN  ? OUTCOME_UNKNOWN
                    : fate == FATE_FAILED ? OUTCOME_FAILURE
                                          : OUTCOME_SUCCESS;
    evaluate_event(&watcher->rules, EVENT_OUTBOUND, &event);
}

void held_call_report(struct held_call *held, const struct rule_event *send, enum call_fate fate) {
    call_leak_report(held->watcher, send ? *send : held->event, held->leak, fate);
    held_call_free(held);
}

void held_call_expire(struct timer *timer) {
    held_call_report(CONTAINER_OF(timer, struct held_call, wait), NULL, FATE_UNKNOWN);
}

struct call_leak *held_call_merge(struct held_call *held, struct call_leak *other) {
    struct call_leak *graver = other;
    struct stamp asked_at = held->leak->story.asked_at;
    if (!other ||
        leak_grade(call_leak_gravest(held->leak)) > leak_grade(call_leak_gravest(other))) {
        graver = held->leak;
        held->leak = other;
    }
    graver->story.asked_at = asked_at;
    held_call_free(held);
    return graver;
}
