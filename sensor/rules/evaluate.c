#include "evaluate.h"

#include "report/visits.h"

enum { WORK_PER_SIGMA_BYTE = 20, WORK_PER_STOPPED_PATTERN = 2000000 };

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
    agent->set->counters->limit_work++;
    evaluate_event(rules, EVENT_UNREAD, event);
    agent->reported_refusals = agent->allowance.refusals;
}

void evaluate_discovery(const struct evaluator *rules, struct rule_event *event,
                        const struct agent_id *id) {
    event->agent = agent_acquire(event->reporter->agents, id);
    if (!event->agent->is_discovered) {
        event->agent->is_discovered = true;
        evaluate_event(rules, EVENT_MODEL_CALL, event);
    }
}

static void describe_sigma(const struct finding_draft *draft, const struct rule_event *event,
                           struct finding *finding) {
    const char *where = describe_start(event, finding);
    ADD_TEXT(finding->message, " to %s: %s", where, draft->rule->name);
    describe_allow(event, finding);
}

static void report_sigma(void *event, const struct rule_info *rule) {
    report(event, &(struct finding_draft){.rule = rule, .describe = describe_sigma});
}

void evaluate_sigma(const struct evaluator *rules, struct rule_event *event,
                    enum sigma_category category, struct sigma_event *fields) {
    const struct target *target = event->target;
    fields->source = event->ends.source;
    fields->destination = target->endpoint;
    fields->has_destination_address = target->has_address;
    fields->transport = event->ends.transport;
    fields->process = event->process;
    fields->host = event_name(event);
    fields->method = event->method;
    fields->path = event->path;
    fields->query = event->query;
    fields->user_agent = event->user_agent;
    fields->dns_name = event->dns_name;
    fields->status = event->status;
    fields->is_decrypted = event->is_decrypted;
    struct agent *agent = event->agent;
    const uint64_t *stopped = &agent->set->counters->limit_pattern_work;
    uint64_t stopped_before = *stopped;
    size_t len =
        fields->target.len + fields->user_agent.len + fields->referrer.len + fields->cookie.len;
    if (work_spend(&agent->allowance, len * WORK_PER_SIGMA_BYTE)) {
        sigma_evaluate(rules->ruleset->sigma, rules->sigma_scratch, agent->set->matcher, category,
                       fields, report_sigma, event);
        work_charge(&agent->allowance, (*stopped - stopped_before) * WORK_PER_STOPPED_PATTERN);
    }
}
