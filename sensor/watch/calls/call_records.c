#include "call_records.h"

#include "agent/talk/call_leak.h"
#include "base/json_value.h"
#include "report/visits.h"
#include "rules/sigma/findings.h"

enum { MOST_LISTED = 256 };

static bool list_recipient(void *list, const struct recipient *recipient) {
    if (recipient->standing != STANDS_IN_TEXT) {
        sigma_list_add(list, recipient->to.name);
    }
    return ((struct buffer *)list)->len < 64 * KIB;
}

static void judge_by_sigma(const struct evaluator *rules, struct rule_event event,
                           const struct part *call) {
    struct buffer names = {0};
    struct buffer values = {.secret = true};
    struct buffer recipients = {0};
    size_t count = 0;
    struct json_token arguments = call->is_code ? JSON_NOTHING : json_value_of(call->text);
    JSON_EACH (argument, arguments) {
        if (count++ < MOST_LISTED) {
            size_t opened = sigma_list_open(&values);
            json_value_add(argument.value, &values);
            sigma_list_close(&values, opened);
            sigma_list_add(&names, argument.name);
        }
    }
    if (!count && arguments.kind != JSON_OBJECT) {
        sigma_list_add(&values, call->text);
    }
    recipients_find(call, list_recipient, &recipients);
    event.tool = call->tool;
    evaluate_sigma(rules, &event, SIGMA_TOOL_CALL,
                   &(struct sigma_event){
                       .call = &(struct sigma_call){.tool = call->tool,
                                                    .names = buffer_slice(&names),
                                                    .values = buffer_slice(&values),
                                                    .recipients = buffer_slice(&recipients)}});
    buffer_free(&names);
    buffer_free(&values);
    buffer_free(&recipients);
}

void call_show(struct watcher *watcher, const struct rule_event *event, const struct part *call,
               bool is_first) {
    const struct finding_sink *sink = &watcher->reporter.sink;
    watcher->env.counters->tool_calls += is_first;
    if (watcher->logs & LOG_TOOLS) {
        sink->transaction(sink->context, &(struct transaction){
                                             .kind = LOG_TOOLS,
                                             .stamp = event->stamp,
                                             .ends = &event->ends,
                                             .host = event->host,
                                             .is_decrypted = event->is_decrypted,
                                             .tool = call->tool,
                                             .call_id = call->call_id,
                                             .arguments = call->is_code ? NO_BYTES : call->text});
    }
    if (is_first) {
        report_tool(event, call->tool);
    }
    if (is_first && wants_sigma(&watcher->rules, SIGMA_TOOL_CALL)) {
        judge_by_sigma(&watcher->rules, *event, call);
    }
}
