/* HTTP/1 message framing (RFC 9112), as a state machine for each side. Whatever is no HTTP comes
 * out as raw bytes while the parser looks for the next message. */
#include "base/prefilter.h"
#include "egret/url.h"
#include "http_pairing.h"
#include "http_syntax.h"

enum state {
    BETWEEN, /* a message may start here */
    FIRST_LINE,
    HEADERS,
    SIZED_BODY,
    OPEN_BODY, /* ends with the connection */
    CHUNK_SIZE,
    CHUNK_DATA,
    TRAILERS,
    HUNTING,   /* in bytes that are no HTTP, or after a gap */
    SWITCHING, /* the client has asked for another protocol, and has no answer yet */
    SWITCHED,
};

enum { MAX_CHUNK_LINE = 4096 };

struct half {
    enum state state;
    struct buffer held;    /* the start of a head or of a chunk line */
    size_t shown;          /* how much of it has been shown as raw */
    size_t line_len;       /* of the unfinished header line, apart from CRs */
    uint64_t remaining;    /* of the body or the chunk */
    struct position start; /* of the message */
    struct http_pair *pair;
};

struct http1 {
    struct protocol base;
    struct half half[2];
    struct http_pairing pairing;
    enum http_switch asked_for;
    struct protocol *inner;
};

static struct slice unshown(const struct half *half) {
    return slice_from(buffer_slice(&half->held), half->shown);
}

static void drop_held(struct half *half) {
    buffer_free(&half->held);
    half->shown = 0;
}

static void end_message(struct http1 *self, enum side side, enum state next) {
    struct half *half = &self->half[side];
    if (half->pair) {
        if (half->pair->exchange) {
            self->base.session->events->body_end(half->pair->exchange, side);
        }
        pairing_release(&self->pairing, half->pair, side);
        half->pair = NULL;
    }
    half->state = next == BETWEEN && side == CLIENT && self->asked_for ? SWITCHING : next;
}

/* Gives up on what is held and looks for the next message. */
static void start_hunting(struct http1 *self, enum side side) {
    struct half *half = &self->half[side];
    end_message(self, side, HUNTING);
    protocol_raw(&self->base, side, unshown(half));
    drop_held(half);
}

static void start_body(struct http1 *self, enum side side, const struct http_head *head) {
    struct half *half = &self->half[side];
    if (head->is_chunked) {
        half->state = CHUNK_SIZE;
    } else if (head->content_length > 0) {
        half->state = SIZED_BODY;
        half->remaining = (uint64_t)head->content_length;
    } else if (side == SERVER && head->content_length < 0) {
        half->state = OPEN_BODY;
    } else {
        end_message(self, side, BETWEEN);
    }
}

static enum http_switch upgrade_named(struct slice name) {
    if (slice_is(name, "websocket")) {
        return SWITCH_WEBSOCKET;
    }
    return slice_is(name, "h2c") ? SWITCH_HTTP2 : SWITCH_OTHER;
}

static void start_inner(struct http1 *self, enum http_switch kind, void *exchange) {
    struct session *session = self->base.session;
    int depth = self->base.depth + 1;
    if (kind == SWITCH_WEBSOCKET) {
        self->inner = websocket_new(session, depth);
    } else if (kind == SWITCH_HTTP2) {
        self->inner = http2_new(session, depth, exchange);
    } else {
        self->inner = sniffer_new(session, depth);
    }
}

static void on_request(struct http1 *self, const struct http_head *head) {
    struct session *session = self->base.session;
    struct half *half = &self->half[CLIENT];
    session->counters->http_requests++;
    half->pair = pairing_add_request(
        &self->pairing, session->events->request(session->context, head), &half->start);
    half->pair->is_head = slice_is(head->method, "HEAD");
    self->asked_for = head->upgrade.len ? upgrade_named(head->upgrade) : SWITCH_NONE;
    if (slice_is(head->method, "CONNECT")) {
        struct url url = url_parse_authority(head->target);
        session->events->tunnel(session->context, url.host, url.port);
        self->asked_for = SWITCH_TUNNEL;
    }
    half->pair->asks_for = self->asked_for;
    start_body(self, CLIENT, head);
}

static void accept_switch(struct http1 *self, const struct http_head *head) {
    struct session *session = self->base.session;
    struct http_pair *pair = self->half[SERVER].pair;
    enum http_switch kind = head->status == 101 ? upgrade_named(head->upgrade) : SWITCH_TUNNEL;
    kind = head->status == 101 && !head->upgrade.len ? pair->asks_for : kind;
    bool continues = kind == SWITCH_HTTP2 && !self->inner && !pair->sending;
    void *exchange = pair->exchange;
    if (continues) {
        pair->exchange = NULL;
    }
    session->events->response(exchange, head);
    end_message(self, SERVER, SWITCHED);
    if (!self->inner) {
        start_inner(self, kind, continues ? exchange : NULL);
    }
    self->asked_for = kind ? kind : SWITCH_OTHER;
    if (self->half[CLIENT].state == SWITCHING || self->half[CLIENT].state == BETWEEN) {
        self->half[CLIENT].state = SWITCHED;
    }
}

static void refuse_switch(struct http1 *self, enum http_switch refused) {
    struct session *session = self->base.session;
    if (self->pairing.count || self->inner) {
        return; /* the client has asked again, or did not wait */
    }
    if (refused == SWITCH_TUNNEL) {
        session->events->tunnel_refused(session->context);
    }
    self->asked_for = SWITCH_NONE;
}

static void on_response(struct http1 *self, const struct http_head *head) {
    struct half *half = &self->half[SERVER];
    if (head->status >= 100 && head->status < 200 && head->status != 101) {
        half->state = BETWEEN;
        return;
    }
    struct http_pair *pair = half->pair = pairing_add_reply(&self->pairing, &half->start);
    if (head->status == 101 || (pair->asks_for == SWITCH_TUNNEL && head->status / 100 == 2)) {
        accept_switch(self, head);
        return;
    }
    self->base.session->events->response(pair->exchange, head);
    if (pair->asks_for) {
        refuse_switch(self, pair->asks_for);
    }
    if (pair->is_head || head->status == 204 || head->status == 304) {
        end_message(self, SERVER, BETWEEN);
    } else {
        start_body(self, SERVER, head);
    }
}

/* `tail` completes what is held. A head that came in one piece is parsed where it lies. */
static void finish_head(struct http1 *self, enum side side, struct slice tail) {
    struct half *half = &self->half[side];
    struct http_head head;
    if (half->held.len) {
        buffer_add(&half->held, tail);
        tail = buffer_slice(&half->held);
    }
    (side == CLIENT ? http_parse_request : http_parse_response)(tail, &head);
    self->base.session->counters->http_oddities += head.odd;
    (side == CLIENT ? on_request : on_response)(self, &head);
    drop_held(half);
}

/* Uses a head that will not be completed, if it is one at all. */
static void cut_head(struct http1 *self, enum side side) {
    struct half *half = &self->half[side];
    struct slice text = buffer_slice(&half->held);
    if (half->state == HEADERS ||
        (half->state == FIRST_LINE && side == CLIENT && http_starts_request(text))) {
        finish_head(self, side, NO_BYTES);
    }
    start_hunting(self, side);
}

static bool may_start_message(enum side side, struct slice bytes) {
    return side == CLIENT ? http_may_start_request(bytes) : http_may_start_status(bytes);
}

static void hold_head(struct http1 *self, enum side side, struct slice *bytes) {
    struct session *session = self->base.session;
    struct half *half = &self->half[side];
    bool is_full = buffer_fill(&half->held, bytes, session->limits->header_bytes);
    struct slice text = buffer_slice(&half->held);
    if (is_full) {
        session->counters->limit_header += half->state == HEADERS || http_starts_request(text);
        cut_head(self, side);
    } else if (!may_start_message(side, text)) {
        start_hunting(self, side);
    } else {
        session->holds_bytes |= half->state == FIRST_LINE;
    }
}

static size_t head_room(const struct http1 *self, enum side side) {
    return size_less(self->base.session->limits->header_bytes, self->half[side].held.len);
}

PREFILTER(before_blank_line, "\n\n", "\n\r")

/* From the start of a line to that of one which is blank, or may be, or is the last. */
static size_t skip_header_lines(struct slice text, size_t at) {
    size_t end = prefilter_find(&before_blank_line, text, at - 1);
    return (end < text.len ? end : slice_find_last_byte(text, '\n')) + 1;
}

/* Looks for the blank line, from `at` on. */
static void read_headers(struct http1 *self, enum side side, struct slice *bytes, size_t at) {
    struct half *half = &self->half[side];
    struct slice allowed = slice_first(*bytes, head_room(self, side));
    while (at < allowed.len) {
        at = at ? skip_header_lines(allowed, at) : at;
        struct slice rest = slice_from(allowed, at);
        size_t len = slice_find_byte(rest, '\n');
        half->line_len += len - (len == 1 && slice_at(rest, 0) == '\r');
        at += len + 1;
        if (len < rest.len && half->line_len == 0) {
            finish_head(self, side, slice_take(bytes, at));
            return;
        }
        half->line_len = len < rest.len ? 0 : half->line_len;
    }
    hold_head(self, side, bytes);
}

static void read_first_line(struct http1 *self, enum side side, struct slice *bytes) {
    struct half *half = &self->half[side];
    struct slice allowed = slice_first(*bytes, head_room(self, side));
    size_t len = slice_find_byte(allowed, '\n') + 1;
    if (len > allowed.len) {
        hold_head(self, side, bytes);
        return;
    }
    struct slice line = slice_first(*bytes, len);
    if (half->held.len) {
        buffer_add(&half->held, slice_take(bytes, len));
        line = buffer_slice(&half->held);
        len = 0;
    }
    if (!(side == CLIENT ? http_is_request_line(line) : http_starts_status(line))) {
        start_hunting(self, side);
        protocol_raw(&self->base, side, slice_take(bytes, len));
    } else if (side == CLIENT && !http_has_version(line) && !slice_contains(line, " HTTP") &&
               bytes->len == len) {
        finish_head(self, side, slice_take(bytes, len)); /* HTTP/0.9 has no headers */
    } else {
        half->state = HEADERS;
        half->line_len = 0;
        read_headers(self, side, bytes, len);
    }
}

static void start_message(struct http1 *self, enum side side, struct slice bytes) {
    const struct session *session = self->base.session;
    struct half *half = &self->half[side];
    half->start = session->at;
    half->start.offset += (int64_t)session->piece_len - (int64_t)bytes.len;
    half->state = FIRST_LINE;
}

static void between(struct http1 *self, enum side side, struct slice *bytes) {
    if (is_space(slice_at(*bytes, 0))) {
        slice_take(bytes, 1);
    } else if (may_start_message(side, *bytes)) {
        start_message(self, side, *bytes);
    } else {
        self->half[side].state = HUNTING;
    }
}

static bool opens_segment(const struct http1 *self, struct slice bytes) {
    return bytes.len == self->base.session->piece_len;
}

/* Where the upgrade may have been missed, a WebSocket is known by its frames. */
static bool finds_websocket(struct http1 *self, struct slice bytes) {
    const struct session *session = self->base.session;
    if (self->inner || !(session->midstream || self->pairing.had_gap) ||
        !opens_segment(self, bytes) || !websocket_starts_message(bytes)) {
        return false;
    }
    cut_head(self, SERVER);
    start_inner(self, SWITCH_WEBSOCKET, NULL);
    self->half[CLIENT].state = self->half[SERVER].state = SWITCHED;
    self->inner->ops->gap(self->inner, CLIENT, 1);
    self->inner->ops->gap(self->inner, SERVER, 1);
    return true;
}

/* Messages mostly start where a segment does, so that place is given the benefit of the doubt. */
static void hunt(struct http1 *self, enum side side, struct slice *bytes) {
    size_t start = side == CLIENT ? http_find_request(*bytes) : http_find_status(*bytes);
    if (opens_segment(self, *bytes) && may_start_message(side, *bytes) &&
        (start == bytes->len || side == SERVER)) {
        start = 0;
    }
    protocol_raw(&self->base, side, slice_take(bytes, start));
    if (bytes->len) {
        start_message(self, side, *bytes);
    }
}

static void advance_body(struct http1 *self, enum side side, size_t len) {
    struct half *half = &self->half[side];
    half->remaining -= len;
    if (half->remaining == 0 && half->state == SIZED_BODY) {
        end_message(self, side, BETWEEN);
    } else if (half->remaining == 0) {
        half->state = CHUNK_SIZE;
    }
}

static void read_body(struct http1 *self, enum side side, struct slice *bytes) {
    struct half *half = &self->half[side];
    bool is_open = half->state == OPEN_BODY;
    if (side == CLIENT && half->pair->answered && opens_segment(self, *bytes) &&
        http_starts_request(*bytes)) {
        end_message(self, side, BETWEEN); /* refused early, as after Expect: the body never comes */
        return;
    }
    struct slice piece = slice_take(bytes, is_open ? bytes->len : half->remaining);
    self->base.session->events->body(half->pair->exchange, side, piece);
    if (!is_open) {
        advance_body(self, side, piece.len);
    }
}

/* Extensions and trailers mean nothing to the message, but they can carry anything. */
static bool use_chunk_line(struct http1 *self, enum side side, struct slice line) {
    struct half *half = &self->half[side];
    if (half->state == TRAILERS) {
        protocol_raw(&self->base, side, line);
        if (!line.len) {
            end_message(self, side, BETWEEN);
        }
    } else if (line.len) {
        if (!slice_to_number(slice_trim(slice_split(&line, ';')), 16, &half->remaining)) {
            return false;
        }
        protocol_raw(&self->base, side, line);
        half->state = half->remaining ? CHUNK_DATA : TRAILERS;
    }
    return true;
}

static void read_chunk_line(struct http1 *self, enum side side, struct slice *bytes) {
    struct half *half = &self->half[side];
    struct slice rest = *bytes;
    struct slice line = slice_take(&rest, slice_find_byte(*bytes, '\n') + 1);
    bool is_whole = slice_at(line, line.len - 1) == '\n';
    bool fits = half->held.len + line.len <= MAX_CHUNK_LINE;
    if (fits && (half->held.len || !is_whole)) {
        buffer_add(&half->held, line);
        line = buffer_slice(&half->held);
        *bytes = rest;
    }
    if (fits && !is_whole) {
        return;
    }
    if (fits && use_chunk_line(self, side, slice_trim(line))) {
        *bytes = rest;
        drop_held(half);
    } else {
        self->base.session->counters->http_oddities++;
        start_hunting(self, side);
    }
}

/* The client goes on before any answer is seen: with HTTP, or already with what it asked for. */
static void switch_early(struct http1 *self, struct slice bytes) {
    bool is_retry = slice_equal(slice_first(bytes, 8), slice_first(SLICE("CONNECT "), bytes.len));
    bool is_http = self->asked_for == SWITCH_TUNNEL
                       ? is_retry
                       : http_may_start_request(bytes) && !slice_starts(bytes, "PRI ");
    if (!self->asked_for || (is_http && !self->inner)) {
        self->half[CLIENT].state = BETWEEN;
        return;
    }
    if (!self->inner) {
        start_inner(self, self->asked_for, NULL);
    }
    self->half[CLIENT].state = SWITCHED;
}

static void step(struct http1 *self, enum side side, struct slice *bytes) {
    switch (self->half[side].state) {
    case BETWEEN:
        between(self, side, bytes);
        break;
    case FIRST_LINE:
        read_first_line(self, side, bytes);
        break;
    case HEADERS:
        read_headers(self, side, bytes, 0);
        break;
    case SIZED_BODY:
    case OPEN_BODY:
    case CHUNK_DATA:
        read_body(self, side, bytes);
        break;
    case CHUNK_SIZE:
    case TRAILERS:
        read_chunk_line(self, side, bytes);
        break;
    case HUNTING:
        if (side == SERVER || !finds_websocket(self, *bytes)) {
            hunt(self, side, bytes);
        }
        break;
    case SWITCHING:
        switch_early(self, *bytes);
        break;
    case SWITCHED:
        protocol_data(self->inner, side, slice_take(bytes, bytes->len));
        break;
    }
}

static void http1_data(struct protocol *base, enum side side, struct slice bytes) {
    struct http1 *self = (struct http1 *)base;
    if (side == CLIENT) {
        self->pairing.client_end = base->session->at.offset + (int64_t)base->session->piece_len;
    }
    while (bytes.len) {
        step(self, side, &bytes);
    }
}

static void http1_gap(struct protocol *base, enum side side, size_t len) {
    struct http1 *self = (struct http1 *)base;
    struct half *half = &self->half[side];
    if (half->state == SWITCHED) {
        self->inner->ops->gap(self->inner, side, len);
        return;
    }
    bool in_counted_bytes = half->state == SIZED_BODY || half->state == CHUNK_DATA;
    if (half->pair) {
        base->session->events->body_gap(half->pair->exchange, side);
    }
    if (in_counted_bytes && len <= half->remaining) {
        self->pairing.client_end += side == CLIENT ? (int64_t)len : 0;
        advance_body(self, side, len);
    } else if (half->state != OPEN_BODY) {
        cut_head(self, side);
        pairing_gap(&self->pairing, side);
    }
}

static void http1_flush(struct protocol *base) {
    struct http1 *self = (struct http1 *)base;
    struct half *half = &self->half[CLIENT];
    if (half->state == FIRST_LINE && !http_starts_request(buffer_slice(&half->held))) {
        protocol_raw(base, CLIENT, unshown(half));
        half->shown = half->held.len;
    }
    protocol_flush(self->inner);
}

static void http1_finish(struct protocol *base) {
    struct http1 *self = (struct http1 *)base;
    cut_head(self, CLIENT);
    cut_head(self, SERVER);
    pairing_finish(&self->pairing);
    protocol_free(self->inner);
}

static struct protocol *http1_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct http1), http1_data, http1_gap,
                                            http1_flush, http1_finish};
    struct http1 *self = protocol_new(&ops, session, depth);
    self->pairing.session = session;
    self->half[CLIENT].held.budget = self->half[SERVER].held.budget = session->budget;
    return &self->base;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    (void)session;
    (void)side;
    (void)bytes;
    return PROBE_YES;
}

const struct protocol_type protocol_http1 = {probe, http1_new};
