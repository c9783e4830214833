/* The shape that all stream parsers share, so that any of them can carry any other. */
#pragma once

#include "egret/session.h"

/* Tunnels and upgrades inside one another; deeper bytes are shown as raw. */
enum { MAX_PROTOCOL_DEPTH = 4 };

struct protocol {
    const struct protocol_ops *ops;
    struct session *session;
    int depth;
};

struct protocol_ops {
    size_t size; /* of the struct that begins with a struct protocol */
    void (*data)(struct protocol *self, enum side side, struct slice bytes);
    void (*gap)(struct protocol *self, enum side side, size_t len);
    void (*flush)(struct protocol *self); /* optional */
    void (*finish)(struct protocol *self);
};

static inline void *protocol_new(const struct protocol_ops *ops, struct session *session,
                                 int depth) {
    struct protocol *self = budget_allocate(session->budget, ops->size);
    *self = (struct protocol){ops, session, depth};
    return self;
}

static inline void protocol_data(struct protocol *self, enum side side, struct slice bytes) {
    if (bytes.len) {
        self->ops->data(self, side, bytes);
    }
}

static inline void protocol_flush(struct protocol *self) {
    if (self && self->ops->flush) {
        self->ops->flush(self);
    }
}

static inline void protocol_free(struct protocol *self) {
    if (self) {
        self->ops->finish(self);
        budget_free(self->session->budget, self, self->ops->size);
    }
}

static inline void protocol_raw(struct protocol *self, enum side side, struct slice bytes) {
    if (bytes.len) {
        self->session->events->raw(self->session->context, side, bytes);
    }
}

enum probe_result { PROBE_NO, PROBE_YES, PROBE_NEEDS_MORE /* for a client only */ };

struct protocol_type {
    /* Whether these are the first bytes of that side. */
    enum probe_result (*probe)(const struct session *session, enum side side, struct slice bytes);
    struct protocol *(*open)(struct session *session, int depth);
    bool joins_late; /* any turn of the client may show it, not only the first */
};

/* NULL if it takes more of the client's bytes to tell. */
const struct protocol_type *protocol_probe(const struct session *session, enum side side,
                                           struct slice bytes);

/* Picks a row of the table from the first bytes. */
struct protocol *sniffer_new(struct session *session, int depth);
/* `upgraded` is the exchange that asked for h2c and continues as stream 1, or NULL. */
struct protocol *http2_new(struct session *session, int depth, void *upgraded);
struct protocol *websocket_new(struct session *session, int depth);
/* Whether a client's segment plainly starts a message. */
bool websocket_starts_message(struct slice bytes);
bool tls_starts_record(struct slice bytes);
/* As session_recognise(), for HTTP and TLS alone. */
bool session_recognise_web(struct slice bytes, enum side *side);
/* Whether a segment plainly starts a query, and so is a client's. */
bool postgres_starts_query(struct slice bytes);
bool mysql_starts_query(struct slice bytes);
bool redis_starts_query(struct slice bytes);
bool mongodb_starts_query(struct slice bytes);

#define HTTP2_PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
