/* One share of the analysis: the flows and the detection state of some of the hosts. It runs on the
 * caller's thread, or on one of its own that is fed in batches. */
#pragma once

#include "flows.h"
#include "proof/losses.h"
#include "secrets/keyring.h"

struct gauges {
    uint64_t flows, agents, reassembly_bytes, proof_bytes;
    struct losses losses;
    struct closed_tls closed;
};

struct worker;

enum worker_mode {
    WORKER_INLINE,     /* on the caller's thread */
    WORKER_WAITED_FOR, /* the caller waits while the queue is full */
    WORKER_SHEDDING,   /* the caller never waits, and whoever causes a backlog loses packets */
};

struct secrets_setup {
    struct keyring *keyring; /* NULL if there can be no secrets */
    bool is_growing, has_probes;
};

/* The worker keeps a copy of the limits. */
struct worker *worker_new(const struct watcher_setup *setup, const struct secrets_setup *secrets,
                          struct ruleset *ruleset, enum worker_mode mode);
/* Ends all flows and reports what they hold. After worker_wait() that is done, and only the figures
 * are left. */
void worker_finish(struct worker *worker, int64_t now);
void worker_wait(struct worker *worker);
void worker_free(struct worker *worker);

/* False if the packet was shed. */
bool worker_packet(struct worker *worker, const struct routed_packet *routed);
/* Finishes with all lent payloads. */
void worker_let_go(struct worker *worker);
/* Hands over what has been gathered, and moves the clock. `ruleset`, if given, applies from here
 * on.
 */
void worker_flush(struct worker *worker, int64_t now, struct ruleset *ruleset);

/* As of the latest flush or batch. Safe from any thread. */
void worker_add_figures(struct worker *worker, struct counters *counters, struct gauges *gauges);
void counters_add(struct counters *total, const struct counters *more);
