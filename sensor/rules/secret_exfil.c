#include "rule.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    const struct found_secret *found = draft->context;
    const struct secret *secret = &found->what;
    const char *where = describe_start(event, finding);
    finding->secret.kind = secret->format->kind;
    SET_TEXT(finding->secret.key_id, "%s", secret->key_id);
    ADD_TEXT(finding->message, " sent a secret (%s) to %s", secret->format->kind, where);
    describe_location(found->location, finding);
    SET_TEXT(finding->advice, "Revoke %s now, and find where the agent got it.",
             secret->key_id[0] ? secret->key_id : "it");
    describe_allow(event, finding);
}

/* Each kind and each key id is named at once, since each is another thing to revoke. */
static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct found_secret *found = event->outbound->tally.secrets;
    for (size_t i = 0; found && i < MOST_SECRETS; i++) {
        const struct secret *secret = &found[i].what;
        if (secret->format && !found[i].is_reported) {
            report(event,
                   &(struct finding_draft){.rule = &setting->info,
                                           .describe = describe,
                                           .context = &found[i],
                                           .subject = secret->key_id[0] ? secret->key_id
                                                                        : secret->format->kind});
        }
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
