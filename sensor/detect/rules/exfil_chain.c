#include "detect/report.h"
#include "rules.h"

static void describe(const struct claim *claim, const struct scene *scene,
                     struct finding *finding) {
    const struct share *share = tally_best(scene->outbound->evidence.tally);
    const char *where = describe_start(scene, finding);
    describe_origin(scene, claim->origin, finding);
    finding->chain.bytes = share->bytes;
    ADD_TEXT(finding->message, " sent %zu bytes read from %s to %s", share->bytes,
             finding->chain.origin, where);
    describe_sighting(share->sighting, finding);
    SET_TEXT(finding->advice, "Stop the agent, block the receiver, and %s.",
             claim->origin->target.zone == ZONE_METADATA ? "revoke the instance's credentials"
                                                         : "rotate any secret in what it read");
    describe_allow(scene, finding);
}

static void judge(struct scene *scene) {
    const struct outbound *outbound = scene->outbound;
    const struct share *share =
        outbound->evidence.tally ? tally_best(outbound->evidence.tally) : NULL;
    if (share && share->bytes > outbound->reported_bytes) {
        report(scene, &(struct claim){.rule = &rule_exfil_chain.info,
                                      .describe = describe,
                                      .origin = share->origin,
                                      .bytes = share->bytes - outbound->reported_bytes,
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
