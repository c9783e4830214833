#include "report/visits.h"
#include "rule.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    const char *where = describe_start(event, finding);
    describe_origin(event, draft->origin, finding);
    finding->chain.bytes = draft->leak->bytes;
    finding->chain.is_sanctioned = true;
    describe_grounds(event, draft->leak, finding);
    ADD_TEXT(finding->message, " shared %zu bytes read from %s with %s", draft->leak->bytes,
             finding->chain.origin, where);
    describe_location(draft->leak->grounds.location, finding);
    SET_TEXT(finding->advice, "Nothing to do, if this receiver may have that data.");
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct tally *tally = &event->outbound->tally;
    for (size_t i = 0; tally->leaks && i < tally->leaks->count; i++) {
        const struct leak *leak = &tally->leaks->items[i];
        if (leak_grade(leak) != GRADE_SHARED ||
            sharing_recorded_until(event->agent, tally->receiver, leak->origin)) {
            continue;
        }
        bool is_reported = sharing_is_reported(event->agent, tally->receiver, leak->origin);
        sharing_record(event->agent, tally->receiver, leak->origin);
        report_sharing(event, leak->origin);
        if (!is_reported) {
            report(event, &(struct finding_draft){.rule = &setting->info,
                                                  .describe = describe,
                                                  .origin = leak->origin,
                                                  .leak = leak,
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
