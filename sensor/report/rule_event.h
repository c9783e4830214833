/* What a rule is shown: who, where, and as much of the message as is known. It borrows everything,
 * and its text is unmasked. */
#pragma once

#include "agent/contacts.h"
#include "agent/talk/call_leak.h"
#include "policy/cloud.h"
#include "reporter.h"

struct rule_event {
    struct reporter *reporter;
    struct agent *agent;
    struct ends ends; /* the source is the agent */
    const struct target *target;
    const struct process *process; /* NULL unless processes are looked up */
    struct stamp stamp;
    enum outcome outcome;
    const char *protocol;
    bool is_decrypted;
    struct slice host; /* the Host header without its port, or the TLS name */
    struct slice method, path, query, user_agent, dns_name;
    int status;
    struct imds imds;
    struct outbound *outbound;     /* the search of this message, if it is outbound */
    const struct call_story *call; /* if that is the search of a tool call */
    struct slice tool;             /* of a call that a Sigma rule is shown */
    struct contact *contact;       /* the agent's dealings with this target, for TLS */
    const struct volume *volume;   /* what has gone to this domain or host, for tunnels */
    struct finding_ref raised_as;  /* set by reporting */
};

static inline const struct policy *event_policy(const struct rule_event *event) {
    return event->reporter->env->policy;
}

static inline int64_t event_now(const struct rule_event *event) {
    return event->reporter->env->clock->now;
}

static inline struct attempt event_attempt(const struct rule_event *event) {
    return (struct attempt){&event->ends.source.address,
                            event->target,
                            event->host.len ? event->host : event->dns_name,
                            event->path,
                            event->user_agent,
                            event->process,
                            event->reporter->workloads,
                            event->ends.source_container,
                            event->call ? slice_of(event->call->recipient) : NO_BYTES};
}

/* The name that a proxy was asked for, else the one in the request or the TLS hello. */
static inline struct slice event_name(const struct rule_event *event) {
    return event->target->name ? slice_of(event->target->name) : event->host;
}
