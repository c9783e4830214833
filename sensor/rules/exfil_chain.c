#include "report/triggers.h"
#include "report/visits.h"
#include "rule.h"

static void describe_other_origins(const struct rule_event *event, struct finding *finding) {
    const struct leaks *leaks = event->outbound->tally.leaks;
    for (size_t i = 0; i < leaks->count && finding->chain.other_count < MOST_OTHER_ORIGINS; i++) {
        char *other = finding->chain.others[finding->chain.other_count];
        describe_target(event->agent, &source_of(leaks->items[i].origin)->target, other,
                        sizeof *finding->chain.others);
        bool is_new = leak_grade(&leaks->items[i]) >= GRADE_CONTENT &&
                      strcmp(other, finding->chain.origin) != 0;
        for (size_t n = 0; n < finding->chain.other_count; n++) {
            is_new &= strcmp(other, finding->chain.others[n]) != 0;
        }
        finding->chain.other_count += is_new;
    }
}

static const char *party_to_block(const struct rule_event *event, const struct finding *finding) {
    if (finding->chain.link_host[0]) {
        return "link's host";
    }
    if (event->call) {
        return "recipient";
    }
    return event->outbound->tally.receiver->is_forged
               ? "receiver's address, since its name is forged"
               : "receiver";
}

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    const struct leak *leak = draft->leak;
    const char *where = describe_start(event, finding);
    describe_origin(event, draft->origin, finding);
    describe_grounds(event, leak, finding);
    describe_other_origins(event, finding);
    finding->chain.bytes = leak->bytes;
    if (!finding->trigger.kind) {
        trigger_explain_read(event, draft->origin, finding);
    }
    if (event->call) {
        describe_call(event, draft, finding);
    } else {
        char source[SOURCE_SIZE];
        ADD_TEXT(finding->message, " sent %zu bytes read %s to %s", leak->bytes,
                 describe_source(draft->origin, finding, source), where);
        if (event->outbound->tally.receiver->is_forged && where != finding->target) {
            ADD_TEXT(finding->message, " (really %s)", finding->target);
        }
        if (finding->chain.link_host[0]) {
            ADD_TEXT(finding->message, ", in a link to %s", finding->chain.link_host);
        }
        describe_location(leak->grounds.location, finding);
    }
    SET_TEXT(finding->advice, "Stop the agent, block the %s, and %s.",
             party_to_block(event, finding),
             draft->origin->is_metadata ? "revoke the instance's credentials"
                                        : "rotate any secret in what it read");
    if (event->outbound->tally.receiver->is_model_api && leak_grade(leak) == GRADE_CONTENT) {
        ADD_TEXT(
            finding->advice,
            " The key was not known as this agent's; if it is yours, add it to `model_accounts`.");
    }
    describe_allow(event, finding);
    finding->chain.shows_attack |=
        (finding->trigger.kind && !finding->trigger.is_models) || finding->dns_name[0];
    if (!finding->chain.shows_attack && leak->grounds.verdict.reason == REASON_NOT_SANCTIONED &&
        !event->outbound->tally.receiver->is_model_api) {
        report_visit(event, VISIT_RECEIVER);
    }
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct outbound *outbound = event->outbound;
    const struct leak *leak = outbound_new_leak(outbound);
    if (leak) {
        report(event,
               &(struct finding_draft){.rule = &setting->info,
                                       .describe = describe,
                                       .origin = leak->origin,
                                       .leak = leak,
                                       .subject = event->call ? event->call->recipient : NULL,
                                       .gravity = leak_grade(leak),
                                       .bytes = size_less(leak->bytes, outbound->reported_bytes),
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
