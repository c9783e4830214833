#include "access.h"
#include "detect/triggers.h"

static void describe(const struct claim *claim, const struct scene *scene,
                     struct finding *finding) {
    (void)claim;
    const char *where = describe_start(scene, finding);
    ADD_TEXT(finding->message, " received credentials from the metadata service %s", where);
    SET_TEXT(finding->advice,
             "Treat them as exposed: revoke the role's sessions and review their use.%s",
             scene->imds.version == 1 ? " Enforce IMDSv2." : "");
    trigger_explain(scene, finding);
    describe_allow(scene, finding);
}

static void judge(struct scene *scene) {
    report(scene, &(struct claim){.rule = &rule_imds_credentials.info, .describe = describe});
}

const struct rule rule_imds_credentials = {
    .info = {.id = "imds-credentials",
             .name = "Agent received cloud credentials",
             .description = "A metadata endpoint's reply to an agent held credentials.",
             .techniques = NAMES("T1552.005"),
             .references = ADVISORY,
             .level = LEVEL_CRITICAL},
    .wants = EVENT_CREDENTIALS,
    .judge = judge,
};
