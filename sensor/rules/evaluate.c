#include "evaluate.h"

#include "report/report.h"
#include "rules.h"

struct finding_ref evaluate_access(struct rule_event *event, const struct route *route) {
    struct finding_ref inside = {0};
    for (size_t i = 0; i < route->count; i++) {
        const struct target *target = event->target = &route->targets[i];
        if (target->zone != ZONE_EXTERNAL) {
            event->raised_as = (struct finding_ref){0};
            rules_evaluate(EVENT_ACCESS, event);
            report_visit(event, target->zone == ZONE_METADATA ? VISIT_METADATA : VISIT_INTERNAL);
            inside = target == route_inside(route) ? event->raised_as : inside;
        }
    }
    return inside;
}

void evaluate_outbound(struct rule_event *event, const struct route *route) {
    struct outbound *outbound = event->outbound;
    bool leaves = route_leaves(route);
    event->stamp = outbound->stamp;
    event->raised_as.raised = false;
    for (size_t i = 0; i < route->count && !event->raised_as.raised; i++) {
        event->target = &route->targets[i];
        if (!leaves || event->target->zone == ZONE_EXTERNAL) {
            rules_evaluate(EVENT_OUTBOUND, event);
        }
    }
    outbound_mark_reported(outbound);
}

struct ttl_entry *contact_with(const struct rule_event *event, int64_t since) {
    const struct target *target = event->target;
    struct slice name = event_name(event);
    name = name.len ? name : slice_make(&target->endpoint.address, sizeof(struct address));
    struct ttl_entry *note = cache_touch(&event->detector->contacts, agent_key(event->agent, name));
    if (!note->contact.first_at) {
        note->contact.first_at = since;
    }
    return note;
}

void evaluate_contact(struct rule_event *event, const struct route *route, int64_t since) {
    for (size_t i = 0; i < route->count; i++) {
        event->target = &route->targets[i];
        if (event->target->zone == ZONE_EXTERNAL) {
            contact_with(event, since);
            report_visit(event, VISIT_OUTSIDE);
        }
    }
}

void evaluate_discovery(struct rule_event *event, const struct agent_id *id) {
    event->agent = agent_acquire(event->detector, id);
    if (!event->agent->is_discovered) {
        event->agent->is_discovered = true;
        rules_evaluate(EVENT_MODEL_CALL, event);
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

void evaluate_sigma(struct rule_event *event, enum sigma_category category,
                    struct sigma_event *fields) {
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
    struct detector *detector = event->detector;
    sigma_evaluate(detector->policy->sigma, detector->sigma_scratch, detector->matcher, category,
                   fields, report_sigma, event);
}

struct target target_asked(const struct detector *detector, const struct host *host,
                           uint16_t port) {
    struct endpoint endpoint = {host->address, port};
    bool has_address = host->is_address || cloud_address_of_name(host->name, &endpoint.address) ||
                       host_wildcard_address(host->name, &endpoint.address);
    const struct ttl_entry *resolved =
        has_address
            ? NULL
            : cache_find(&detector->resolutions, hash_bytes(slice_of(host->name), detector->seed));
    if (resolved) {
        endpoint.address = resolved->address;
    }
    struct target target = has_address || resolved ? policy_target(detector->policy, &endpoint)
                                                   : (struct target){.endpoint.port = port};
    target.name = host->is_address ? NULL : host->name;
    target.is_asked = true;
    return target;
}
