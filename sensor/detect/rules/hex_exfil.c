#include "detect/report.h"
#include "rules.h"

static void describe(const struct claim *claim, const struct scene *scene,
                     struct finding *finding) {
    (void)claim;
    const struct evidence *evidence = &scene->outbound->evidence;
    const char *where = describe_start(scene, finding);
    ADD_TEXT(finding->message, " sent %s to %s",
             evidence->hex.is_data_parameter ? "a data= parameter" : "text", where);
    describe_sighting(evidence->hex.sighting, finding);
    SET_TEXT(finding->advice, "Check what the agent read just before, and who runs the receiver.");
    describe_allow(scene, finding);
}

static void judge(struct scene *scene) {
    if (scene->outbound->evidence.hex.found && !scene->outbound->reported_hex) {
        report(scene, &(struct claim){.rule = &rule_hex_exfil.info, .describe = describe});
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
    .judge = judge,
};
