#include "findings.h"

#include <inttypes.h>

#include "agent/agents.h"

enum { MARKS_PER_WORK = 2 };
/* A record of a few bytes can point to a long name. */
enum { SHORTEST_RECORD = 12, BYTES_PER_ANSWER = 128 };
/* The windows of all agents take this for each of limits.names. */
enum { WINDOW_BYTES_PER_NAME = 256 };

struct judged {
    const struct evaluator *rules;
    struct rule_event *event;
    bool is_served;
    const struct sigma_match *match;
};

/* Enough of the event that opened a window to report it when that ends. */
struct witness {
    const struct evaluator *rules;
    struct reporter *reporter;
    struct agents *agents;
    struct agent_id agent;
    struct ends ends;
    struct target target;
    struct stamp stamp;
    bool is_served, is_dns;
    char name[DNS_MAX_NAME + 1];
};

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    const struct judged *judged = draft->context;
    const struct sigma_match *match = judged->match;
    const char *where = describe_start(event, finding);
    ADD_TEXT(finding->message, " %s %s: %s", judged->is_served ? "was called by" : "to",
             judged->is_served ? finding->target : where, draft->rule->name);
    if (finding->call.tool[0]) {
        ADD_TEXT(finding->message, ", in a call of %s", finding->call.tool);
    }
    if (match->timespan) {
        ADD_TEXT(finding->message, " (%zu %s%s within %s)", match->count, match->unit,
                 match->count == 1 || match->is_measure ? "" : "s", match->timespan);
    }
    if (!judged->is_served) {
        describe_allow(event, finding);
    }
}

/* A correlation folds by its group, and a caller by its address, since its port changes. */
static void report_match(void *context, const struct sigma_match *match) {
    struct judged *judged = context;
    char subject[ADDRESS_TEXT_SIZE] = "";
    if (match->timespan) {
        SET_TEXT(subject, "%" PRIx64, match->group);
    } else if (judged->is_served) {
        address_format(&judged->event->target->endpoint.address, subject);
    }
    judged->match = match;
    report(judged->event, &(struct finding_draft){.rule = match->rule,
                                                  .describe = describe,
                                                  .context = judged,
                                                  .subject = subject,
                                                  .spans_targets = *subject != '\0'});
}

static bool is_allowed(void *context, const struct rule_info *rule) {
    return report_is_allowed(((const struct judged *)context)->event, rule);
}

static void remember(void *context, struct buffer *out) {
    const struct judged *judged = context;
    const struct rule_event *event = judged->event;
    struct witness witness = {judged->rules,    event->reporter,   event->agent->agents,
                              event->agent->id, event->ends,       *event->target,
                              event->stamp,     judged->is_served, event->dns_name.len > 0};
    slice_to_string(witness.is_dns ? event->dns_name : event_name(event), witness.name,
                    sizeof witness.name);
    buffer_add(out, slice_make(&witness, sizeof witness));
}

static void report_window(const struct sigma_closed_window *window) {
    const struct witness *witness = window->witness;
    struct sigma_match match;
    if (!sigma_window_matches(witness->rules->ruleset->sigma, window, &match)) {
        return;
    }
    struct target target = witness->target;
    struct rule_event event = {witness->reporter, agent_acquire(witness->agents, &witness->agent),
                               witness->ends, &target, .stamp = witness->stamp};
    target.name = target.name ? witness->name : NULL;
    *(witness->is_dns ? &event.dns_name : &event.host) = slice_of(witness->name);
    report_match(&(struct judged){witness->rules, &event, witness->is_served}, &match);
    agent_release(event.agent);
}

struct sigma_scratch *sigma_scratch_for(const struct env *env) {
    return sigma_scratch_new(env->clock, env->counters, env->limits->names * WINDOW_BYTES_PER_NAME,
                             report_window);
}

static void fill_fields(const struct rule_event *event, struct sigma_event *fields) {
    const struct target *target = event->target;
    fields->agent = event->agent->node.hash;
    fields->time = event->stamp.time;
    fields->source = fields->is_served ? target->endpoint : event->ends.source;
    fields->destination = fields->is_served ? event->ends.source : target->endpoint;
    fields->has_destination_address = target->has_address;
    fields->transport = event->ends.transport;
    fields->outcome = event->outcome;
    fields->process = event->process;
    fields->host = event_name(event);
    fields->method = event->method;
    fields->path = event->path;
    fields->query = event->query;
    fields->status = event->status;
    fields->is_decrypted = event->is_decrypted;
}

static size_t size_of(const struct sigma_event *fields) {
    const struct dns_message *dns = fields->dns;
    if (dns && dns->is_response) {
        return dns->records.len +
               size_min(dns->answer_count, dns->records.len / SHORTEST_RECORD) * BYTES_PER_ANSWER;
    }
    if (fields->call) {
        return fields->call->values.len;
    }
    return fields->request ? fields->request->target.len + fields->request->headers.len : 0;
}

void evaluate_sigma(const struct evaluator *rules, struct rule_event *event,
                    enum sigma_category category, struct sigma_event *fields) {
    struct agent *agent = event->agent;
    const uint64_t *stopped = &agent->env->counters->limit_pattern_work;
    uint64_t stopped_before = *stopped;
    if (!wants_sigma(rules, category) ||
        !work_spend(&agent->allowance, size_of(fields) * PRICE_BYTE_EXAMINED)) {
        return;
    }
    struct judged judged = {rules, event, fields->is_served};
    fill_fields(event, fields);
    size_t marks = sigma_evaluate(
        rules->ruleset->sigma, rules->sigma_scratch, agents_matcher(agent->agents), category,
        fields, &(struct sigma_listener){&judged, report_match, is_allowed, remember});
    work_charge(&agent->allowance,
                (*stopped - stopped_before) * PRICE_RUNAWAY_PATTERN + marks / MARKS_PER_WORK);
}
