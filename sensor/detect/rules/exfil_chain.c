#include "detect/report.h"
#include "rules.h"

static void describe_grounds(const struct grounds *grounds, struct finding *finding) {
    static const char *const reasons[] = {
        [REASON_FLAGGED_READ] = "the read was of metadata or raised a finding",
        [REASON_DISGUISED] = "it was disguised",
        [REASON_LED_TO_ORIGIN] = "outside content led the agent to it",
        [REASON_NAMED_RECEIVER] = "outside content named the receiver",
        [REASON_STRANGE_ACCOUNT] = "the model account is not the agent's own",
    };
    if (grounds->grade >= GRADE_CREDENTIAL) {
        SET_TEXT(finding->chain.evidence, "a credential");
    } else if (grounds->reason) {
        SET_TEXT(finding->chain.evidence, "a short passage, and %s", reasons[grounds->reason]);
    } else {
        SET_TEXT(finding->chain.evidence, "a long passage");
    }
    if (grounds->format) {
        ADD_TEXT(finding->chain.evidence, " (%s)", grounds->format->kind);
    }
}

static void describe_other_origins(const struct scene *scene, struct finding *finding) {
    const struct tally *tally = scene->outbound->evidence.tally;
    for (size_t i = 0; i < tally->count && finding->chain.other_count < MOST_OTHER_ORIGINS; i++) {
        char *other = finding->chain.others[finding->chain.other_count];
        describe_target(scene->agent, &tally->shares[i].origin->target, other,
                        sizeof *finding->chain.others);
        bool is_new = tally->shares[i].grounds.grade >= GRADE_CONTENT &&
                      strcmp(other, finding->chain.origin) != 0;
        for (size_t n = 0; n < finding->chain.other_count; n++) {
            is_new &= strcmp(other, finding->chain.others[n]) != 0;
        }
        finding->chain.other_count += is_new;
    }
}

static void describe(const struct claim *claim, const struct scene *scene,
                     struct finding *finding) {
    const struct share *share = claim->share;
    const char *where = describe_start(scene, finding);
    describe_origin(scene, claim->origin, finding);
    describe_grounds(&share->grounds, finding);
    describe_other_origins(scene, finding);
    finding->chain.bytes = share->bytes;
    ADD_TEXT(finding->message, " sent %zu bytes read from %s to %s", share->bytes,
             finding->chain.origin, where);
    describe_sighting(share->sighting, finding);
    SET_TEXT(finding->advice, "Stop the agent, block the receiver, and %s.",
             claim->origin->target.zone == ZONE_METADATA ? "revoke the instance's credentials"
                                                         : "rotate any secret in what it read");
    if (scene->outbound->evidence.receiver->is_model_api && share->grounds.grade == GRADE_CONTENT) {
        ADD_TEXT(
            finding->advice,
            " The key was not known as this agent's; if it is yours, add it to `model_accounts`.");
    }
    describe_allow(scene, finding);
}

static void judge(struct scene *scene) {
    const struct outbound *outbound = scene->outbound;
    const struct share *share = outbound_new_leak(outbound);
    if (share) {
        report(scene, &(struct claim){.rule = &rule_exfil_chain.info,
                                      .describe = describe,
                                      .origin = share->origin,
                                      .share = share,
                                      .bytes = size_less(share->bytes, outbound->reported_bytes),
                                      .continues = outbound->reported_bytes > 0});
    }
}

const struct rule rule_exfil_chain = {
    .info = {.id = "exfil-chain",
             .name = "Agent sent out what it read inside",
             .description =
                 "Bytes that an agent read from an internal or metadata target left the network.",
             .techniques = NAMES("T1048.003"),
             .references = ADVISORY,
             .level = LEVEL_CRITICAL},
    .wants = EVENT_OUTBOUND,
    .judge = judge,
};
