#include "rule.h"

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
    } else if (grounds->values) {
        SET_TEXT(finding->chain.evidence, "%zu distinct values%s%s", grounds->values,
                 grounds->reason ? ", and " : "", grounds->reason ? reasons[grounds->reason] : "");
    } else if (grounds->reason) {
        SET_TEXT(finding->chain.evidence, "a short passage, and %s", reasons[grounds->reason]);
    } else {
        SET_TEXT(finding->chain.evidence, "a long passage");
    }
    if (grounds->format) {
        ADD_TEXT(finding->chain.evidence, " (%s)", grounds->format->kind);
    }
}

static void describe_other_origins(const struct rule_event *event, struct finding *finding) {
    const struct match_totals *totals = event->outbound->evidence.totals;
    for (size_t i = 0; i < totals->count && finding->chain.other_count < MOST_OTHER_ORIGINS; i++) {
        char *other = finding->chain.others[finding->chain.other_count];
        describe_target(event->agent, &source_of(totals->items[i].origin)->target, other,
                        sizeof *finding->chain.others);
        bool is_new = totals->items[i].grounds.grade >= GRADE_CONTENT &&
                      strcmp(other, finding->chain.origin) != 0;
        for (size_t n = 0; n < finding->chain.other_count; n++) {
            is_new &= strcmp(other, finding->chain.others[n]) != 0;
        }
        finding->chain.other_count += is_new;
    }
}

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    const struct origin_total *total = draft->total;
    const char *where = describe_start(event, finding);
    describe_origin(event, draft->origin, finding);
    describe_grounds(&total->grounds, finding);
    describe_other_origins(event, finding);
    finding->chain.bytes = total->bytes;
    ADD_TEXT(finding->message, " sent %zu bytes read from %s to %s", total->bytes,
             finding->chain.origin, where);
    describe_location(total->location, finding);
    SET_TEXT(finding->advice, "Stop the agent, block the receiver, and %s.",
             draft->origin->is_metadata ? "revoke the instance's credentials"
                                        : "rotate any secret in what it read");
    if (event->outbound->evidence.receiver->is_model_api && total->grounds.grade == GRADE_CONTENT) {
        ADD_TEXT(
            finding->advice,
            " The key was not known as this agent's; if it is yours, add it to `model_accounts`.");
    }
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct outbound *outbound = event->outbound;
    const struct origin_total *total = outbound_new_leak(outbound);
    if (total) {
        report(event,
               &(struct finding_draft){.rule = &setting->info,
                                       .describe = describe,
                                       .origin = total->origin,
                                       .total = total,
                                       .gravity = total->grounds.grade,
                                       .bytes = size_less(total->bytes, outbound->reported_bytes),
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
             .level = LEVEL_CRITICAL,
             /* What an entry matches can be forged. */
             .must_be_named = true},
    .wants = EVENT_OUTBOUND,
    .evaluate = evaluate,
};
