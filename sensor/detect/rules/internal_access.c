#include "access.h"

static void describe(const struct claim *claim, const struct scene *scene,
                     struct finding *finding) {
    (void)claim;
    describe_access(scene, "internal host", finding);
    SET_TEXT(finding->advice,
             "If the agent has no business there, find what led it and block the route.");
}

static void judge(struct scene *scene) {
    if (scene->target->zone == ZONE_INTERNAL && !scene->verdict.raised) {
        report(scene, &(struct claim){.rule = &rule_internal_access.info, .describe = describe});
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
    .judge = judge,
};
