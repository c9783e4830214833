#include "judge.h"

#include "report.h"
#include "rules/rules.h"

struct verdict judge_access(struct scene *scene, const struct route *route) {
    struct verdict inside = {0};
    for (size_t i = 0; i < route->count; i++) {
        const struct target *target = scene->target = &route->targets[i];
        if (target->zone != ZONE_EXTERNAL) {
            scene->verdict = (struct verdict){0};
            rules_judge(EVENT_ACCESS, scene);
            report_visit(scene, target->zone == ZONE_METADATA ? VISIT_METADATA : VISIT_INTERNAL);
            inside = target == route_inside(route) ? scene->verdict : inside;
        }
    }
    return inside;
}

void judge_outbound(struct scene *scene, const struct route *route) {
    struct outbound *outbound = scene->outbound;
    bool leaves = route_leaves(route);
    scene->stamp = outbound->stamp;
    scene->verdict.raised = false;
    for (size_t i = 0; i < route->count && !scene->verdict.raised; i++) {
        scene->target = &route->targets[i];
        if (!leaves || scene->target->zone == ZONE_EXTERNAL) {
            rules_judge(EVENT_OUTBOUND, scene);
        }
    }
    outbound_mark_reported(outbound);
}

struct note *contact_with(const struct scene *scene, int64_t since) {
    const struct target *target = scene->target;
    struct slice name = scene_name(scene);
    name = name.len ? name : slice_make(&target->endpoint.address, sizeof(struct address));
    struct note *note = memo_touch(&scene->detector->contacts, agent_key(scene->agent, name));
    if (!note->contact.first_at) {
        note->contact.first_at = since;
    }
    return note;
}

void judge_contact(struct scene *scene, const struct route *route, int64_t since) {
    for (size_t i = 0; i < route->count; i++) {
        scene->target = &route->targets[i];
        if (scene->target->zone == ZONE_EXTERNAL) {
            contact_with(scene, since);
            report_visit(scene, VISIT_OUTSIDE);
        }
    }
}

void judge_discovery(struct scene *scene, const struct agent_id *id) {
    scene->agent = agent_acquire(scene->detector, id);
    if (!scene->agent->is_discovered) {
        scene->agent->is_discovered = true;
        rules_judge(EVENT_MODEL_CALL, scene);
    }
}

static void describe_sigma(const struct claim *claim, const struct scene *scene,
                           struct finding *finding) {
    const char *where = describe_start(scene, finding);
    ADD_TEXT(finding->message, " to %s: %s", where, claim->rule->name);
    describe_allow(scene, finding);
}

static void report_sigma(void *scene, const struct rule_info *rule) {
    report(scene, &(struct claim){.rule = rule, .describe = describe_sigma});
}

void judge_sigma(struct scene *scene, enum sigma_category category, struct sigma_event *event) {
    const struct target *target = scene->target;
    event->source = scene->ends.source;
    event->destination = target->endpoint;
    event->has_destination_address = target->has_address;
    event->transport = scene->ends.transport;
    event->process = scene->process;
    event->host = scene_name(scene);
    event->method = scene->method;
    event->path = scene->path;
    event->query = scene->query;
    event->user_agent = scene->user_agent;
    event->dns_name = scene->dns_name;
    event->status = scene->status;
    struct detector *detector = scene->detector;
    sigma_evaluate(detector->policy->sigma, detector->sigma_scratch, detector->matcher, category,
                   event, report_sigma, scene);
}

struct target target_asked(const struct detector *detector, const struct host *host,
                           uint16_t port) {
    struct endpoint endpoint = {host->address, port};
    bool has_address = host->is_address || cloud_address_of_name(host->name, &endpoint.address) ||
                       host_wildcard_address(host->name, &endpoint.address);
    const struct note *resolved =
        has_address
            ? NULL
            : memo_find(&detector->resolutions, hash_bytes(slice_of(host->name), detector->seed));
    if (resolved) {
        endpoint.address = resolved->address;
    }
    struct target target = has_address || resolved ? policy_target(detector->policy, &endpoint)
                                                   : (struct target){.endpoint.port = port};
    target.name = host->is_address ? NULL : host->name;
    target.is_asked = true;
    return target;
}
