/* Where agents go, finding or not: for the dashboard and the baseline. */
#pragma once

#include "egret/tls.h"
#include "rule_event.h"

void report_visit(const struct rule_event *event, enum visit_kind kind);
void report_sharing(const struct rule_event *event, const struct origin *origin);
void report_tls(const struct rule_event *event, enum tls_verdict verdict);

/* Notes that the agent has dealt with the event's target, since a time. */
struct contact *contact_with(const struct rule_event *event, int64_t since);
/* The same for each outside target of the route, and reports the visits. */
void report_contacts(struct rule_event *event, const struct route *route, int64_t since);
