#include "report.h"

#include <inttypes.h>

#include "describe.h"
#include "fold.h"
#include "mask.h"

static enum suspicion suspicion_of(const struct rule_event *event, enum carrier carrier) {
    unsigned tainted = event->outbound ? event->outbound->evidence.tainted : 0;
    if (tainted >> carrier & 1) {
        return TAINTED;
    }
    return tainted ? BESIDE_LEAK : UNSUSPECTED;
}

static void fill_request(const struct rule_event *event, struct finding *finding) {
    struct agent *agent = event->agent;
    if (host_is_name(event->host)) {
        mask_host(agent, event->host, finding->domain, sizeof finding->domain);
    }
    mask_host(agent, event->dns_name, finding->dns_name, sizeof finding->dns_name);
    mask_words(agent, event->method, UNSUSPECTED, finding->method, sizeof finding->method);
    mask_path(agent, event->path, suspicion_of(event, CARRIER_PATH), finding->path,
              sizeof finding->path);
    mask_query(agent, event->query, suspicion_of(event, CARRIER_QUERY), finding->query,
               sizeof finding->query);
    mask_words(agent, event->user_agent, suspicion_of(event, CARRIER_HEADER), finding->user_agent,
               sizeof finding->user_agent);
    finding->status = event->status;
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

static void build(const struct rule_event *event, const struct finding_draft *draft,
                  struct finding *finding) {
    *finding = (struct finding){.rule = draft->rule,
                                .level = draft->rule->level,
                                .stamp = event->stamp,
                                .ends = event->ends,
                                .outcome = event->outcome};
    describe_target(event->agent, event->target, finding->target, sizeof finding->target);
    SET_TEXT(finding->protocol, "%s", event->protocol ? event->protocol : "");
    fill_request(event, finding);
    if (event->target->zone == ZONE_METADATA) {
        finding->imds.provider = event->imds.provider;
        finding->imds.version = event->imds.version;
    }
    if (event->process) {
        finding->looked_for_process = true;
        finding->process = *event->process;
        mask_words(event->agent, slice_of(event->process->command_line), UNSUSPECTED,
                   finding->process.command_line, sizeof finding->process.command_line);
    }
    draft->describe(draft, event, finding);
    set_id(finding);
}

/* Names are hashed as they are shown, so a leak sent in pieces to ever new subdomains folds. */
static uint64_t hash_target(struct agent *agent, const struct target *target, bool with_port,
                            uint64_t seed) {
    char text[TARGET_SIZE] = "";
    if (target->name) {
        mask_host(agent, slice_of(target->name), text, sizeof text);
    }
    struct slice shown = slice_of(text);
    size_t mask_end = slice_find_last_byte(shown, ']');
    seed += with_port ? target->endpoint.port : 0;
    return target->name ? hash_bytes(slice_from(shown, mask_end < shown.len ? mask_end : 0), seed)
                        : HASH_OBJECT(target->endpoint.address, seed);
}

static uint64_t fold_key(const struct rule_event *event, const struct finding_draft *draft) {
    uint64_t key = hash_bytes(slice_of(draft->rule->id), event->agent->node.hash);
    if (!draft->spans_targets) {
        bool is_to_caller =
            event->outbound &&
            event->outbound->evidence.receiver->is_caller; /* from a new port each time */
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

static void add_repeat(const struct rule_event *event, const struct finding_draft *draft,
                       struct fold *fold) {
    if (!fold->closing) {
        fold->closing = allocate(sizeof *fold->closing);
        fold->rule_owner = counted_retain(event->reporter->rule_owner);
        build(event, draft, fold->closing);
    }
    fold->total_bytes += draft->bytes;
    fold->closing->stamp = event->stamp;
    if (draft->continues) {
        return;
    }
    event->reporter->agents->counters->events_folded++;
    if (fold->repeats++ < 4 * (size_t)MOST_PATHS) {
        char path[TARGET_SIZE + SHOWN_SIZE] = "";
        if (draft->spans_targets) {
            describe_target(event->agent, event->target, path, TARGET_SIZE);
        }
        mask_path(event->agent, event->path, suspicion_of(event, CARRIER_PATH), path + strlen(path),
                  SHOWN_SIZE);
        fold_add_path(fold, path);
    }
}

void report(struct rule_event *event, const struct finding_draft *draft) {
    struct reporter *reporter = event->reporter;
    if (report_is_allowed(event, draft->rule)) {
        reporter->agents->counters->events_allowed++;
        return;
    }
    if (draft->never_folds) {
        struct finding finding;
        build(event, draft, &finding);
        reporter->sink.finding(reporter->sink.context, &finding);
        return;
    }
    uint64_t key = fold_key(event, draft);
    struct fold *fold = fold_find(reporter, key);
    if (fold) {
        add_repeat(event, draft, fold);
    } else {
        struct finding finding;
        build(event, draft, &finding);
        reporter->sink.finding(reporter->sink.context, &finding);
        fold = fold_open(reporter, key, &finding);
    }
    event->raised_as.raised = true;
    event->raised_as.fold_key = key;
    memcpy(event->raised_as.event_id, fold->first_id, EVENT_ID_SIZE);
}
