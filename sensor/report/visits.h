/* Where agents go, finding or not: for the dashboard and the baseline. */
#pragma once

#include "allow_hint.h"
#include "egret/tls.h"

/* A visit inside, as the baseline gets it. */
struct need_seen {
    struct visit visit;
    char agent[sizeof((struct agent_label *)0)->key], target[TARGET_SIZE]; /* as in findings */
    struct hint_keys keys;
    bool is_narrow; /* false if the keys would allow more than was seen */
};

void report_visit(const struct rule_event *event, enum visit_kind kind);
void report_sharing(const struct rule_event *event, const struct origin *origin);
void report_tls(const struct rule_event *event, enum tls_verdict verdict);

/* Notes that the agent has dealt with the event's target, since a time. */
struct contact *contact_with(const struct rule_event *event, int64_t since);
/* The same for each outside target of the route, and reports the visits. */
void report_contacts(struct rule_event *event, const struct route *route, int64_t since);

void report_tool(const struct rule_event *event, struct slice tool);
/* An outside recipient of a call. */
void report_call(const struct rule_event *event, const struct call_story *story);
