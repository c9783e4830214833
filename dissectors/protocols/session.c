/* The session's entry points, and telling protocols apart by their first bytes. */
#include "http_syntax.h"
#include "protocol.h"

struct sniffer {
    struct protocol base;
    struct protocol *chosen;
    size_t lost[2];        /* bytes, before any parser was chosen */
    bool settled;          /* the client has spoken; until then `chosen` is a guess */
    struct buffer opening; /* the client's first bytes, while too few to tell */
};

enum kind { UNDECIDED, KIND_HTTP1, KIND_HTTP2, KIND_TLS, KIND_SOCKS, KIND_DNS };
enum { OPENING_SIZE = sizeof HTTP2_PREFACE - 1, SOCKS5_MOST_METHODS = 9 };

static bool is_tls_record(struct slice bytes) {
    int type = slice_at(bytes, 0);
    return bytes.len >= 3 && type >= 20 && type <= 23 && slice_at(bytes, 1) == 3 &&
           slice_at(bytes, 2) <= 4;
}

/* A server may send its SETTINGS frame before it hears the preface. */
static bool is_http2_settings(struct slice bytes) {
    struct reader r = reader_of(bytes);
    uint32_t len = read_be24(&r);
    return len % 6 == 0 && len <= 120 && read_be16(&r) == 0x0400 && read_be32(&r) == 0 && !r.failed;
}

static enum kind kind_of_client(const struct session *session, struct slice bytes) {
    int first = slice_at(bytes, 0);
    int second = slice_at(bytes, 1);
    struct slice preface = SLICE(HTTP2_PREFACE);
    if (slice_equal(slice_first(bytes, preface.len), slice_first(preface, bytes.len))) {
        return bytes.len < preface.len ? UNDECIDED : KIND_HTTP2;
    }
    if (bytes.len < 3) {
        return UNDECIDED;
    }
    if (is_tls_record(bytes)) {
        return KIND_TLS;
    }
    if (session->on_dns_port && !is_upper(first)) { /* no query is 16 KiB long */
        return KIND_DNS;
    }
    bool is_socks =
        (first == 5 && second >= 1 && second <= SOCKS5_MOST_METHODS) || (first == 4 && second == 1);
    return is_socks && !session->midstream ? KIND_SOCKS : KIND_HTTP1;
}

static enum kind kind_of_server(const struct session *session, struct slice bytes) {
    if (is_tls_record(bytes)) {
        return KIND_TLS;
    }
    if (session->on_dns_port && !is_upper(slice_at(bytes, 0))) {
        return KIND_DNS;
    }
    return is_http2_settings(bytes) ? KIND_HTTP2 : KIND_HTTP1;
}

static struct protocol *parser_for(enum kind kind, struct session *session, int depth) {
    switch (kind) {
    case KIND_HTTP2:
        return http2_new(session, depth, NULL);
    case KIND_TLS:
        return tls_new(session, depth);
    case KIND_SOCKS:
        return socks_new(session, depth);
    case KIND_DNS:
        return dns_stream_new(session, depth);
    default:
        return http1_new(session, depth);
    }
}

static void choose(struct sniffer *self, enum kind kind) {
    struct session *session = self->base.session;
    struct protocol *guess = self->chosen;
    self->chosen = parser_for(kind, session, self->base.depth);
    if (guess && guess->ops == self->chosen->ops) {
        protocol_free(self->chosen);
        self->chosen = guess;
    } else if (guess) {
        protocol_free(guess);
        session->ignores[SERVER] = false;
    }
    for (enum side side = CLIENT; side <= SERVER; side++) {
        if (self->lost[side] && kind == KIND_HTTP1) {
            self->chosen->ops->gap(self->chosen, side, self->lost[side]);
        }
        self->lost[side] = 0;
    }
}

static void settle(struct sniffer *self, enum kind kind) {
    choose(self, kind);
    self->settled = true;
    protocol_data(self->chosen, CLIENT, buffer_slice(&self->opening));
    buffer_free(&self->opening);
}

static void sniffer_data(struct protocol *base, enum side side, struct slice bytes) {
    struct sniffer *self = (struct sniffer *)base;
    if (base->depth > MAX_PROTOCOL_DEPTH) {
        protocol_raw(base, side, bytes);
        return;
    }
    if (side == SERVER && !self->chosen) {
        choose(self, kind_of_server(base->session, bytes));
    } else if (side == CLIENT && !self->settled) {
        if (self->opening.len || bytes.len < OPENING_SIZE) {
            buffer_fill(&self->opening, &bytes, OPENING_SIZE);
        }
        enum kind kind =
            kind_of_client(base->session, self->opening.len ? buffer_slice(&self->opening) : bytes);
        if (kind == UNDECIDED) {
            return;
        }
        settle(self, kind);
    }
    protocol_data(self->chosen, side, bytes);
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
        settle(self, KIND_HTTP1);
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
    if (session->protocol->ops == &sniffer_ops && sniffer->settled) {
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

bool session_recognise(struct slice bytes, enum side *side) {
    enum { HANDSHAKE = 22, CLIENT_HELLO = 1, SERVER_HELLO = 2 };
    int hello = is_tls_record(bytes) && slice_at(bytes, 0) == HANDSHAKE && slice_at(bytes, 6) == 0
                    ? slice_at(bytes, 5)
                    : 0;
    bool from_server = http_starts_status(bytes) || hello == SERVER_HELLO;
    *side = from_server ? SERVER : CLIENT;
    return from_server || hello == CLIENT_HELLO || http_starts_request(bytes) ||
           slice_starts(bytes, HTTP2_PREFACE);
}
