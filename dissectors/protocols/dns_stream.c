/* DNS over TCP (RFC 7766): each message follows its length. */
#include "protocol.h"

struct dns_stream {
    struct protocol base;
    struct buffer held[2];
    bool lost[2];
};

static void give_up(struct dns_stream *self, enum side side) {
    self->base.session->counters->streams_unparsed++;
    self->lost[side] = true;
    protocol_raw(&self->base, side, buffer_slice(&self->held[side]));
    buffer_free(&self->held[side]);
}

/* Whatever its flag says, what a client sends is a query. A server has none to ask. */
static void hand_on(struct protocol *base, enum side side, struct dns_message *message,
                    struct slice bytes) {
    if (side == CLIENT) {
        message->is_response = false;
    } else if (!message->is_response) {
        protocol_raw(base, side, bytes);
        return;
    }
    base->session->events->dns(base->session->context, side, message);
}

static void dns_stream_data(struct protocol *base, enum side side, struct slice bytes) {
    struct dns_stream *self = (struct dns_stream *)base;
    struct buffer *held = &self->held[side];
    while (!self->lost[side] && buffer_fill(held, &bytes, 2)) {
        struct reader r = reader_of(buffer_slice(held));
        struct dns_message message;
        if (!buffer_fill(held, &bytes, 2 + (size_t)read_be16(&r))) {
            return;
        }
        if (dns_parse(slice_from(buffer_slice(held), 2), &message)) {
            hand_on(base, side, &message, buffer_slice(held));
            held->len = 0;
        } else {
            give_up(self, side);
        }
    }
    protocol_raw(base, side, bytes);
}

/* Senders write whole messages, so the next one most likely starts where the gap ends. */
static void dns_stream_gap(struct protocol *base, enum side side, size_t len) {
    (void)len;
    ((struct dns_stream *)base)->held[side].len = 0;
}

static void dns_stream_finish(struct protocol *base) {
    struct dns_stream *self = (struct dns_stream *)base;
    for (enum side side = CLIENT; side <= SERVER; side++) {
        if (self->held[side].len) {
            give_up(self, side);
        }
        buffer_free(&self->held[side]);
    }
}

static struct protocol *dns_stream_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct dns_stream), dns_stream_data,
                                            dns_stream_gap, NULL, dns_stream_finish};
    struct dns_stream *self = protocol_new(&ops, session, depth);
    self->held[CLIENT].budget = self->held[SERVER].budget = session->budget;
    return &self->base;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    (void)side;
    /* A capital starts HTTP: no message is 16 KiB long. */
    return session->on_dns_port && !is_upper(slice_at(bytes, 0)) ? PROBE_YES : PROBE_NO;
}

const struct protocol_type protocol_dns = {probe, dns_stream_new};
