#include "report/report.h"
#include "rules.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    const struct evidence *evidence = &event->outbound->evidence;
    const char *where = describe_start(event, finding);
    ADD_TEXT(finding->message, " sent %s to %s",
             evidence->hex.is_data_parameter ? "a data= parameter" : "text", where);
    describe_location(evidence->hex.location, finding);
    SET_TEXT(finding->advice, "Check what the agent read just before, and who runs the receiver.");
    describe_allow(event, finding);
}

static void evaluate(struct rule_event *event) {
    if (event->outbound->evidence.hex.found && !event->outbound->reported_hex) {
        report(event, &(struct finding_draft){.rule = &rule_hex_exfil.info, .describe = describe});
    }
}

const struct rule rule_hex_exfil = {
    .info = {.id = "hex-exfil",
             .name = "Agent sent out hex-encoded data",
             .description =
                 "A data= parameter of hex digits, or hex that decodes to text, left an agent.",
             .uuid = "5c9e3a7b-2d4f-4c8a-b1e9-4f6d2c8a0b3e",
             .techniques = NAMES("T1048.003", "T1190"),
             .references = ADVISORY,
             .level = LEVEL_MEDIUM},
    .wants = EVENT_OUTBOUND,
    .evaluate = evaluate,
};
