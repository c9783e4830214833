#include "report.h"

#include <inttypes.h>

#include "agent_label.h"
#include "comment.h"
#include "describe.h"
#include "fold.h"
#include "incidents.h"
#include "mask.h"
#include "packet_keeper.h"
#include "policy/site.h"
#include "triggers.h"

enum { IDS_KEPT = 16 };

static enum taint taint_of(const struct rule_event *event, enum carrier carrier) {
    unsigned tainted = event->outbound ? event->outbound->tally.tainted : 0;
    if (tainted >> carrier & 1) {
        return TAINTED;
    }
    return tainted ? BESIDE_LEAK : UNSUSPECTED;
}

static void fill_request(const struct rule_event *event, struct finding *finding) {
    struct agent *agent = event->agent;
    if (host_is_name(event->host)) {
        bool is_tainted = event->call && event->call->has_data_in_address &&
                          is_same_site(event->host, slice_of(event->call->recipient));
        mask(agent, AS_HOST, event->host, is_tainted ? TAINTED : UNSUSPECTED, finding->domain,
             sizeof finding->domain);
    }
    mask(agent, AS_HOST, event->dns_name, UNSUSPECTED, finding->dns_name, sizeof finding->dns_name);
    mask(agent, AS_WORDS, event->method, UNSUSPECTED, finding->method, sizeof finding->method);
    mask(agent, AS_PATH, event->path, taint_of(event, CARRIER_PATH), finding->path,
         sizeof finding->path);
    mask(agent, AS_QUERY, event->query, taint_of(event, CARRIER_QUERY), finding->query,
         sizeof finding->query);
    mask(agent, AS_WORDS, event->user_agent, UNSUSPECTED, finding->user_agent,
         sizeof finding->user_agent);
    mask(agent, AS_NAME, event->call ? slice_of(event->call->tool) : event->tool, UNSUSPECTED,
         finding->call.tool, sizeof finding->call.tool);
    finding->status = event->status;
}

/* An agent can name a program, and choose its arguments. */
static void fill_process(const struct rule_event *event, struct finding *finding) {
    const struct process *process = event->process;
    struct process *shown = &finding->process;
    finding->looked_for_process = true;
    *shown = *process;
    mask(event->agent, AS_NAME, slice_of(process->name), UNSUSPECTED, shown->name,
         sizeof shown->name);
    mask(event->agent, AS_NAME, slice_of(process->executable), UNSUSPECTED, shown->executable,
         sizeof shown->executable);
    mask(event->agent, AS_COMMAND, slice_of(process->command_line), UNSUSPECTED,
         shown->command_line, sizeof shown->command_line);
}

static void fill_workload(const struct rule_event *event, struct finding *finding) {
    struct workload workload;
    if (workload_describe(event->reporter->workloads, event->ends.source_container, &workload)) {
        finding->workload = workload.names;
    }
}

/* From the packets alone, so that every run and every thread count gives the same. */
static void set_id(struct finding *finding) {
    struct buffer facts = {0};
    char source[ENDPOINT_TEXT_SIZE];
    buffer_printf(&facts, "%s %s %" PRIu32 " %s %s %" PRId64 " %" PRIu64, finding->rule->id,
                  endpoint_format(&finding->ends.source, source), finding->ends.tenant,
                  finding->target, finding->chain.origin, finding->stamp.time,
                  (uint64_t)finding->stamp.number);
    buffer_add_text(&facts, finding->message);
    event_id_make(buffer_slice(&facts), finding->id);
    buffer_free(&facts);
}

/* One packet can raise findings that read alike, as for two keys of one kind, and a SIEM keeps one
 * record for each id. So the first keeps its id, and the others' are made from it and their turn.
 */
static void make_id_unique(struct agent *agent, struct finding *finding) {
    static const char owner;
    struct {
        uint64_t hashes[IDS_KEPT];
        uint32_t uses[IDS_KEPT];
        size_t count;
    } *given = agent_state(agent, &owner, sizeof *given);
    uint64_t hash = hash_bytes(slice_of(finding->id), 0);
    for (size_t i = 0; i < size_min(given->count, IDS_KEPT); i++) {
        if (given->hashes[i] == hash) {
            char facts[2 * EVENT_ID_SIZE];
            SET_TEXT(facts, "%s %" PRIu32, finding->id, ++given->uses[i]);
            event_id_make(slice_of(facts), finding->id);
            return;
        }
    }
    given->hashes[given->count % IDS_KEPT] = hash;
    given->uses[given->count++ % IDS_KEPT] = 1;
}

static void build(const struct rule_event *event, const struct finding_draft *draft,
                  struct finding *finding) {
    work_charge(&event->agent->allowance, PRICE_FINDING);
    *finding = (struct finding){.rule = draft->rule,
                                .level = draft->rule->level,
                                .stamp = event->stamp,
                                .ends = event->ends,
                                .outcome = event->outcome,
                                .is_decrypted = event->is_decrypted};
    describe_target(event->agent, event->target, finding->target, sizeof finding->target);
    SET_TEXT(finding->protocol, "%s", event->protocol ? event->protocol : "");
    fill_request(event, finding);
    if (event->target->zone == ZONE_METADATA) {
        finding->imds.provider = event->imds.provider;
        finding->imds.version = event->imds.version;
    }
    if (event->process) {
        fill_process(event, finding);
    }
    fill_workload(event, finding);
    agent_label_make(&event->agent->id, &finding->workload, &finding->agent);
    draft->describe(draft, event, finding);
    set_id(finding);
    comment_weigh(event, draft, finding);
}

/* Names are hashed as they are shown, so a leak sent in pieces to ever new subdomains folds. */
static uint64_t hash_target(struct agent *agent, const struct target *target, bool with_port,
                            uint64_t seed) {
    char text[TARGET_SIZE] = "";
    if (target->name) {
        describe_name(agent, slice_of(target->name), text, sizeof text);
    }
    struct slice shown = slice_of(text);
    size_t mask_end = slice_find_last_byte(shown, ']');
    seed += with_port ? target->endpoint.port : 0;
    return target->name ? hash_bytes(slice_from(shown, mask_end < shown.len ? mask_end : 0), seed)
                        : HASH_OBJECT(target->endpoint.address, seed);
}

static uint64_t fold_key(const struct rule_event *event, const struct finding_draft *draft) {
    uint64_t key = hash_bytes(slice_of(draft->rule->id), event->agent->node.hash);
    key = hash_bytes(slice_of(draft->subject), key);
    if (!draft->spans_targets) {
        bool is_to_caller =
            event->outbound &&
            event->outbound->tally.receiver->is_caller; /* from a new port each time */
        key = hash_target(event->agent, event->target, !is_to_caller, key);
    }
    if (draft->origin) {
        key = hash_target(event->agent, &source_of(draft->origin)->target, true, key);
    }
    /* On a host, one program's finding must not hide another's. */
    return event->process ? hash_bytes(slice_of(event->process->command_line), key) : key;
}

bool report_is_allowed(const struct rule_event *event, const struct rule_info *rule) {
    struct attempt attempt = event_attempt(event);
    return policy_allows(event_policy(event), rule, &attempt);
}

bool report_would_fold(const struct rule_event *event, const struct finding_draft *draft) {
    return fold_find(event->reporter, fold_key(event, draft)) != NULL;
}

/* A read takes its trigger from its fold, and something else may have led to this one than to the
 * first. Routine repeats, to which nothing has led, are spared the search. */
static void renew_trigger(const struct rule_event *event, struct fold *fold) {
    if (fold->trigger.kind || fold->closing->trigger.kind) {
        struct finding repeat = {0};
        memcpy(repeat.domain, fold->closing->domain, sizeof repeat.domain);
        trigger_explain(event, &repeat);
        fold->trigger = repeat.trigger.kind ? repeat.trigger : fold->trigger;
    }
}

static void add_repeat(const struct rule_event *event, const struct finding_draft *draft,
                       struct fold *fold) {
    bool is_graver = draft->gravity > fold->gravity;
    if (!fold->closing) {
        fold->closing = allocate(sizeof *fold->closing);
        fold->rule_owner = counted_retain(event->reporter->rule_owner);
        build(event, draft, fold->closing);
    } else if (is_graver) {
        build(event, draft, fold->closing);
    }
    fold->gravity = is_graver ? draft->gravity : fold->gravity;
    fold->total_bytes += draft->bytes;
    fold->closing->stamp = event->stamp;
    if (draft->continues) {
        return;
    }
    event->reporter->env->counters->events_folded++;
    if (fold->repeats++ < 4 * (size_t)MOST_PATHS) {
        char path[TARGET_SIZE + SHOWN_SIZE] = "";
        if (draft->spans_targets) {
            describe_target(event->agent, event->target, path, TARGET_SIZE);
        }
        mask(event->agent, AS_PATH, event->path, taint_of(event, CARRIER_PATH), path + strlen(path),
             SHOWN_SIZE);
        fold_add_path(fold, path);
        if (!draft->origin) {
            renew_trigger(event, fold);
        }
    }
}

void report(struct rule_event *event, const struct finding_draft *draft) {
    struct reporter *reporter = event->reporter;
    if (report_is_allowed(event, draft->rule)) {
        reporter->env->counters->events_allowed++;
        return;
    }
    if (draft->never_folds) {
        struct finding finding;
        build(event, draft, &finding);
        make_id_unique(event->agent, &finding);
        incident_assign(event, draft, 0, &finding);
        keep_step(&(struct incident_step){event, draft, finding.incident, &finding});
        reporter->sink.finding(reporter->sink.context, &finding);
        return;
    }
    uint64_t key = fold_key(event, draft);
    struct fold *fold = fold_find(reporter, key);
    if (fold && draft->gravity > fold->gravity && !draft->continues) {
        fold_close(fold);
        fold = NULL;
    }
    if (fold) {
        add_repeat(event, draft, fold);
        incident_note_repeat(event, draft, key, fold->incident);
        keep_step(&(struct incident_step){event, draft, fold->incident_id});
    } else {
        struct finding finding;
        build(event, draft, &finding);
        make_id_unique(event->agent, &finding);
        uint64_t incident = incident_assign(event, draft, key, &finding);
        keep_step(&(struct incident_step){event, draft, finding.incident, &finding});
        reporter->sink.finding(reporter->sink.context, &finding);
        fold = fold_open(reporter, key, &finding);
        fold->incident = incident;
        fold->gravity = draft->gravity;
    }
    event->raised_as.raised = true;
    event->raised_as.fold_key = key;
    memcpy(event->raised_as.event_id, fold->first_id, EVENT_ID_SIZE);
}
