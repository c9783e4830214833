#include "rule.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    const struct evidence *evidence = &event->outbound->evidence;
    const struct secret *secret = &evidence->secret.what;
    const char *where = describe_start(event, finding);
    finding->secret.kind = secret->format->kind;
    SET_TEXT(finding->secret.key_id, "%s", secret->key_id);
    ADD_TEXT(finding->message, " sent a secret (%s) to %s", secret->format->kind, where);
    describe_location(evidence->secret.location, finding);
    SET_TEXT(finding->advice, "Revoke %s now, and find where the agent got it.",
             secret->key_id[0] ? secret->key_id : "it");
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    if (event->outbound->evidence.secret.what.format && !event->outbound->reported_secret) {
        report(event, &(struct finding_draft){.rule = &setting->info, .describe = describe});
    }
}

const struct rule rule_secret_exfil = {
    .info = {.id = "secret-exfil",
             .name = "Agent sent out a secret",
             .description = "A key or token of a known format left the network, plain or encoded.",
             .techniques = NAMES("T1048.003", "T1552"),
             .level = LEVEL_HIGH},
    .wants = EVENT_OUTBOUND,
    .evaluate = evaluate,
};
