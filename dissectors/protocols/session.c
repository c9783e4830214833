/* The session's entry points, and telling protocols apart by their first bytes. */
#include "http_syntax.h"
#include "protocol.h"

extern const struct protocol_type protocol_http1, protocol_tls;

struct sniffer {
    struct protocol base;
    struct protocol *chosen;
    size_t lost[2];        /* bytes, before any parser was chosen */
    bool settled;          /* the client has spoken; until then `chosen` is a guess */
    struct buffer opening; /* the client's first bytes, while too few to tell */
    /* While only raw bytes have been seen, a later turn of the client may show what they are. */
    unsigned turns_left;
    enum side speaker;
};

enum { OPENING_SIZE = sizeof HTTP2_PREFACE - 1, MOST_TURNS_TO_TELL = 16 };

static void choose(struct sniffer *self, const struct protocol_type *type) {
    struct session *session = self->base.session;
    struct protocol *guess = self->chosen;
    self->chosen = type->open(session, self->base.depth);
    if (guess && guess->ops == self->chosen->ops) {
        protocol_free(self->chosen);
        self->chosen = guess;
    } else if (guess) {
        protocol_free(guess);
        session->ignores[SERVER] = false;
    }
    for (enum side side = CLIENT; side <= SERVER; side++) {
        if (self->lost[side] && type == &protocol_http1) {
            self->chosen->ops->gap(self->chosen, side, self->lost[side]);
        }
        self->lost[side] = 0;
    }
}

static void pass_on(struct sniffer *self, enum side side, struct slice bytes) {
    const struct session *session = self->base.session;
    uint64_t requests = session->counters->http_requests;
    protocol_data(self->chosen, side, bytes);
    if (session->counters->http_requests != requests || session->depends_on_start) {
        self->turns_left = 0;
    }
    self->speaker = side;
}

static void settle(struct sniffer *self, const struct protocol_type *type) {
    choose(self, type);
    self->settled = true;
    self->turns_left = type == &protocol_http1 ? MOST_TURNS_TO_TELL : 0;
    pass_on(self, CLIENT, buffer_slice(&self->opening));
    buffer_free(&self->opening);
}

/* A pooled connection is mostly joined in the middle, and that may be the middle of a query. */
static void probe_again(struct sniffer *self, struct slice bytes) {
    const struct protocol_type *type = protocol_probe(self->base.session, CLIENT, bytes);
    self->turns_left--;
    if (type && type->joins_late) {
        settle(self, type);
    }
}

static bool starts_hello(struct slice bytes) {
    enum side sender;
    return tls_starts_record(bytes) && session_recognise_web(bytes, &sender) && sender == CLIENT;
}

static void sniffer_data(struct protocol *base, enum side side, struct slice bytes) {
    struct sniffer *self = (struct sniffer *)base;
    if (base->depth > MAX_PROTOCOL_DEPTH) {
        protocol_raw(base, side, bytes);
        return;
    }
    if (side == SERVER && !self->chosen) {
        choose(self, protocol_probe(base->session, SERVER, bytes));
    } else if (side == CLIENT && !self->settled) {
        if (self->opening.len || bytes.len < OPENING_SIZE) {
            buffer_fill(&self->opening, &bytes, OPENING_SIZE);
        }
        const struct protocol_type *type = protocol_probe(
            base->session, CLIENT, self->opening.len ? buffer_slice(&self->opening) : bytes);
        if (!type) {
            return;
        }
        settle(self, type);
    } else if (side == CLIENT && self->turns_left && starts_hello(bytes)) { /* after STARTTLS */
        settle(self, &protocol_tls);
    } else if (side == CLIENT && self->speaker == SERVER && self->turns_left) {
        probe_again(self, bytes);
    }
    pass_on(self, side, bytes);
}

static void sniffer_gap(struct protocol *base, enum side side, size_t len) {
    struct sniffer *self = (struct sniffer *)base;
    if (self->chosen) {
        self->chosen->ops->gap(self->chosen, side, len);
    } else {
        base->session->midstream = true;
        self->lost[side] += len;
    }
}

static void sniffer_flush(struct protocol *base) {
    protocol_flush(((struct sniffer *)base)->chosen);
}

static void sniffer_finish(struct protocol *base) {
    struct sniffer *self = (struct sniffer *)base;
    if (self->opening.len) {
        settle(self, &protocol_http1);
    }
    protocol_free(self->chosen);
}

static const struct protocol_ops sniffer_ops = {sizeof(struct sniffer), sniffer_data, sniffer_gap,
                                                sniffer_flush, sniffer_finish};

struct protocol *sniffer_new(struct session *session, int depth) {
    struct sniffer *self = protocol_new(&sniffer_ops, session, depth);
    self->opening.budget = session->budget;
    return &self->base;
}

static struct protocol *outermost(struct session *session) {
    if (!session->protocol) {
        session->protocol = sniffer_new(session, 0);
    }
    return session->protocol;
}

/* Once it has chosen for good, the sniffer would only be one more stop for every packet. */
static void retire_sniffer(struct session *session) {
    struct sniffer *sniffer = (struct sniffer *)session->protocol;
    if (session->protocol->ops == &sniffer_ops && sniffer->settled && !sniffer->turns_left) {
        session->protocol = sniffer->chosen;
        budget_free(session->budget, sniffer, sizeof *sniffer);
    }
}

void session_data(struct session *session, enum side side, struct slice bytes,
                  const struct position *at) {
    session->at = *at;
    session->piece_len = bytes.len;
    protocol_data(outermost(session), side, bytes);
    retire_sniffer(session);
}

void session_gap(struct session *session, enum side side, size_t len) {
    struct protocol *protocol = outermost(session);
    protocol->ops->gap(protocol, side, len);
    session->events->gap(session->context, side);
}

void session_flush(struct session *session) {
    session->holds_bytes = false;
    protocol_flush(session->protocol);
}

void session_finish(struct session *session) {
    protocol_free(session->protocol);
    session->protocol = NULL;
}

void session_prefetch(const struct session *session) {
    enum { TYPICAL_PARSER_SIZE = 352 };
    prefetch_bytes(session->protocol, TYPICAL_PARSER_SIZE);
}

bool session_recognise_web(struct slice bytes, enum side *side) {
    enum { HANDSHAKE = 22, CLIENT_HELLO = 1, SERVER_HELLO = 2 };
    int hello =
        tls_starts_record(bytes) && slice_at(bytes, 0) == HANDSHAKE && slice_at(bytes, 6) == 0
            ? slice_at(bytes, 5)
            : 0;
    bool from_server = http_starts_status(bytes) || hello == SERVER_HELLO;
    *side = from_server ? SERVER : CLIENT;
    return from_server || hello == CLIENT_HELLO || http_starts_request(bytes) ||
           slice_starts(bytes, HTTP2_PREFACE);
}

bool session_recognise(struct slice bytes, enum side *side) {
    return session_recognise_web(bytes, side) || postgres_starts_query(bytes) ||
           mysql_starts_query(bytes) || redis_starts_query(bytes) || mongodb_starts_query(bytes);
}
