#include "report.h"

#include <inttypes.h>

#include "fold.h"
#include "mask.h"
#include "rules/rules.h"

void text_format(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out, size, format, arguments);
    va_end(arguments);
}

static void format_target(struct agent *agent, const struct target *target, char out[TARGET_SIZE]) {
    if (target->name) {
        mask_host(agent, slice_of(target->name), out, TARGET_SIZE - sizeof ":65535");
        text_format(out + strlen(out), sizeof ":65535", ":%u", target->endpoint.port);
    } else {
        endpoint_format(&target->endpoint, out);
    }
}

static enum suspicion suspicion_of(const struct rule_event *event, enum carrier carrier) {
    unsigned tainted = event->outbound ? event->outbound->evidence.tainted : 0;
    if (tainted >> carrier & 1) {
        return TAINTED;
    }
    return tainted ? BESIDE_LEAK : UNSUSPECTED;
}

static bool is_name(struct slice host) {
    struct host parsed;
    host_parse(host, &parsed);
    return host.len && !parsed.is_address;
}

static void fill_request(const struct rule_event *event, struct finding *finding) {
    struct agent *agent = event->agent;
    if (is_name(event->host)) {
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
    enum rule_number number = rule_find(slice_of(draft->rule->id));
    *finding =
        (struct finding){.rule = draft->rule,
                         .level = number < RULE_COUNT ? rule_level(event->detector->policy, number)
                                                      : draft->rule->level,
                         .stamp = event->stamp,
                         .ends = event->ends,
                         .outcome = event->outcome};
    format_target(event->agent, event->target, finding->target);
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
        key = hash_target(event->agent, &draft->origin->target, true, key);
    }
    /* On a host, one program's finding must not hide another's. */
    return event->process ? hash_bytes(slice_of(event->process->command_line), key) : key;
}

bool report_is_allowed(const struct rule_event *event, const struct rule_info *rule) {
    struct attempt attempt = event_attempt(event);
    return policy_allows(event->detector->policy, rule->id, &attempt);
}

bool report_would_fold(const struct rule_event *event, const struct finding_draft *draft) {
    return fold_find(event->detector, fold_key(event, draft)) != NULL;
}

static void add_repeat(const struct rule_event *event, const struct finding_draft *draft,
                       struct fold *fold) {
    if (!fold->closing) {
        fold->closing = allocate(sizeof *fold->closing);
        fold->policy = policy_retain(event->detector->policy);
        build(event, draft, fold->closing);
    }
    fold->total_bytes += draft->bytes;
    fold->closing->stamp = event->stamp;
    if (draft->continues) {
        return;
    }
    event->detector->counters->events_folded++;
    if (fold->repeats++ < 4 * (size_t)MOST_PATHS) {
        char path[TARGET_SIZE + SHOWN_SIZE] = "";
        if (draft->spans_targets) {
            format_target(event->agent, event->target, path);
        }
        mask_path(event->agent, event->path, suspicion_of(event, CARRIER_PATH), path + strlen(path),
                  SHOWN_SIZE);
        fold_add_path(fold, path);
    }
}

void report(struct rule_event *event, const struct finding_draft *draft) {
    struct detector *detector = event->detector;
    if (report_is_allowed(event, draft->rule)) {
        detector->counters->events_allowed++;
        return;
    }
    if (draft->never_folds) {
        struct finding finding;
        build(event, draft, &finding);
        detector->sink.finding(detector->sink.context, &finding);
        return;
    }
    uint64_t key = fold_key(event, draft);
    struct fold *fold = fold_find(detector, key);
    if (fold) {
        add_repeat(event, draft, fold);
    } else {
        struct finding finding;
        build(event, draft, &finding);
        detector->sink.finding(detector->sink.context, &finding);
        fold = fold_open(detector, key, &finding);
    }
    event->raised_as.raised = true;
    event->raised_as.fold_key = key;
    memcpy(event->raised_as.event_id, fold->first_id, EVENT_ID_SIZE);
}

static struct visit visit_of(const struct rule_event *event, enum visit_kind kind) {
    const struct target *target = event->target;
    struct visit visit = {kind,
                          event->ends.source.address,
                          target->endpoint,
                          target->has_address,
                          target->is_asked,
                          !event->raised_as.raised,
                          event->outcome == OUTCOME_FAILURE,
                          .time = event->stamp.time};
    struct slice name = event_name(event);
    if (is_name(name)) {
        mask_host(event->agent, name, visit.name, sizeof visit.name);
    }
    if (target->zone == ZONE_METADATA) {
        mask_path(event->agent, event->path, UNSUSPECTED, visit.path, sizeof visit.path);
        mask_words(event->agent, event->user_agent, UNSUSPECTED, visit.user_agent,
                   sizeof visit.user_agent);
    }
    return visit;
}

void report_visit(const struct rule_event *event, enum visit_kind kind) {
    const struct finding_sink *sink = &event->detector->sink;
    if (sink->visit) {
        struct visit visit = visit_of(event, kind);
        sink->visit(sink->context, &visit);
    }
}

void describe_target(struct agent *agent, const struct target *target, char *out, size_t size) {
    char whole[TARGET_SIZE];
    format_target(agent, target, whole);
    text_format(out, size, "%s", whole);
}

void report_sharing(const struct rule_event *event, const struct origin *origin) {
    const struct finding_sink *sink = &event->detector->sink;
    if (sink->visit) {
        struct visit visit = visit_of(event, VISIT_SHARED);
        describe_target(event->agent, &origin->target, visit.origin, sizeof visit.origin);
        mask_path(event->agent, origin->path, UNSUSPECTED, visit.path, sizeof visit.path);
        sink->visit(sink->context, &visit);
    }
}

const char *describe_start(const struct rule_event *event, struct finding *finding) {
    address_format(&event->ends.source.address, finding->message);
    if (finding->process.pid) {
        ADD_TEXT(finding->message, " (%s, pid %u)", finding->process.name, finding->process.pid);
    }
    if (finding->dns_name[0]) {
        return finding->dns_name;
    }
    return finding->domain[0] && event->target->zone == ZONE_EXTERNAL ? finding->domain
                                                                      : finding->target;
}

void describe_origin(const struct rule_event *event, const struct origin *origin,
                     struct finding *finding) {
    format_target(event->agent, &origin->target, finding->chain.origin);
    mask_path(event->agent, origin->path, UNSUSPECTED, finding->chain.path,
              sizeof finding->chain.path);
    memcpy(finding->chain.event_id, origin->raised_as.event_id, EVENT_ID_SIZE);
    finding->chain.stamp = origin->stamp;
    if (origin->trigger) {
        finding->trigger = *origin->trigger;
    }
}

void describe_location(struct match_location location, struct finding *finding) {
    static const char *const places[] = {"the path",   "the query",           "a header",
                                         "the body",   "a WebSocket message", "a TCP stream",
                                         "a DNS name", "a host name",         "its reply"};
    size_t count = location.encodings.count;
    finding->sent.carrier = carrier_name(location.carrier);
    finding->sent.encodings[0] = "plain";
    for (size_t i = 0; i < count; i++) {
        finding->sent.encodings[i] = encoding_name(location.encodings.list[count - 1 - i]);
        ADD_TEXT(finding->message, "%s%s", i ? " inside " : ", ", finding->sent.encodings[i]);
    }
    ADD_TEXT(finding->message, "%s in %s",
             count == 0   ? ", unencoded"
             : count == 1 ? "-encoded"
                          : "",
             places[location.carrier]);
}

/* Only such text goes into a line that someone will paste into YAML. */
static bool is_plain_pattern(const char *text) {
    for (const char *c = text; *c; c++) {
        if (!is_alnum(*c) && !is_one_of(*c, "-_./")) {
            return false;
        }
    }
    return *text;
}

void describe_allow(const struct rule_event *event, struct finding *finding) {
    const struct target *target = event->target;
    const char *name = target->name ? target->name : finding->domain;
    char address[ADDRESS_TEXT_SIZE];
    bool is_shown_whole = !target->name || strncmp(finding->target, name, strlen(name)) == 0;
    if ((target->name || target->zone == ZONE_EXTERNAL) && is_plain_pattern(name) &&
        is_shown_whole) {
        SET_TEXT(finding->allow, "{host: \"%s\"", name);
    } else if (target->has_address && !finding->dns_name[0]) {
        address_format(&target->endpoint.address, address);
        SET_TEXT(finding->allow,
                 address_is_v4(&target->endpoint.address) ? "{to: %s" : "{to: \"%s\"", address);
    } else {
        return;
    }
    ADD_TEXT(finding->allow, ", port: %u", target->endpoint.port);
    if (target->zone == ZONE_METADATA && is_plain_pattern(finding->path) &&
        strlen(finding->path) < SHOWN_SIZE / 2) {
        ADD_TEXT(finding->allow, ", path: \"%s\"", finding->path);
    }
    ADD_TEXT(finding->allow, is_plain_pattern(finding->rule->id) ? ", rules: [%s]}" : "}",
             finding->rule->id);
}
