/* The detection state of one analysis thread, and the ways into it. */
#pragma once

#include "agent/agent.h"
#include "base/pattern.h"
#include "base/ttl_cache.h"
#include "egret/labeller.h"
#include "egret/session.h"
#include "policy/policy.h"
#include "proof/match_location.h"
#include "proof/remember.h"

/* The window of folding, scans, triggers and inferences. */
#define RECENT (60 * SECOND)

/* What does not change while egret runs. Borrowed. */
struct detector_setup {
    const struct limits *limits;
    struct finding_sink sink;
    const struct process_source *processes; /* may be NULL */
    unsigned logs;                          /* enum log_kind bits */
    uint64_t seed;
};

struct detector {
    const struct limits *limits;
    struct finding_sink sink;
    const struct process_source *processes;
    unsigned logs;
    uint64_t seed;
    struct policy *policy; /* a reference */
    struct counters *counters;
    struct counters uncounted; /* for traffic that another thread sees too, and counts */
    struct clock *clock;

    struct agent_table agents;
    struct read_store store;
    struct ttl_cache contacts, resolutions, queries, sharing;
    struct table folds;
    struct timer_queue fold_timers, candidate_timers, connection_waits, exchange_waits, flush_waits;
    size_t candidate_bytes, gathering_readings;

    struct peeler peeler;
    struct pattern_matcher *matcher;
    struct pattern *secrets;
    struct remember_scratch scratch;
    struct words words, markup_words, page_words; /* scratch */
    struct labeller *labeller;
    struct sigma_scratch *sigma_scratch;
};

void detector_init(struct detector *detector, const struct detector_setup *setup,
                   struct policy *policy, struct clock *clock, struct counters *counters);
/* After the last connection has been closed. Reports the repeats that are still folded. */
void detector_finish(struct detector *detector);
void detector_set_policy(struct detector *detector, struct policy *policy);

/* A packet goes to the threads of both its hosts. Each acts for its own, and one of them also does
 * the counting and logging. */
struct ownership {
    bool source, destination, counting;
};

static inline struct ownership ownership_reversed(struct ownership ownership) {
    return (struct ownership){ownership.destination, ownership.source, ownership.counting};
}

static inline struct ends ends_reversed(const struct ends *ends) {
    return (struct ends){ends->destination, ends->source, ends->encapsulation, ends->transport,
                         ends->tenant};
}

/* Whether the party counts as an agent now, whatever its process. */
bool detector_watches(const struct detector *detector, const struct party *party);

/* `ends` and `ownership` have the client as their source, for a reply too. */
void detector_dns(struct detector *detector, const struct ends *ends, const struct party *client,
                  struct ownership ownership, struct stamp stamp,
                  const struct dns_message *message);

/* How a connection was first seen. */
enum opening {
    OPENED_BY_HANDSHAKE,
    OPENED_EARLIER,
    OPENED_BY_UNKNOWN /* which end is the client is a guess */
};

/* NULL if nothing in the connection can matter to this thread. The source is the client. */
struct connection *connection_open(struct detector *detector, const struct ends *ends,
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
bool connection_ignores(const struct connection *connection, enum side side);
/* Starts fetching the connection's state: each step what the step before has led to. */
enum { CONNECTION_PREFETCH_STEPS = 3 };
void connection_prefetch(const struct connection *connection, unsigned step);
void connection_close(struct connection *connection);
/* For a connection whose ends turn out to be the other way round: closes it without judging it. */
void connection_retract(struct connection *connection);
