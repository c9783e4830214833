#include "detect/report.h"
#include "rules.h"

static void describe(const struct claim *claim, const struct scene *scene,
                     struct finding *finding) {
    const char *where = describe_start(scene, finding);
    describe_origin(scene, claim->origin, finding);
    finding->chain.bytes = claim->share->bytes;
    finding->chain.is_sanctioned = true;
    SET_TEXT(finding->chain.evidence, "a long passage");
    ADD_TEXT(finding->message, " shared %zu bytes read from %s with %s", claim->share->bytes,
             finding->chain.origin, where);
    describe_sighting(claim->share->sighting, finding);
    SET_TEXT(finding->advice, "Nothing to do, if this receiver may have that data.");
    describe_allow(scene, finding);
}

static void judge(struct scene *scene) {
    const struct evidence *evidence = &scene->outbound->evidence;
    for (size_t i = 0; evidence->tally && i < evidence->tally->count; i++) {
        const struct share *share = &evidence->tally->shares[i];
        if (share->grounds.grade == GRADE_SHARED &&
            !sharing_is_recorded(scene->agent, evidence->receiver, share->origin)) {
            sharing_record(scene->agent, evidence->receiver, share->origin);
            report_sharing(scene, share->origin);
            report(scene, &(struct claim){.rule = &rule_content_shared.info,
                                          .describe = describe,
                                          .origin = share->origin,
                                          .share = share,
                                          .never_folds = true});
        }
    }
}

const struct rule rule_content_shared = {
    .info = {.id = "content-shared",
             .name = "Agent shared inside content with a sanctioned receiver",
             .description = "Content read inside, but no credential, went to the agent's own model "
                            "account or an allowed receiver.",
             .level = LEVEL_LOW},
    .wants = EVENT_OUTBOUND,
    .judge = judge,
};
