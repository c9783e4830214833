#include "evaluate.h"

#include "agent/familiar.h"
#include "report/visits.h"

void evaluate_event(const struct evaluator *rules, enum event_kind kind, struct rule_event *event) {
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule_setting *setting = &rules->ruleset->settings[i];
        if (setting->rule->wants == kind && !setting->disabled) {
            setting->rule->evaluate(setting, event);
        }
    }
}

bool access_is_allowed(const struct rule_event *event) {
    bool is_metadata = event->target->zone == ZONE_METADATA;
    return report_is_allowed(event,
                             is_metadata ? &rule_imds_access.info : &rule_internal_access.info);
}

struct finding_ref evaluate_access(const struct evaluator *rules, struct rule_event *event,
                                   const struct route *route) {
    struct finding_ref inside = {0};
    for (size_t i = 0; i < route->count; i++) {
        const struct target *target = event->target = &route->targets[i];
        if (target->zone != ZONE_EXTERNAL) {
            event->raised_as = (struct finding_ref){0};
            evaluate_event(rules, EVENT_ACCESS, event);
            report_visit(event, target->zone == ZONE_METADATA ? VISIT_METADATA : VISIT_INTERNAL);
            inside = target == route_inside(route) ? event->raised_as : inside;
        }
    }
    return inside;
}

void evaluate_outbound(const struct evaluator *rules, struct rule_event *event,
                       const struct route *route) {
    struct outbound *outbound = event->outbound;
    bool leaves = route_leaves(route);
    event->stamp = outbound->stamp;
    event->raised_as.raised = false;
    for (size_t i = 0; i < route->count && !event->raised_as.raised; i++) {
        event->target = &route->targets[i];
        if (!leaves || target_leaves(event->target)) {
            evaluate_event(rules, EVENT_OUTBOUND, event);
        }
    }
    outbound_mark_reported(outbound);
}

void evaluate_unread(const struct evaluator *rules, struct rule_event *event) {
    struct agent *agent = event->agent;
    agent->env->counters->limit_work++;
    agent_note_loss(agent, LOSS_WORK);
    evaluate_event(rules, EVENT_UNREAD, event);
    agent->reported_refusals = agent->allowance.refusals;
}

void evaluate_discovery(const struct evaluator *rules, struct rule_event *event,
                        struct agent *agent) {
    event->agent = agent;
    if (!event->agent->is_discovered) {
        event->agent->is_discovered = true;
        familiar_keep_discovery(agent);
        evaluate_event(rules, EVENT_MODEL_CALL, event);
    }
}
