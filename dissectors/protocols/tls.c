/* The client's side of TLS (RFC 8446): its hello, and the sizes of its records. */
#include "protocol.h"

enum record_type { CHANGE_CIPHER_SPEC = 20, ALERT, HANDSHAKE, APPLICATION_DATA, HEARTBEAT };
enum { RECORD_HEADER_SIZE = 5, HANDSHAKE_HEADER_SIZE = 4, CLIENT_HELLO = 1, MAX_HELLO = 65536 };
enum { SERVER_NAME = 0, PROTOCOL_NAMES = 16, SUPPORTED_VERSIONS = 43, TLS_1_3 = 0x0304 };
/* What encryption adds to a record: a tag and the inner type, or a tag and an explicit nonce. */
enum { OVERHEAD_1_3 = 17, OVERHEAD_1_2 = 24 };

struct tls {
    struct protocol base;
    struct buffer header, hello;
    size_t record_len, remaining;
    uint8_t type;
    bool hello_done, lost;
    bool finishes_in_clear; /* before 1.3, Finished travels in a handshake record */
    bool changed_cipher, sent_finished;
};

static void read_extension(uint16_t type, struct reader *body, struct tls_hello *hello) {
    if (type == SERVER_NAME) {
        struct reader names = read_sized(body, 2);
        read_skip(&names, 1);
        hello->server_name = read_sized(&names, 2).rest;
    } else if (type == PROTOCOL_NAMES) {
        struct reader names = read_sized(body, 2);
        hello->first_protocol = read_sized(&names, 1).rest;
    } else if (type == SUPPORTED_VERSIONS) {
        for (struct reader versions = read_sized(body, 1); versions.rest.len;) {
            uint16_t version = read_be16(&versions);
            if (version > hello->version && version <= TLS_1_3) {
                hello->version = version;
            }
        }
    }
}

/* Also of a hello that was cut: the name may lie in the part that was seen. */
static void report_hello(struct tls *self) {
    struct session *session = self->base.session;
    struct reader r = reader_of(buffer_slice(&self->hello));
    struct tls_hello hello = {NO_BYTES, NO_BYTES, 0};
    if (!self->hello_done && read_u8(&r) == CLIENT_HELLO) {
        read_skip(&r, 3);
        hello.version = read_be16(&r);
        read_skip(&r, 32); /* random */
        read_sized(&r, 1); /* session */
        read_sized(&r, 2); /* cipher suites */
        read_sized(&r, 1); /* compression */
        read_skip(&r, 2);
        while (r.rest.len) {
            uint16_t type = read_be16(&r);
            struct reader body = read_sized(&r, 2);
            read_extension(type, &body, &hello);
        }
        session->counters->tls_hellos++;
        session->events->tls_hello(session->context, &hello);
    }
    self->hello_done = true;
    buffer_free(&self->hello);
}

static void gather_hello(struct tls *self, struct slice bytes) {
    if (!buffer_fill(&self->hello, &bytes, HANDSHAKE_HEADER_SIZE)) {
        return;
    }
    struct reader r = reader_of(slice_from(buffer_slice(&self->hello), 1));
    if (buffer_fill(&self->hello, &bytes,
                    size_min(HANDSHAKE_HEADER_SIZE + read_be24(&r), MAX_HELLO))) {
        report_hello(self);
    }
}

static void lose(struct tls *self) {
    report_hello(self);
    self->base.session->counters->streams_unparsed += !self->lost;
    self->lost = true;
}

static void start_record(struct tls *self) {
    struct reader r = reader_of(buffer_slice(&self->header));
    self->type = read_u8(&r);
    uint16_t version = read_be16(&r);
    self->record_len = self->remaining = read_be16(&r);
    if (self->type < CHANGE_CIPHER_SPEC || self->type > HEARTBEAT || version >> 8 != 3) {
        lose(self);
        protocol_raw(&self->base, CLIENT, buffer_slice(&self->header));
    }
    self->finishes_in_clear |= self->type == HANDSHAKE && self->changed_cipher;
    self->changed_cipher |= self->type == CHANGE_CIPHER_SPEC;
    self->header.len = 0;
}

static void advance(struct tls *self, size_t len) {
    struct session *session = self->base.session;
    self->remaining -= len;
    if (self->remaining || self->type != APPLICATION_DATA) {
        return;
    }
    bool is_finished = !self->finishes_in_clear && !self->sent_finished && self->hello_done;
    self->sent_finished = true;
    if (!is_finished) {
        session->events->tls_sent(
            session->context,
            size_less(self->record_len, self->finishes_in_clear ? OVERHEAD_1_2 : OVERHEAD_1_3));
    }
}

static void tls_data(struct protocol *base, enum side side, struct slice bytes) {
    struct tls *self = (struct tls *)base;
    if (side == SERVER) {
        base->session->ignores[SERVER] = true;
        return;
    }
    while (bytes.len && !self->lost) {
        if (self->remaining) {
            struct slice piece = slice_take(&bytes, self->remaining);
            if (self->type == HANDSHAKE && !self->hello_done) {
                gather_hello(self, piece);
            }
            advance(self, piece.len);
        } else if (buffer_fill(&self->header, &bytes, RECORD_HEADER_SIZE)) {
            start_record(self);
        }
    }
    /* Either ciphertext whose records were lost from view, or no TLS after all: treat it as both.
     */
    if (bytes.len) {
        base->session->events->tls_sent(base->session->context, bytes.len);
        protocol_raw(base, side, bytes);
    }
}

static void tls_gap(struct protocol *base, enum side side, size_t len) {
    struct tls *self = (struct tls *)base;
    if (side == CLIENT && !self->lost && len <= self->remaining) {
        report_hello(self);
        advance(self, len);
    } else if (side == CLIENT) {
        lose(self);
    }
}

static void tls_finish(struct protocol *base) {
    struct tls *self = (struct tls *)base;
    report_hello(self);
    buffer_free(&self->header);
}

static struct protocol *tls_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct tls), tls_data, tls_gap, NULL,
                                            tls_finish};
    struct tls *self = protocol_new(&ops, session, depth);
    self->header.budget = self->hello.budget = session->budget;
    return &self->base;
}

bool tls_starts_record(struct slice bytes) {
    int type = slice_at(bytes, 0);
    return bytes.len >= 3 && type >= CHANGE_CIPHER_SPEC && type <= APPLICATION_DATA &&
           slice_at(bytes, 1) == 3 && slice_at(bytes, 2) <= 4;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    (void)session;
    (void)side;
    return tls_starts_record(bytes) ? PROBE_YES : PROBE_NO;
}

const struct protocol_type protocol_tls = {probe, tls_new};
