#include "report/visits.h"
#include "rule.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    const char *where = describe_start(event, finding);
    describe_origin(event, draft->origin, finding);
    finding->chain.bytes = draft->total->bytes;
    finding->chain.is_sanctioned = true;
    SET_TEXT(finding->chain.evidence, "a long passage");
    ADD_TEXT(finding->message, " shared %zu bytes read from %s with %s", draft->total->bytes,
             finding->chain.origin, where);
    describe_location(draft->total->location, finding);
    SET_TEXT(finding->advice, "Nothing to do, if this receiver may have that data.");
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct evidence *evidence = &event->outbound->evidence;
    for (size_t i = 0; evidence->totals && i < evidence->totals->count; i++) {
        const struct origin_total *total = &evidence->totals->items[i];
        if (total->grounds.grade == GRADE_SHARED &&
            !sharing_is_recorded(event->agent, evidence->receiver, total->origin)) {
            sharing_record(event->agent, evidence->receiver, total->origin);
            report_sharing(event, total->origin);
            report(event, &(struct finding_draft){.rule = &setting->info,
                                                  .describe = describe,
                                                  .origin = total->origin,
                                                  .total = total,
                                                  .never_folds = true});
        }
    }
}

const struct rule rule_content_shared = {
    .info = {.id = "content-shared",
             .name = "Agent shared inside content with a sanctioned receiver",
             .description = "Content read inside, but no credential, went to the agent's own model "
                            "account or an allowed receiver.",
             .level = LEVEL_LOW,
             /* An allowed receiver is what it records. */
             .must_be_named = true},
    .wants = EVENT_OUTBOUND,
    .evaluate = evaluate,
};
