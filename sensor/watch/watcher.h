/* The analysis of one thread: session events in, rule events out. It holds the state of each layer
 * below it. */
#pragma once

#include "closed_tls.h"
#include "egret/labeller.h"
#include "egret/session.h"
#include "rules/evaluate.h"

/* What does not change while egret runs. Borrowed. */
struct watcher_setup {
    const struct limits *limits;
    struct finding_sink sink;
    const struct process_source *processes; /* may be NULL */
    unsigned logs;                          /* enum log_kind bits */
    uint64_t seed;
    const struct secret_source *secrets;     /* NULL if none can come */
    const struct workload_source *workloads; /* may be NULL */
    const struct familiar_source *familiar;  /* may be NULL */
};

struct watcher {
    struct env env;
    struct losses losses;
    struct closed_tls closed;
    const struct process_source *processes;
    unsigned logs;
    const struct secret_source *secrets;
    struct agents *agents;
    struct reporter reporter;
    struct evaluator rules;
    struct ttl_cache queries; /* DNS, to know a mirror's duplicates */
    struct ttl_cache quic_hellos, quic_flows;
    struct ttl_cache volumes; /* of tunnel_watch.c */
    struct ttl_cache sigma_flows;
    struct table datagram_runs;
    struct timer_queue datagram_waits, datagram_idles;
    struct timer_queue connection_waits, exchange_waits, flush_waits, call_waits;
    struct allowance strangers; /* pays for parsing where neither end is an agent */
    struct labeller *labeller;
    struct counters uncounted; /* for traffic that another thread sees too, and counts */
};

void watcher_init(struct watcher *watcher, const struct watcher_setup *setup,
                  struct ruleset *ruleset, struct clock *clock, struct counters *counters);
/* After the last connection has been closed. Reports the repeats that are still folded. */
void watcher_finish(struct watcher *watcher);
void watcher_set_rules(struct watcher *watcher, struct ruleset *ruleset);

/* A packet goes to the threads of both its hosts. Each acts for its own, and one of them also does
 * the counting and logging. */
struct ownership {
    bool source, destination, counting;
};

static inline struct ownership ownership_reversed(struct ownership ownership) {
    return (struct ownership){ownership.destination, ownership.source, ownership.counting};
}

static inline struct ends ends_reversed(const struct ends *ends) {
    return (struct ends){ends->destination,     ends->source, ends->encapsulation,
                         ends->transport,       ends->tenant, ends->destination_container,
                         ends->source_container};
}

/* Whether the party counts as an agent now, whatever its process. */
bool watcher_watches(const struct watcher *watcher, const struct party *party);

/* The agent that sent a datagram, held for the caller; or NULL. */
struct agent *watcher_datagram_agent(struct watcher *watcher, const struct party *client);

/* `ends` and `ownership` have the client as their source, for a reply too. */
void watcher_dns(struct watcher *watcher, const struct ends *ends, const struct party *client,
                 struct ownership ownership, struct stamp stamp, const struct dns_message *message);

/* A UDP or ICMP payload, or the part of one that is not read as DNS. */
void watcher_datagram(struct watcher *watcher, const struct ends *ends, const struct party *client,
                      struct ownership ownership, struct stamp stamp, struct slice payload);

/* How a connection was first seen. */
enum opening {
    OPENED_BY_HANDSHAKE,
    OPENED_EARLIER,
    OPENED_BY_UNKNOWN /* which end is the client is a guess */
};

/* NULL if nothing in the connection can matter to this thread. The source is the client. */
struct connection *connection_open(struct watcher *watcher, const struct ends *ends,
                                   const struct parties *parties, struct ownership ownership,
                                   enum opening opening, struct stamp stamp, struct budget *budget);
void connection_answered(struct connection *connection);
void connection_refused(struct connection *connection);
void connection_data(struct connection *connection, enum side side, struct slice bytes,
                     const struct position *at);
void connection_gap(struct connection *connection, enum side side, size_t len);
void connection_stray(struct connection *connection, enum side side, struct slice bytes,
                      const struct position *at);
/* False if it could not be picked up again in mid-stream, as a WebSocket or a tunnel cannot. */
bool connection_can_resume(const struct connection *connection);
/* Whether what the client sends now may be meant for a host behind the server, as behind a proxy.
 */
bool connection_may_lead_on(const struct connection *connection, struct slice bytes);
bool connection_ignores(const struct connection *connection, enum side side);
/* Starts fetching the connection's state: each step what the step before has led to. */
enum { CONNECTION_PREFETCH_STEPS = 3 };
void connection_prefetch(const struct connection *connection, unsigned step);
void connection_close(struct connection *connection);
/* For a connection whose ends turn out to be the other way round: closes it without judging it. */
void connection_retract(struct connection *connection);
