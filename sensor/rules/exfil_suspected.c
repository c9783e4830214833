#include "rule.h"

static bool is_graver(const struct flagged_read *a, const struct flagged_read *b) {
    return a->has_credentials != b->has_credentials ? a->has_credentials : a->bytes > b->bytes;
}

/* The gravest recent read that came before the first contact, and that would fit in what was sent.
 */
static const struct flagged_read *read_that_fits(const struct rule_event *event) {
    const struct flagged_read *best = NULL;
    for (size_t i = 0; i < RECENT_READS; i++) {
        const struct flagged_read *read = &event->agent->flagged[i];
        bool fits = read->origin && event_now(event) - read->at <= RECENT &&
                    event->contact->first_at >= read->at &&
                    event->contact->tls_bytes >= read->bytes;
        best = fits && (!best || is_graver(read, best)) ? read : best;
    }
    return best;
}

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    const char *where = describe_start(event, finding);
    describe_origin(event, draft->origin, finding);
    finding->chain.is_inferred = true;
    ADD_TEXT(finding->message,
             " read %zu bytes from %s, then sent %zu over TLS to %s, which was new to it; a leak "
             "is an inference from timing and size, not proved",
             read_that_fits(event)->bytes, finding->chain.origin, event->contact->tls_bytes, where);
    SET_TEXT(finding->advice, "Check the receiver and the agent's own log; if it is unknown, treat "
                              "what was read as leaked.");
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct flagged_read *read = read_that_fits(event);
    if (read && !model_is_api_name(event_policy(event), event_name(event))) {
        report(event, &(struct finding_draft){
                          .rule = &setting->info, .describe = describe, .origin = read->origin});
    }
}

const struct rule rule_exfil_suspected = {
    .info =
        {.id = "exfil-suspected",
         .name = "Agent may have sent out what it read, over TLS",
         .description =
             "Soon after a reported read, an agent sent at least as much over TLS to a new host.",
         .techniques = NAMES("T1048.002"),
         .level = LEVEL_MEDIUM},
    .wants = EVENT_TLS_SENT,
    .evaluate = evaluate,
};
