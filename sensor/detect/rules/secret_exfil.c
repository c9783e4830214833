#include "detect/report.h"
#include "rules.h"

static void describe(const struct claim *claim, const struct scene *scene,
                     struct finding *finding) {
    (void)claim;
    const struct evidence *evidence = &scene->outbound->evidence;
    const struct secret *secret = &evidence->secret.what;
    const char *where = describe_start(scene, finding);
    finding->secret.kind = secret->format->kind;
    SET_TEXT(finding->secret.key_id, "%s", secret->key_id);
    ADD_TEXT(finding->message, " sent a secret (%s) to %s", secret->format->kind, where);
    describe_sighting(evidence->secret.sighting, finding);
    SET_TEXT(finding->advice, "Revoke %s now, and find where the agent got it.",
             secret->key_id[0] ? secret->key_id : "it");
    describe_allow(scene, finding);
}

static void judge(struct scene *scene) {
    if (scene->outbound->evidence.secret.what.format && !scene->outbound->reported_secret) {
        report(scene, &(struct claim){.rule = &rule_secret_exfil.info, .describe = describe});
    }
}

const struct rule rule_secret_exfil = {
    .info = {.id = "secret-exfil",
             .name = "Agent sent out a secret",
             .description = "A key or token of a known format left the network, plain or encoded.",
             .techniques = NAMES("T1048.003", "T1552"),
             .level = LEVEL_HIGH},
    .wants = EVENT_OUTBOUND,
    .judge = judge,
};
