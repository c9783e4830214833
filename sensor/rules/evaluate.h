/* Putting events before the rules, for each target that they concern. */
#pragma once

#include "report/rule_event.h"
#include "rules/sigma/sigma.h"

/* Returns the verdict on the target that route_inside() gives. */
struct finding_ref evaluate_access(struct rule_event *event, const struct route *route);
/* Reports what is new in the event's outbound message, to the first target that is not allowed. */
void evaluate_outbound(struct rule_event *event, const struct route *route);
/* Notes that the agent has dealt with the route's outside targets. */
void evaluate_contact(struct rule_event *event, const struct route *route, int64_t since);
struct ttl_entry *contact_with(const struct rule_event *event, int64_t since);
/* Makes an agent of the event's source, and reports that. The event has no agent, and gets a
 * reference. */
void evaluate_discovery(struct rule_event *event, const struct agent_id *id);

static inline bool wants_sigma(const struct detector *detector, enum sigma_category category) {
    return detector->policy->sigma && sigma_has_rules(detector->policy->sigma, category);
}

/* Fills in the fields that the event knows, beside those given, and reports the rules that match.
 */
void evaluate_sigma(struct rule_event *event, enum sigma_category category,
                    struct sigma_event *fields);

/* The target that a proxy is asked for. Its name, if it has one, points into `host`. */
struct target target_asked(const struct detector *detector, const struct host *host, uint16_t port);
