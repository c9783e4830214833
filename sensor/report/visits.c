#include "visits.h"

#include "agent_label.h"
#include "describe.h"
#include "mask.h"

static void set_label(const struct rule_event *event, struct visit *visit) {
    struct workload workload;
    if (!workload_describe(event->reporter->workloads, event->ends.source_container, &workload)) {
        workload.names = (struct workload_names){0};
    }
    agent_label_make(&event->agent->id, &workload.names, &visit->label);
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
    set_label(event, &visit);
    if (host_is_name(name)) {
        describe_name(event->agent, name, visit.name, sizeof visit.name);
    }
    if (target->zone == ZONE_METADATA) {
        mask(event->agent, AS_PATH, event->path, UNSUSPECTED, visit.path, sizeof visit.path);
        mask(event->agent, AS_WORDS, event->user_agent, UNSUSPECTED, visit.user_agent,
             sizeof visit.user_agent);
    }
    return visit;
}

static void report_need(const struct rule_event *event, enum visit_kind kind) {
    const struct finding_sink *sink = &event->reporter->sink;
    struct need_seen seen = {visit_of(event, kind)};
    struct agent_label label;
    agent_label_make(&event->agent->id, &(struct workload_names){0}, &label);
    SET_TEXT(seen.agent, "%s", label.key);
    describe_target(event->agent, event->target, seen.target, sizeof seen.target);
    seen.is_narrow = hint_for_baseline(event, &seen.visit, &seen.keys);
    sink->need(sink->context, &seen);
}

void report_visit(const struct rule_event *event, enum visit_kind kind) {
    const struct finding_sink *sink = &event->reporter->sink;
    if (sink->visit && kind != VISIT_RECEIVER) {
        struct visit visit = visit_of(event, kind);
        sink->visit(sink->context, &visit);
        if ((kind == VISIT_INTERNAL || kind == VISIT_METADATA) && event->path.len) {
            visit.kind = VISIT_DOCUMENT;
            mask(event->agent, AS_PATH, event->path, UNSUSPECTED, visit.path, sizeof visit.path);
            sink->visit(sink->context, &visit);
        }
    }
    if (sink->need && kind != VISIT_OUTSIDE) {
        report_need(event, kind);
    }
}

void report_sharing(const struct rule_event *event, const struct origin *origin) {
    const struct finding_sink *sink = &event->reporter->sink;
    if (sink->visit) {
        struct visit visit = visit_of(event, VISIT_SHARED);
        describe_target(event->agent, &source_of(origin)->target, visit.origin,
                        sizeof visit.origin);
        mask(event->agent, AS_PATH, origin->path, UNSUSPECTED, visit.path, sizeof visit.path);
        sink->visit(sink->context, &visit);
    }
}

void report_tls(const struct rule_event *event, enum tls_verdict verdict) {
    static const char *const reasons[] = {[TLS_READ] = "",
                                          [TLS_NO_SECRET] = "no secret",
                                          [TLS_WRONG_SECRET] = "wrong secret",
                                          [TLS_UNKNOWN_SUITE] = "unsupported cipher suite",
                                          [TLS_LOST_HELLO] = "lost hello",
                                          [TLS_QUIC] = "QUIC"};
    const struct finding_sink *sink = &event->reporter->sink;
    if (sink->visit) {
        struct visit visit = {verdict == TLS_READ ? VISIT_TLS_READ : VISIT_TLS_CLOSED,
                              event->ends.source.address, .time = event->stamp.time};
        SET_TEXT(visit.name, "%s", reasons[verdict]);
        set_label(event, &visit);
        sink->visit(sink->context, &visit);
    }
}

struct contact *contact_with(const struct rule_event *event, int64_t since) {
    struct slice name = event_name(event);
    struct slice address = slice_make(&event->target->endpoint.address, sizeof(struct address));
    return contact_note(event->agent, name.len ? name : address, since);
}

void report_contacts(struct rule_event *event, const struct route *route, int64_t since) {
    for (size_t i = 0; i < route->count; i++) {
        event->target = &route->targets[i];
        if (event->target->zone == ZONE_EXTERNAL) {
            contact_with(event, since);
            report_visit(event, VISIT_OUTSIDE);
        }
    }
}

static void report_named(const struct rule_event *event, struct visit *visit) {
    const struct finding_sink *sink = &event->reporter->sink;
    visit->agent = event->ends.source.address;
    visit->time = event->stamp.time;
    set_label(event, visit);
    sink->visit(sink->context, visit);
}

void report_tool(const struct rule_event *event, struct slice tool) {
    if (event->reporter->sink.visit) {
        struct visit visit = {.kind = VISIT_TOOL};
        mask(event->agent, AS_NAME, tool, UNSUSPECTED, visit.name, TOOL_NAME_SIZE);
        report_named(event, &visit);
    }
}

void report_call(const struct rule_event *event, const struct call_story *story) {
    if (event->reporter->sink.visit) {
        struct visit visit = {.kind = VISIT_RECIPIENT, .is_allowed = !story->planter.kind};
        describe_recipient(event->agent, story, visit.name, sizeof visit.name);
        mask(event->agent, AS_NAME, slice_of(story->tool), UNSUSPECTED, visit.origin,
             TOOL_NAME_SIZE);
        report_named(event, &visit);
    }
}
