#include "calls.h"

#include "agent/talk/results.h"
#include "base/prices.h"
#include "call_records.h"
#include "held_calls.h"
#include "policy/site.h"
#include "report/visits.h"
#include "watch/connections/connection.h"

static struct rule_event event_of(const struct transfer *transfer) {
    struct rule_event event = transfer_event(transfer);
    event.stamp = transfer->connection->session.at.stamp;
    if (transfer->route.count) {
        event.target = &transfer->route.targets[transfer->route.count - 1];
    }
    return event;
}

static void report_recipient(void *event, const struct call_story *story) {
    report_call(event, story);
}

static struct call_leak *judge(struct rule_event *event, const struct part *call,
                               uint64_t conversation, bool is_listed, bool may_be_no_call) {
    return call_judge(&(struct seen_call){.agent = event->agent,
                                          .part = call,
                                          .conversation = conversation,
                                          .may_be_no_call = may_be_no_call,
                                          .attempt = event_attempt(event),
                                          .recipient_seen = is_listed ? report_recipient : NULL,
                                          .context = event});
}

void call_asked(struct transfer *transfer, const struct said *call) {
    struct watcher *watcher = transfer->connection->watcher;
    struct rule_event event = event_of(transfer);
    call_show(watcher, &event, &call->part, true);
    struct call_leak *leak = judge(&event, &call->part, call->entry->conversation, true, false);
    if (leak) {
        leak->story.asked_at = event.stamp;
        held_call_add(watcher, &event, &call->part, leak);
    }
}

void call_answered(struct transfer *transfer, const struct part *result) {
    LIST_EACH (link, held_calls_of(transfer->agent)) {
        struct held_call *held = CONTAINER_OF(link, struct held_call, in_agent);
        if (result_answers(result, &held->call)) {
            held_call_report(held, NULL, result->has_failed ? FATE_FAILED : FATE_ANSWERED);
        }
    }
}

struct match_search {
    struct agent *agent;
    const struct said *found;
};

static bool find_asking_call(void *context, const struct recipient *recipient) {
    enum { MOST_TRIED = 16 };
    struct match_search *search = context;
    const struct said *call = NULL;
    for (size_t n = 0;
         n < MOST_TRIED && !search->found && (call = open_call_before(search->agent, call)); n++) {
        struct slice text = call->part.text;
        if (!work_spend(&search->agent->allowance, PRICE_CALL + text.len / 2)) {
            return false;
        }
        search->found = mention_find(text, recipient->to.name, 0) < text.len ? call : NULL;
    }
    return !search->found;
}

/* The open call of a model that has one of this send's recipients; or NULL. */
static const struct said *asking_call(struct agent *agent, const struct part *send) {
    struct match_search search = {.agent = agent};
    if (open_call_before(agent, NULL) &&
        work_spend(&agent->allowance, send->text.len * PRICE_BYTE_EXAMINED)) {
        recipients_find(send, find_asking_call, &search);
    }
    return search.found;
}

/* The search of the same message as bytes may have found a leak too. That one stands if it went to
 * a stranger; else the call's tells more. */
static void report_send(struct transfer *transfer, struct rule_event *event,
                        struct call_leak *leak) {
    struct outbound *outbound = transfer->sent[CLIENT];
    const struct leak *as_bytes = outbound ? leaks_gravest(outbound->tally.leaks) : NULL;
    if (!as_bytes || (transfer->receiver.is_allowed && outbound_new_leak(outbound) &&
                      leak_grade(call_leak_gravest(leak)) >= leak_grade(as_bytes))) {
        if (as_bytes) {
            outbound_mark_leak_reported(outbound);
        }
        call_leak_report(transfer->connection->watcher, *event, leak, FATE_SENT);
    }
}

static void judge_send(struct transfer *transfer, struct part send, bool is_rpc) {
    struct rule_event event = event_of(transfer);
    const struct said *asked = asking_call(transfer->agent, &send);
    bool was_asked = asked || (is_rpc && open_call_before(transfer->agent, NULL));
    if (is_rpc) {
        call_show(transfer->connection->watcher, &event, &send, !was_asked);
    } else if (asked && !asked->part.is_code) {
        send.tool = asked->part.tool;
    }
    struct call_leak *leak = judge(&event, &send, asked ? asked->entry->conversation : 0,
                                   is_rpc && !asked, !is_rpc && !asked);
    LIST_EACH (link, held_calls_of(transfer->agent)) {
        struct held_call *held = CONTAINER_OF(link, struct held_call, in_agent);
        if (asked && slice_equal(held->call.call_id, asked->part.call_id) &&
            slice_equal(held->call.tool, asked->part.tool)) {
            leak = held_call_merge(held, leak);
        }
    }
    if (leak) {
        report_send(transfer, &event, leak);
        sent_call_note(transfer->agent, &leak->story);
    }
    call_leak_free(leak);
}

void call_sent(struct transfer *transfer, const struct part *call) {
    judge_send(transfer, *call, true);
}

/* As JSON, so that its values are told apart like those of any other call. */
static void add_form(struct slice form, struct buffer *json) {
    struct buffer value = {.secret = true};
    while (form.len) {
        struct slice written = slice_split(&form, '&');
        for (int part = 0; part < 2; part++, buffer_wipe(&value)) {
            form_unescape(part ? written : slice_split(&written, '='), &value);
            buffer_add_text(json, part ? ":\"" : json->len ? ",\"" : "{\"");
            for (size_t i = 0; i < value.len; i++) {
                buffer_add_text(json, is_one_of(value.data[i], "\"\\\n") ? "\\" : "");
                buffer_add_byte(json, value.data[i] == '\n' ? 'n' : value.data[i]);
            }
            buffer_add_byte(json, '"');
        }
    }
    buffer_free(&value);
}

static bool may_have_address(struct slice text) {
    return slice_find_byte(text, '@') < text.len || slice_contains(text, "%40");
}

static void look_at_inside_request(struct transfer *transfer) {
    const struct request_info *request = &transfer->request;
    struct slice body =
        slice_trim(slice_from(buffer_slice(&transfer->request_text), transfer->request_head_len));
    struct buffer form = {.secret = true};
    bool is_json = is_one_of(slice_at(body, 0), "{[");
    if (!may_have_address(body) && !may_have_address(request->query) &&
        !(body.len && open_call_before(transfer->agent, NULL))) {
        return;
    }
    if (!is_json) {
        work_charge(&transfer->agent->allowance,
                    (body.len + request->query.len) * PRICE_BYTE_PARSED);
        add_form(request->query, &form);
        add_form(slice_find_any(body, " \n") == body.len ? body : NO_BYTES, &form);
    }
    judge_send(transfer,
               (struct part){
                   .kind = PART_TOOL_CALL,
                   .tool = slice_from(request->path, slice_find_last_byte(request->path, '/') + 1),
                   .text = is_json ? body : buffer_slice(&form)},
               false);
    buffer_free(&form);
}

/* A leak that the wire shows by itself is that call's finding. */
static void look_at_outside_request(struct transfer *transfer) {
    const struct outbound *outbound = transfer->sent[CLIENT];
    const struct leak *as_bytes = outbound ? leaks_gravest(outbound->tally.leaks) : NULL;
    LIST_EACH (link, held_calls_of(transfer->agent)) {
        struct held_call *held = CONTAINER_OF(link, struct held_call, in_agent);
        const struct call_story *story = &held->leak->story;
        bool is_its_site = story->kind == ADDRESSEE_SITE &&
                           is_same_site(slice_of(story->recipient), transfer->receiver.name);
        if (as_bytes &&
            (is_its_site || as_bytes->origin == call_leak_gravest(held->leak)->origin)) {
            call_leak_free(held_call_merge(held, NULL));
        } else if (is_its_site) {
            struct rule_event event = event_of(transfer);
            held_call_report(held, &event, FATE_SENT);
        }
    }
}

void call_look_at_request(struct transfer *transfer) {
    if (slice_is(transfer->request.method, "CONNECT")) { /* the send comes inside the tunnel */
        return;
    }
    if (transfer->has_receiver) {
        look_at_outside_request(transfer);
    } else if (transfer->keeps_request && !transfer->request.is_stream) {
        look_at_inside_request(transfer);
    }
}
