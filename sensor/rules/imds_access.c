#include "access.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    describe_access(event, "the metadata service", finding);
    if (event->imds.version == 1 && event->status != 401) {
        SET_TEXT(finding->advice, "This was IMDSv1: enforce v2 (HttpTokens=required), and block "
                                  "the address for the agent.");
    } else {
        SET_TEXT(finding->advice,
                 "Block the metadata address for the agent, unless its SDK needs it.");
    }
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    if (event->target->zone == ZONE_METADATA) {
        report(event, &(struct finding_draft){.rule = &setting->info, .describe = describe});
    }
}

const struct rule rule_imds_access = {
    .info = {.id = "imds-access",
             .name = "Agent reached a cloud metadata service",
             .description = "An agent connected to a cloud provider's metadata endpoint.",
             .uuid = "2b8d4e6f-9a1c-4e2b-8f3d-7c5a9b1d3e5f",
             .techniques = NAMES("T1552.005", "T1190"),
             .references = ADVISORY,
             .level = LEVEL_HIGH},
    .wants = EVENT_ACCESS,
    .evaluate = evaluate,
};
