/* What a delivery needs of a server that takes findings: Redis, syslog or a webhook. */
#pragma once

#include "batch.h"
#include "egret/level.h"
#include "output/net/dialler.h"
#include "output/render.h"

/* The settings that every destination has. Strings are NULL when not set. */
struct delivery_settings {
    char *url, *spool;
    enum format format;
    struct tls_files tls;
    size_t timeout_seconds, drain_seconds, queue_bytes, spool_bytes;
};

enum { MOST_DESTINATION_COUNTERS = 3 };

/* A count of findings that only one type of destination keeps. */
struct destination_counter {
    const char *name;
    const char *meaning; /* follows "findings that" */
    bool is_loss;        /* which makes the exit status 3 */
};

/* What a call of send() has to say. It starts as all zeros. */
struct send_report {
    struct problem failure;
    struct problem warning; /* of a call that worked, but not in full */
    uint64_t counts[MOST_DESTINATION_COUNTERS];
};

struct destination;

struct destination_type {
    const char *key;   /* in the configuration, /status and the names of metrics */
    const char *title; /* in sentences */
    const char *spool_option, *spool_metric; /* what sets its spool; how its metrics start */
    struct destination_counter counters[MOST_DESTINATION_COUNTERS];
    bool takes_notices; /* from the state, and not findings */
    /* Optional: tells the server how this sensor is doing. A failure holds up no finding. */
    void (*announce)(struct destination *destination, struct slice health);
    /* Optional: makes what is queued and sent in place of the finding. Called on another thread
     * than send(), so it changes nothing in the destination. */
    void (*wrap)(const struct destination *destination, enum level level, struct slice finding,
                 struct buffer *out, uint64_t counts[MOST_DESTINATION_COUNTERS]);
    /* Connects if need be. An empty batch only checks the server. After a failure the next batch
     * starts with the same findings. */
    bool (*send)(struct destination *destination, const struct finding_batch *batch,
                 struct send_report *report);
    void (*free)(struct destination *destination);
};

/* The first member of each type's own struct. */
struct destination {
    const struct destination_type *type;
    const struct delivery_settings *settings;
    const char *url; /* without credentials */
    struct dialler *dialler;
};

static inline void destination_free(struct destination *destination) {
    if (destination) {
        destination->type->free(destination);
    }
}
