#include "access.h"
#include "report/triggers.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    const char *where = describe_start(event, finding);
    ADD_TEXT(finding->message, " received credentials from the metadata service %s", where);
    SET_TEXT(finding->advice,
             "Treat them as exposed: revoke the role's sessions and review their use.%s",
             event->imds.version == 1 ? " Enforce IMDSv2." : "");
    trigger_explain(event, finding);
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    report(event, &(struct finding_draft){.rule = &setting->info, .describe = describe});
}

const struct rule rule_imds_credentials = {
    .info = {.id = "imds-credentials",
             .name = "Agent received cloud credentials",
             .description = "A metadata endpoint's reply to an agent held credentials.",
             .techniques = NAMES("T1552.005"),
             .references = ADVISORY,
             .level = LEVEL_CRITICAL},
    .wants = EVENT_CREDENTIALS,
    .evaluate = evaluate,
};
