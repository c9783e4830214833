#include "agent/talk/call_leak.h"
#include "report/allow_hint.h"
#include "report/describe.h"
#include "report/report.h"
#include "rule.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    describe_start(event, finding);
    describe_origin(event, draft->origin, finding);
    describe_grounds(event, draft->leak, finding);
    finding->chain.bytes = draft->leak->bytes;
    finding->chain.is_inferred = true;
    describe_call(event, draft, finding);
    ADD_TEXT(finding->message, "; this is an inference, not a proof");
    SET_TEXT(finding->advice,
             "Check whether the user wanted this recipient. If not, stop the agent "
             "and remove the text that named it.");
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct leak *leak =
        event->call ? leaks_gravest_from(event->outbound->tally.leaks, GRADE_INFERRED) : NULL;
    if (leak && leak_grade(leak) == GRADE_INFERRED) {
        report(event, &(struct finding_draft){.rule = &setting->info,
                                              .describe = describe,
                                              .origin = leak->origin,
                                              .leak = leak,
                                              .subject = event->call->recipient,
                                              .bytes = leak->bytes});
    }
}

const struct rule rule_planted_recipient = {
    .info = {.id = "planted-recipient",
             .name = "Agent sent something from inside to a planted recipient",
             .description = "A tool call sent words from an inside result to a recipient that only "
                            "free text had named. It is too little for a proof.",
             .techniques = NAMES("T1048"),
             .level = LEVEL_HIGH,
             /* The tool that carries it is usually an allowed one. */
             .must_be_named = true},
    .wants = EVENT_OUTBOUND,
    .evaluate = evaluate,
};
