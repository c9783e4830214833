#include "access.h"

enum { MIN_TARGETS };

struct scanned {
    uint64_t hash;
    int64_t at;
};

/* Keeps as many of the agent's latest targets as make a scan; it is one if even the stalest is
 * recent. */
static bool completes_scan(const struct rule_event *event, size_t size) {
    struct scanned *targets =
        agent_state(event->agent, &rule_internal_scan, size * sizeof *targets);
    int64_t now = event_now(event);
    uint64_t hash = HASH_OBJECT(event->target->endpoint.address,
                                event->agent->env->seed + event->target->endpoint.port);
    struct scanned *slot = &targets[0];
    for (size_t i = 0; i < size && slot->hash != hash; i++) {
        slot = targets[i].hash == hash || targets[i].at < slot->at ? &targets[i] : slot;
    }
    *slot = (struct scanned){hash, now};
    for (size_t i = 0; i < size; i++) {
        if (!targets[i].hash || now - targets[i].at > RECENT) {
            return false;
        }
    }
    return true;
}

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    const struct rule_setting *setting = draft->context;
    const char *where = describe_start(event, finding);
    finding->scan_targets = setting->options[MIN_TARGETS];
    ADD_TEXT(finding->message, " tried %zu internal targets within a minute, among them %s",
             finding->scan_targets, where);
    SET_TEXT(finding->advice,
             "Stop the agent and review its task: something is making it map the network.");
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct finding_draft draft = {
        .rule = &setting->info, .describe = describe, .context = setting, .spans_targets = true};
    if (event->target->zone != ZONE_INTERNAL ||
        report_is_allowed(event, &rule_internal_access.info) ||
        report_is_allowed(event, draft.rule)) {
        return;
    }
    if (completes_scan(event, setting->options[MIN_TARGETS]) || report_would_fold(event, &draft)) {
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
    .options = {[MIN_TARGETS] = {"min_targets", 20, 2, 1000}},
    .evaluate = evaluate,
};
