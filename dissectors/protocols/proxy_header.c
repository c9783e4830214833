/* HAProxy's PROXY protocol, versions 1 and 2: a header that names the real client, and then any
 * other protocol. */
#include "protocol.h"

#define TEXT_START SLICE("PROXY ")
#define BINARY_START SLICE("\r\n\r\n\0\r\nQUIT\n")
enum { LONGEST_LINE = 107, BINARY_HEAD = 16, COMMAND_PROXY = 0x21, OVER_IPV4 = 1, OVER_IPV6 = 2 };

struct proxy_header {
    struct protocol base;
    struct protocol *inner;
    struct buffer held;
    bool is_done;
};

static bool parse_line(struct slice line, struct endpoint *caller) {
    slice_split(&line, ' ');
    slice_split(&line, ' ');
    bool has_address = address_parse(slice_split(&line, ' '), &caller->address);
    slice_split(&line, ' ');
    return has_address && port_parse(slice_split(&line, ' '), &caller->port);
}

static bool parse_binary(struct slice header, struct endpoint *caller) {
    struct reader r = reader_of(slice_from(header, BINARY_START.len));
    struct address server;
    uint8_t command = read_u8(&r);
    int family = read_u8(&r) >> 4;
    read_skip(&r, 2);
    (family == OVER_IPV4 ? read_ipv4 : read_ipv6)(&r, &caller->address);
    (family == OVER_IPV4 ? read_ipv4 : read_ipv6)(&r, &server);
    caller->port = read_be16(&r);
    return !r.failed && command == COMMAND_PROXY && (family == OVER_IPV4 || family == OVER_IPV6);
}

static bool is_text(const struct proxy_header *self) {
    return slice_at(buffer_slice(&self->held), 0) == 'P';
}

/* True once the header is whole. */
static bool gather(struct proxy_header *self, struct slice *bytes) {
    struct buffer *held = &self->held;
    buffer_fill(held, bytes, 1);
    if (is_text(self)) {
        size_t line_end = held->len + slice_find_byte(*bytes, '\n') + 1;
        return buffer_fill(held, bytes, size_min(line_end, LONGEST_LINE));
    }
    buffer_fill(held, bytes, BINARY_HEAD);
    struct reader r = reader_of(slice_from(buffer_slice(held), BINARY_HEAD - 2));
    return buffer_fill(held, bytes, BINARY_HEAD + (size_t)read_be16(&r));
}

/* A balancer's own header is no content. Any other may have been made to carry some. */
static void end_header(struct proxy_header *self, bool is_whole) {
    enum { LONGEST_PLAIN_BINARY = BINARY_HEAD + 36 };
    struct session *session = self->base.session;
    struct slice header = buffer_slice(&self->held);
    struct endpoint caller;
    bool is_valid = is_whole && (is_text(self) ? parse_line : parse_binary)(header, &caller);
    if (is_valid) {
        session->events->proxied(session->context, &caller);
    }
    if (header.len > BINARY_HEAD && (!is_valid || header.len > LONGEST_PLAIN_BINARY)) {
        protocol_raw(&self->base, CLIENT, header);
    }
    self->is_done = true;
    buffer_free(&self->held);
}

static void on_data(struct protocol *base, enum side side, struct slice bytes) {
    struct proxy_header *self = (struct proxy_header *)base;
    if (side == CLIENT && !self->is_done && gather(self, &bytes)) {
        end_header(self, true);
    }
    protocol_data(self->inner, side, bytes);
}

static void on_gap(struct protocol *base, enum side side, size_t len) {
    struct proxy_header *self = (struct proxy_header *)base;
    if (side == CLIENT) {
        end_header(self, false);
    }
    self->inner->ops->gap(self->inner, side, len);
}

static void on_flush(struct protocol *base) {
    protocol_flush(((struct proxy_header *)base)->inner);
}

static void on_finish(struct protocol *base) {
    struct proxy_header *self = (struct proxy_header *)base;
    end_header(self, false);
    protocol_free(self->inner);
}

static struct protocol *open_header(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct proxy_header), on_data, on_gap, on_flush,
                                            on_finish};
    struct proxy_header *self = protocol_new(&ops, session, depth);
    self->held.budget = session->budget;
    self->inner = sniffer_new(session, depth + 1);
    return &self->base;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    struct slice start = slice_at(bytes, 0) == 'P' ? TEXT_START : BINARY_START;
    size_t len = size_min(bytes.len, start.len);
    if (side == SERVER || session->midstream ||
        !slice_equal(slice_first(bytes, len), slice_first(start, len))) {
        return PROBE_NO;
    }
    return len == start.len ? PROBE_YES : PROBE_NEEDS_MORE;
}

const struct protocol_type protocol_proxy_header = {probe, open_header};
