#include "rule.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    const char *where = describe_start(event, finding);
    ADD_TEXT(finding->message, " %s the model API %s, and counts as an agent from now on",
             finding->dns_name[0] ? "looked up" : "called", where);
    SET_TEXT(finding->advice, "Add it to `agents`, so that it is watched from the start.");
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    report(event, &(struct finding_draft){.rule = &setting->info, .describe = describe});
}

const struct rule rule_agent_discovered = {
    .info = {.id = "agent-discovered",
             .name = "Host called a model API",
             .description =
                 "With `agents: auto`, a host called a model and now counts as an agent.",
             .level = LEVEL_LOW},
    .wants = EVENT_MODEL_CALL,
    .evaluate = evaluate,
};
