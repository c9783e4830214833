#include "rule.h"

enum { MIN_DIGITS };

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    const struct tally *tally = &event->outbound->tally;
    const char *where = describe_start(event, finding);
    ADD_TEXT(finding->message, " sent %s to %s",
             tally->hex.is_data_parameter ? "a data= parameter" : "text", where);
    describe_location(tally->hex.location, finding);
    SET_TEXT(finding->advice, "Check what the agent read just before, and who runs the receiver.");
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    if (event->outbound->tally.hex.found && !event->outbound->reported_hex) {
        report(event, &(struct finding_draft){.rule = &setting->info, .describe = describe});
    }
}

static void direct_search(const struct rule_setting *setting, struct search_options *search) {
    search->hex_min_digits = setting->options[MIN_DIGITS];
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
    .options = {[MIN_DIGITS] = {"min_digits", 32, 16, 65536}},
    .evaluate = evaluate,
    .direct_search = direct_search,
};
