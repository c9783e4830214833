/* HTTP/2 (RFC 9113). Senders write whole frames, so after a gap each segment is tried as the start
 * of one. Until one fits, the side is shown as raw bytes. */
#include "base/list.h"
#include "egret/url.h"
#include "hpack.h"
#include "http_syntax.h"
#include "protocol.h"
#include "stores/grpc.h"

enum frame_type {
    DATA,
    HEADERS,
    PRIORITY,
    RST_STREAM,
    SETTINGS,
    PUSH_PROMISE,
    PING,
    GOAWAY,
    WINDOW_UPDATE,
    CONTINUATION
};
enum frame_flag { END_STREAM = 1, END_HEADERS = 4, PADDED = 8, HAS_PRIORITY = 32 };
enum { FRAME_HEADER_SIZE = 9, USUAL_SETTINGS = 120, STREAM_ID_MASK = 0x7fffffff };
enum { UNKNOWN_GAP = 1 << 30 }; /* so long that no parser takes it for part of its message */

struct stream {
    struct link link;
    void *exchange;
    struct session *inner; /* of the tunnel or WebSocket that its DATA frames carry, or NULL */
    int64_t carried[2];    /* bytes of that */
    struct grpc *grpc[2];
    enum grpc_sign grpc_sign[2]; /* until the first bytes of the body */
    bool is_tunnel;
    uint32_t id;
    bool has_response, ended[2];
};

struct frame_header {
    uint8_t type, flags;
    uint32_t stream;
};

struct half {
    size_t preface_left;
    struct buffer held; /* a frame's header */
    struct frame_header frame;
    bool in_frame, wants_padding_len, is_doubtful, lost, in_block;
    size_t remaining, padding;
    size_t before_block; /* bytes of a priority or a promised stream that have yet to come */
    struct frame_header block_opener;
    struct hpack hpack;
};

struct http2 {
    struct protocol base;
    struct half half[2];
    struct list streams; /* most recently opened last */
    size_t stream_count;
    bool awaits_client; /* whose first bytes show whether the start was missed */
};

static struct stream *find_stream(const struct http2 *self, uint32_t id) {
    for (struct link *link = self->streams.last; link; link = link->previous) {
        struct stream *stream = CONTAINER_OF(link, struct stream, link);
        if (stream->id == id) {
            return stream;
        }
    }
    return NULL;
}

static bool is_in_body(const struct stream *stream, enum side side) {
    return !stream->ended[side] && (side == CLIENT || stream->has_response);
}

static void end_side(struct http2 *self, struct stream *stream, enum side side) {
    grpc_free(stream->grpc[side]);
    stream->grpc[side] = NULL;
    if (is_in_body(stream, side)) {
        self->base.session->events->body_end(stream->exchange, side);
    }
    stream->ended[side] = true;
}

/* CONNECT makes a tunnel of its stream, or with `:protocol` a WebSocket (RFC 8441). What other
 * protocols send is taken as a body. */
static void open_inner(struct http2 *self, struct stream *stream, const struct http_head *head) {
    struct session *session = self->base.session;
    int depth = self->base.depth + 1;
    stream->is_tunnel = !head->upgrade.len;
    if (!session->events->substream_open ||
        !(stream->is_tunnel || slice_is(head->upgrade, "websocket"))) {
        return;
    }
    struct session *inner = stream->inner =
        session->events->substream_open(session->context, !stream->is_tunnel);
    if (stream->is_tunnel) {
        struct url url = url_parse_authority(head->host.len ? head->host : head->target);
        inner->events->tunnel(inner->context, url.host, url.port);
    }
    inner->protocol = (stream->is_tunnel ? sniffer_new : websocket_new)(inner, depth);
}

static void close_inner(struct http2 *self, struct stream *stream, bool is_refused) {
    struct session *inner = stream->inner;
    if (!inner) {
        return;
    }
    session_finish(inner);
    if (is_refused && stream->is_tunnel) {
        inner->events->tunnel_refused(inner->context);
    }
    self->base.session->events->substream_close(inner->context);
    stream->inner = NULL;
}

static void pass_data(struct http2 *self, struct stream *stream, enum side side,
                      struct slice bytes) {
    struct session *session = self->base.session;
    enum grpc_sign sign = stream->inner ? GRPC_NO : stream->grpc_sign[side];
    if (sign == GRPC_YES || (sign == GRPC_MAYBE && grpc_starts_message(bytes))) {
        stream->grpc[side] = grpc_new(session, stream->exchange, side);
    }
    stream->grpc_sign[side] = GRPC_NO;
    if (stream->grpc[side]) {
        grpc_data(stream->grpc[side], bytes);
    } else if (!stream->inner) {
        session->events->body(stream->exchange, side, bytes);
    } else if (!stream->inner->ignores[side]) {
        session_data(stream->inner, side, bytes,
                     &(struct position){session->at.stamp, stream->carried[side], INT64_MAX});
        stream->carried[side] += (int64_t)bytes.len;
        session->holds_bytes |= stream->inner->holds_bytes;
    }
}

static void pass_gap(struct http2 *self, struct stream *stream, enum side side, size_t len) {
    if (stream->inner) {
        session_gap(stream->inner, side, len);
        stream->carried[side] += (int64_t)len;
        return;
    }
    if (stream->grpc_sign[side] == GRPC_YES) {
        pass_data(self, stream, side, NO_BYTES);
    }
    if (stream->grpc[side]) {
        grpc_gap(stream->grpc[side], len);
    }
    self->base.session->events->body_gap(stream->exchange, side);
}

static void close_stream(struct http2 *self, struct stream *stream) {
    close_inner(self, stream, false);
    end_side(self, stream, CLIENT);
    end_side(self, stream, SERVER);
    self->base.session->events->exchange_end(stream->exchange);
    list_remove(&self->streams, &stream->link);
    self->stream_count--;
    budget_free(self->base.session->budget, stream, sizeof *stream);
}

static struct stream *open_stream(struct http2 *self, uint32_t id, void *exchange) {
    struct session *session = self->base.session;
    if (self->stream_count == session->limits->http2_streams) {
        session->counters->limit_http2_streams++;
        close_stream(self, CONTAINER_OF(self->streams.first, struct stream, link));
    }
    struct stream *stream = budget_allocate(session->budget, sizeof *stream);
    stream->id = id;
    stream->exchange = exchange;
    list_append(&self->streams, &stream->link);
    self->stream_count++;
    return stream;
}

static void end_if_flagged(struct http2 *self, enum side side, const struct frame_header *frame) {
    struct stream *stream = frame->flags & END_STREAM ? find_stream(self, frame->stream) : NULL;
    if (stream) {
        end_side(self, stream, side);
        if (stream->ended[!side]) {
            close_stream(self, stream);
        }
    }
}

static void on_reply(struct http2 *self, uint32_t id, const struct http_head *head) {
    struct session *session = self->base.session;
    struct stream *stream = find_stream(self, id);
    if (!stream) {
        session->counters->http_unpaired++;
        stream = open_stream(self, id, session->events->request(session->context, NULL));
        stream->ended[CLIENT] = true;
    }
    if (!stream->has_response && !stream->ended[SERVER]) {
        stream->has_response = true;
        stream->grpc_sign[SERVER] = grpc_sign_of(head);
        session->events->response(stream->exchange, head);
        if (head->status >= 300) {
            close_inner(self, stream, true);
        }
    }
}

static void on_request(struct http2 *self, uint32_t id, struct http_head *head) {
    struct session *session = self->base.session;
    bool is_connect = slice_is(head->method, "CONNECT");
    if (is_connect) {
        head->upgrade = http_header_value(head, ":protocol");
        head->target = head->target.len ? head->target : head->host;
    }
    session->counters->http_requests++;
    struct stream *stream = open_stream(self, id, session->events->request(session->context, head));
    stream->grpc_sign[CLIENT] = grpc_sign_of(head);
    if (is_connect) {
        open_inner(self, stream, head);
    }
}

static void on_head(struct http2 *self, enum side side, uint32_t id, struct http_head *head) {
    if (side == SERVER && head->status >= 200) {
        on_reply(self, id, head);
    } else if (side == CLIENT && head->method.len && !find_stream(self, id)) {
        on_request(self, id, head);
    } else if (side == CLIENT) { /* trailers */
        protocol_raw(&self->base, side, buffer_slice(&self->half[side].hpack.fields));
    }
}

static void end_block(struct http2 *self, enum side side) {
    struct half *half = &self->half[side];
    struct http_head head;
    if (!half->in_block) {
        return;
    }
    hpack_head(&half->hpack, &head);
    if (half->block_opener.type == HEADERS) {
        on_head(self, side, half->block_opener.stream, &head);
        end_if_flagged(self, side, &half->block_opener);
    } else if (side == CLIENT) { /* a promise, or a continuation of nothing */
        protocol_raw(&self->base, side, buffer_slice(&half->hpack.fields));
    }
    self->base.session->counters->limit_header += half->hpack.was_cut;
    hpack_drop_block(&half->hpack);
    half->in_block = false;
}

static bool carries_block(const struct frame_header *frame) {
    return frame->type == HEADERS || frame->type == PUSH_PROMISE || frame->type == CONTINUATION;
}

static void end_frame(struct http2 *self, enum side side) {
    struct half *half = &self->half[side];
    struct stream *reset =
        half->frame.type == RST_STREAM ? find_stream(self, half->frame.stream) : NULL;
    if (reset) {
        close_stream(self, reset);
    } else if (half->frame.type == DATA) {
        end_if_flagged(self, side, &half->frame);
    } else if (carries_block(&half->frame) && half->frame.flags & END_HEADERS) {
        end_block(self, side);
    }
    half->in_frame = false;
}

static bool is_plausible_frame(struct slice bytes) {
    enum { ALL_FLAGS = END_STREAM | END_HEADERS | PADDED | HAS_PRIORITY };
    struct reader r = reader_of(bytes);
    uint32_t len = read_be24(&r);
    uint8_t type = read_u8(&r);
    uint8_t flags = read_u8(&r);
    uint32_t stream = read_be32(&r);
    bool is_for_connection = type == SETTINGS || type == PING || type == GOAWAY;
    return !r.failed && len <= MIB && type <= CONTINUATION && !(flags & ~ALL_FLAGS) &&
           stream <= STREAM_ID_MASK &&
           (type == WINDOW_UPDATE || is_for_connection == (stream == 0));
}

static void start_frame(struct http2 *self, enum side side) {
    struct half *half = &self->half[side];
    struct reader r = reader_of(buffer_slice(&half->held));
    half->remaining = read_be24(&r);
    half->frame.type = read_u8(&r);
    half->frame.flags = read_u8(&r);
    half->frame.stream = read_be32(&r) & STREAM_ID_MASK;
    bool may_pad =
        half->frame.type == DATA || half->frame.type == HEADERS || half->frame.type == PUSH_PROMISE;
    bool has_priority = half->frame.type == HEADERS && half->frame.flags & HAS_PRIORITY;
    half->wants_padding_len = may_pad && half->frame.flags & PADDED && half->remaining;
    half->before_block = (has_priority ? 5U : 0) + (half->frame.type == PUSH_PROMISE ? 4 : 0);
    half->padding = 0;
    half->in_frame = true;
    if (half->frame.type != CONTINUATION) {
        end_block(self, side);
    }
    if (carries_block(&half->frame) && !half->in_block) {
        half->in_block = true;
        half->block_opener = half->frame;
    }
}

/* A reply whose head was lost is a read all the same. */
static void make_up_reply(struct http2 *self, uint32_t id) {
    struct http_head head;
    http_head_init(&head);
    on_reply(self, id, &head);
}

static struct stream *stream_taking_data(const struct http2 *self, enum side side) {
    const struct frame_header *frame = &self->half[side].frame;
    struct stream *stream = frame->type == DATA ? find_stream(self, frame->stream) : NULL;
    return stream && is_in_body(stream, side) ? stream : NULL;
}

static void read_payload(struct http2 *self, enum side side, struct slice *bytes) {
    struct half *half = &self->half[side];
    if (half->wants_padding_len) {
        half->wants_padding_len = false;
        half->padding = size_min((size_t)slice_at(slice_take(bytes, 1), 0), --half->remaining);
        return;
    }
    bool is_padding = half->remaining <= half->padding;
    struct slice piece =
        slice_take(bytes, is_padding ? half->remaining : half->remaining - half->padding);
    struct stream *stream = is_padding ? NULL : stream_taking_data(self, side);
    half->remaining -= piece.len;
    if (stream) {
        pass_data(self, stream, side, piece);
    } else if (carries_block(&half->frame) && !is_padding) {
        half->before_block -= slice_take(&piece, half->before_block).len;
        hpack_feed(&half->hpack, piece);
    } else if (side == CLIENT && (half->frame.type != SETTINGS || piece.len > USUAL_SETTINGS)) {
        protocol_raw(&self->base, side, piece);
    }
}

static void use_frame_header(struct http2 *self, enum side side) {
    struct half *half = &self->half[side];
    half->lost = half->is_doubtful && !is_plausible_frame(buffer_slice(&half->held));
    if (half->lost) {
        protocol_raw(&self->base, side, buffer_slice(&half->held));
    } else {
        start_frame(self, side);
    }
    if (half->in_frame && half->is_doubtful && side == SERVER && half->frame.type == DATA) {
        make_up_reply(self, half->frame.stream);
    }
    half->held.len = 0;
}

static void lose_framing(struct http2 *self, enum side side) {
    struct session *session = self->base.session;
    struct half *half = &self->half[side];
    session->counters->streams_unparsed += !half->is_doubtful;
    end_block(self, side);
    hpack_forget_table(&half->hpack);
    LIST_EACH (link, &self->streams) {
        struct stream *stream = CONTAINER_OF(link, struct stream, link);
        if (is_in_body(stream, side)) {
            pass_gap(self, stream, side, UNKNOWN_GAP);
        }
    }
    half->is_doubtful = half->lost = true;
    half->in_frame = false;
    half->held.len = half->preface_left = 0;
}

/* Whether a client's segment is frames, among them a whole head, a ping or a window update. A gRPC
 * channel lasts for days, so this is how most are first seen. */
static bool starts_frames(struct slice bytes) {
    enum { MOST_FRAMES = 8 };
    bool is_telling = false;
    for (size_t n = 0; n < MOST_FRAMES && bytes.len >= FRAME_HEADER_SIZE; n++) {
        struct reader r = reader_of(bytes);
        size_t len = read_be24(&r);
        if (!is_plausible_frame(bytes)) {
            return false;
        }
        uint8_t type = read_u8(&r);
        uint8_t flags = read_u8(&r);
        bool is_head = type == HEADERS && flags & END_HEADERS && read_be32(&r) % 2 && len;
        bool is_upkeep =
            flags <= 1 && ((type == PING && len == 8) || (type == WINDOW_UPDATE && len == 4));
        is_telling |= (is_head || is_upkeep) && FRAME_HEADER_SIZE + len <= bytes.len;
        bytes = slice_from(bytes, FRAME_HEADER_SIZE + len);
    }
    return is_telling;
}

static void http2_data(struct protocol *base, enum side side, struct slice bytes) {
    struct http2 *self = (struct http2 *)base;
    struct half *half = &self->half[side];
    if (self->awaits_client && side == CLIENT) {
        self->awaits_client = false;
        if (starts_frames(bytes)) {
            lose_framing(self, CLIENT);
            lose_framing(self, SERVER);
        }
    }
    half->preface_left -= slice_take(&bytes, half->preface_left).len;
    half->lost = half->lost && !is_plausible_frame(bytes);
    while (bytes.len && !half->lost) {
        if (half->in_frame) {
            read_payload(self, side, &bytes);
        } else if (buffer_fill(&half->held, &bytes, FRAME_HEADER_SIZE)) {
            use_frame_header(self, side);
        }
        if (half->in_frame && half->remaining == 0) {
            end_frame(self, side);
        }
    }
    protocol_raw(base, side, bytes);
}

static void http2_gap(struct protocol *base, enum side side, size_t len) {
    struct http2 *self = (struct http2 *)base;
    struct half *half = &self->half[side];
    if (!half->in_frame || carries_block(&half->frame) || half->wants_padding_len ||
        len > half->remaining) {
        lose_framing(self, side);
        return;
    }
    struct stream *stream = stream_taking_data(self, side);
    if (stream) {
        pass_gap(self, stream, side, len);
    }
    half->remaining -= len;
    if (half->remaining == 0) {
        end_frame(self, side);
    }
}

static void http2_flush(struct protocol *base) {
    LIST_EACH (link, &((struct http2 *)base)->streams) {
        struct stream *stream = CONTAINER_OF(link, struct stream, link);
        if (stream->inner && stream->inner->holds_bytes) {
            session_flush(stream->inner);
        }
    }
}

static void http2_finish(struct protocol *base) {
    struct http2 *self = (struct http2 *)base;
    end_block(self, CLIENT);
    LIST_EACH (link, &self->streams) {
        close_stream(self, CONTAINER_OF(link, struct stream, link));
    }
    for (size_t side = 0; side < 2; side++) {
        buffer_free(&self->half[side].held);
        hpack_free(&self->half[side].hpack);
    }
}

struct protocol *http2_new(struct session *session, int depth, void *upgraded) {
    static const struct protocol_ops ops = {sizeof(struct http2), http2_data, http2_gap,
                                            http2_flush, http2_finish};
    struct http2 *self = protocol_new(&ops, session, depth);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        self->half[side].held.budget = session->budget;
        hpack_init(&self->half[side].hpack, &self->base, side);
    }
    session->depends_on_start = true;
    self->half[CLIENT].preface_left = strlen(HTTP2_PREFACE);
    if (upgraded) {
        open_stream(self, 1, upgraded)->ended[CLIENT] = true;
    }
    return &self->base;
}

static struct protocol *open_directly(struct session *session, int depth) {
    struct http2 *self = (struct http2 *)http2_new(session, depth, NULL);
    self->awaits_client = session->midstream;
    return &self->base;
}

/* A server may send its SETTINGS frame before it hears the preface. */
static bool is_settings(struct slice bytes) {
    struct reader r = reader_of(bytes);
    uint32_t len = read_be24(&r);
    return len % 6 == 0 && len <= USUAL_SETTINGS && read_be16(&r) == 0x0400 && read_be32(&r) == 0 &&
           !r.failed;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    struct slice preface = SLICE(HTTP2_PREFACE);
    if (side == SERVER) {
        return is_settings(bytes) ? PROBE_YES : PROBE_NO;
    }
    if (session->midstream && starts_frames(bytes)) {
        return PROBE_YES;
    }
    if (!slice_equal(slice_first(bytes, preface.len), slice_first(preface, bytes.len))) {
        return PROBE_NO;
    }
    return bytes.len < preface.len ? PROBE_NEEDS_MORE : PROBE_YES;
}

const struct protocol_type protocol_http2 = {probe, open_directly, .joins_late = true};
