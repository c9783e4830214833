/* For --evidence: what tells which packets and TLS secrets belong to an incident. Called from every
 * analysis thread. */
#pragma once

#include "egret/tls.h"
#include "report.h"

/* A finding, or a repeat that folded into one. */
struct incident_step {
    const struct rule_event *event;
    const struct finding_draft *draft;
    const char *incident;
    const struct finding *finding; /* NULL for a repeat */
};

struct packet_keeper {
    void (*step)(void *context, const struct incident_step *step);
    /* `is_read`: the secrets that are filed under these ids have opened the connection. */
    void (*tls)(void *context, const struct rule_event *event, const struct tls_ids *ids,
                bool is_read);
    void *context;
};

static inline void keep_step(const struct incident_step *step) {
    const struct packet_keeper *keeper = step->event->reporter->sink.keeper;
    if (keeper) {
        keeper->step(keeper->context, step);
    }
}

static inline void keep_tls(struct rule_event event, struct stamp stamp, const struct tls_ids *ids,
                            bool is_read) {
    const struct packet_keeper *keeper = event.reporter->sink.keeper;
    if (keeper) {
        event.stamp = stamp;
        keeper->tls(keeper->context, &event, ids, is_read);
    }
}
