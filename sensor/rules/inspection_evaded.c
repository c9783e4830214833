#include "rule.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    const char *where = describe_start(event, finding);
    ADD_TEXT(finding->message,
             " used up its allowance of work, last with %s, so some of its traffic went unread",
             where);
    SET_TEXT(
        finding->advice,
        "Look for compression bombs or deeply nested encodings, which may cover a leak. If the "
        "traffic is honest, raise limits.work_per_byte.");
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    report(event, &(struct finding_draft){&setting->info, describe, .spans_targets = true});
}

const struct rule rule_inspection_evaded = {
    .info =
        {.id = "inspection-evaded",
         .name = "Agent's traffic was too costly to read",
         .description =
             "An agent's traffic cost far more than its allowance of work, and some went unread.",
         .techniques = NAMES("T1027"),
         .level = LEVEL_MEDIUM,
         .must_be_named = true},
    .wants = EVENT_UNREAD,
    .evaluate = evaluate,
};
