/* SOCKS 4, 4a and 5 (RFC 1928, with the passwords of RFC 1929). Each side is read without the
 * other, since the client may not wait and the server may not be seen. */
#include "protocol.h"

enum { MAX_MESSAGE = 1024, SOCKS4_GRANTED = 90 };
enum { PASSWORD_VERSION = 1, ADDRESS_V4 = 1, ADDRESS_NAME = 3, ADDRESS_V6 = 4 };

enum progress { NEGOTIATED, OPENED, REFUSED, NOT_SOCKS };

struct half {
    struct buffer held;
    bool greeted, done;
};

struct socks {
    struct protocol base;
    struct half half[2];
    struct protocol *inner;
    bool has_asked; /* for a tunnel, which the server may then refuse */
};

struct destination {
    char text[ADDRESS_TEXT_SIZE];
    struct slice host;
    uint16_t port;
};

static void use_address(struct destination *to, const struct address *address) {
    to->host = slice_of(address_format(address, to->text));
}

static struct slice read_terminated(struct reader *r) {
    struct slice text = read_bytes(r, slice_find_byte(r->rest, 0));
    read_skip(r, 1);
    return text;
}

static enum progress read_socks4_request(struct reader *r, struct destination *to) {
    static const struct network name_follows = {IPV4(0, 0, 0, 0), 120};
    struct address address;
    read_skip(r, 1);
    to->port = read_be16(r);
    read_ipv4(r, &address);
    use_address(to, &address);
    read_terminated(r); /* user */
    if (network_contains(&name_follows, &address) && address.bytes[15]) {
        to->host = read_terminated(r);
    }
    return OPENED;
}

static bool read_socks5_destination(struct reader *r, struct destination *to) {
    struct address address;
    read_skip(r, 1);
    uint8_t kind = read_u8(r);
    if (kind == ADDRESS_NAME) {
        to->host = read_sized(r, 1).rest;
    } else if (kind == ADDRESS_V4 || kind == ADDRESS_V6) {
        (kind == ADDRESS_V4 ? read_ipv4 : read_ipv6)(r, &address);
        use_address(to, &address);
    } else {
        return false;
    }
    to->port = read_be16(r);
    return true;
}

static enum progress read_request(const struct half *half, struct reader *r,
                                  struct destination *to) {
    uint8_t version = read_u8(r);
    if (!half->greeted && version == 4) {
        return read_socks4_request(r, to);
    }
    if (!half->greeted || version == PASSWORD_VERSION) {
        read_sized(r, 1);
        if (version == PASSWORD_VERSION) {
            read_sized(r, 1);
        }
        return NEGOTIATED;
    }
    read_skip(r, 1);
    return version == 5 && read_socks5_destination(r, to) ? OPENED : NOT_SOCKS;
}

static enum progress read_reply(const struct half *half, struct reader *r, struct destination *to) {
    uint8_t version = read_u8(r);
    uint8_t status = read_u8(r);
    if (version == 0) {
        read_skip(r, 6);
        return status == SOCKS4_GRANTED ? OPENED : REFUSED;
    }
    if ((version == 5 && !half->greeted) || version == PASSWORD_VERSION) {
        return NEGOTIATED;
    }
    if (version != 5 || !read_socks5_destination(r, to)) {
        return NOT_SOCKS;
    }
    return status == 0 ? OPENED : REFUSED;
}

/* Reads one message from what is held; false if it needs more. */
static bool read_message(struct socks *self, enum side side) {
    struct session *session = self->base.session;
    struct half *half = &self->half[side];
    struct reader r = reader_of(buffer_slice(&half->held));
    struct destination to = {.host = NO_BYTES};
    enum progress progress = (side == CLIENT ? read_request : read_reply)(half, &r, &to);
    if (r.failed && half->held.len < MAX_MESSAGE) {
        return false;
    }
    half->greeted = true;
    half->done = r.failed || progress != NEGOTIATED;
    if (r.failed || progress == NOT_SOCKS) {
        return true;
    }
    if (progress == OPENED && side == CLIENT) {
        self->has_asked = true;
        session->events->tunnel(session->context, to.host, to.port);
    } else if (progress == REFUSED && self->has_asked) {
        session->events->tunnel_refused(session->context);
    }
    buffer_drop_front(&half->held, half->held.len - r.rest.len);
    return true;
}

static void pass_held(struct socks *self, enum side side) {
    self->half[side].done = true;
    protocol_data(self->inner, side, buffer_slice(&self->half[side].held));
    buffer_free(&self->half[side].held);
}

static void socks_data(struct protocol *base, enum side side, struct slice bytes) {
    struct socks *self = (struct socks *)base;
    struct half *half = &self->half[side];
    while (!half->done) {
        buffer_fill(&half->held, &bytes, MAX_MESSAGE);
        if (!read_message(self, side)) {
            return;
        }
    }
    pass_held(self, side);
    protocol_data(self->inner, side, bytes);
}

static void socks_gap(struct protocol *base, enum side side, size_t len) {
    struct socks *self = (struct socks *)base;
    pass_held(self, side);
    self->inner->ops->gap(self->inner, side, len);
}

static void socks_flush(struct protocol *base) {
    protocol_flush(((struct socks *)base)->inner);
}

static void socks_finish(struct protocol *base) {
    struct socks *self = (struct socks *)base;
    pass_held(self, CLIENT);
    pass_held(self, SERVER);
    protocol_free(self->inner);
}

static struct protocol *socks_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct socks), socks_data, socks_gap,
                                            socks_flush, socks_finish};
    struct socks *self = protocol_new(&ops, session, depth);
    self->half[CLIENT].held.budget = self->half[SERVER].held.budget = session->budget;
    self->inner = sniffer_new(session, depth + 1);
    return &self->base;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    enum { MOST_METHODS = 9 };
    int first = slice_at(bytes, 0);
    int second = slice_at(bytes, 1);
    bool is_greeting =
        (first == 5 && second >= 1 && second <= MOST_METHODS) || (first == 4 && second == 1);
    return side == CLIENT && is_greeting && !session->midstream ? PROBE_YES : PROBE_NO;
}

const struct protocol_type protocol_socks = {probe, socks_new};
