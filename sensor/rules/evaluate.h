/* Putting events before the rules, for each target that they concern. */
#pragma once

#include "ruleset.h"

/* The rules of one analysis thread. */
struct evaluator {
    struct ruleset *ruleset; /* a reference */
    struct sigma_scratch *sigma_scratch;
};

/* Shows the event to each enabled rule that wants its kind. */
void evaluate_event(const struct evaluator *rules, enum event_kind kind, struct rule_event *event);

/* Returns what was raised for the target that route_inside() gives. */
struct finding_ref evaluate_access(const struct evaluator *rules, struct rule_event *event,
                                   const struct route *route);
/* Whether an allow entry would silence access to the event's target. */
bool access_is_allowed(const struct rule_event *event);
/* Reports what is new in the event's outbound message, to the first target that is not allowed. */
void evaluate_outbound(const struct evaluator *rules, struct rule_event *event,
                       const struct route *route);
static inline bool agent_has_unread(const struct agent *agent) {
    return agent && agent->allowance.refusals != agent->reported_refusals;
}

/* Reports that the event's agent has unread traffic. */
void evaluate_unread(const struct evaluator *rules, struct rule_event *event);
/* Makes an agent of the event's source, and reports that. The event has no agent, and takes
 * over the reference to this one. */
void evaluate_discovery(const struct evaluator *rules, struct rule_event *event,
                        struct agent *agent);
