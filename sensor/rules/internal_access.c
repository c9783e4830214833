#include "access.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    describe_access(event, "internal host", finding);
    SET_TEXT(finding->advice,
             "If the agent has no business there, find what led it and block the route.");
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    if (event->target->zone == ZONE_INTERNAL && !event->raised_as.raised) {
        report(event, &(struct finding_draft){.rule = &setting->info, .describe = describe});
    }
}

const struct rule rule_internal_access = {
    .info = {.id = "internal-access",
             .name = "Agent reached an internal host",
             .description = "An agent connected to a private, loopback or link-local address.",
             .uuid = "7a3f1c2d-4b8e-4f0a-9c6d-1e2a5b3d8f4c",
             .techniques = NAMES("T1190"),
             .references = ADVISORY,
             .level = LEVEL_MEDIUM},
    .wants = EVENT_ACCESS,
    .evaluate = evaluate,
};
