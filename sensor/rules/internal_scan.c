#include "access.h"

/* The agent keeps as many targets as make a scan; it is one if even the stalest is recent. */
static bool completes_scan(const struct rule_event *event) {
    struct agent *agent = event->agent;
    size_t size = event->detector->policy->scan_targets;
    int64_t now = event->detector->clock->now;
    if (agent->scanned_size != size) {
        free(agent->scanned);
        agent->scanned = allocate(size * sizeof *agent->scanned);
        agent->scanned_size = size;
    }
    uint64_t hash = HASH_OBJECT(event->target->endpoint.address,
                                event->detector->seed + event->target->endpoint.port);
    struct scan_target *slot = &agent->scanned[0];
    for (size_t i = 0; i < size && slot->hash != hash; i++) {
        slot = agent->scanned[i].hash == hash || agent->scanned[i].at < slot->at
                   ? &agent->scanned[i]
                   : slot;
    }
    *slot = (struct scan_target){hash, now};
    for (size_t i = 0; i < size; i++) {
        if (!agent->scanned[i].hash || now - agent->scanned[i].at > RECENT) {
            return false;
        }
    }
    return true;
}

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    const char *where = describe_start(event, finding);
    finding->scan_targets = event->agent->scanned_size;
    ADD_TEXT(finding->message, " tried %zu internal targets within a minute, among them %s",
             finding->scan_targets, where);
    SET_TEXT(finding->advice,
             "Stop the agent and review its task: something is making it map the network.");
}

static void evaluate(struct rule_event *event) {
    const struct finding_draft draft = {
        .rule = &rule_internal_scan.info, .describe = describe, .spans_targets = true};
    if (event->target->zone != ZONE_INTERNAL ||
        report_is_allowed(event, &rule_internal_access.info) ||
        report_is_allowed(event, draft.rule)) {
        return;
    }
    if (completes_scan(event) || report_would_fold(event, &draft)) {
        report(event, &draft);
    }
}

const struct rule rule_internal_scan = {
    .info = {.id = "internal-scan",
             .name = "Agent scanned internal hosts",
             .description = "An agent tried many distinct internal targets within a minute.",
             .techniques = NAMES("T1046"),
             .level = LEVEL_HIGH},
    .wants = EVENT_ACCESS,
    .evaluate = evaluate,
};
