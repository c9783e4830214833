/* Cleartext HTTP/2 (RFC 9113). Senders write whole frames, so after a gap the next segment is tried
 * as one. If that fails, or header compression has lost its state, the side is shown as raw bytes.
 */
#include "base/list.h"
#include "hpack.h"
#include "protocol.h"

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
enum { FRAME_HEADER_SIZE = 9, HEADER_TABLE_SIZE = 1, STREAM_ID_MASK = 0x7fffffff };

struct stream {
    struct link link;
    void *exchange;
    uint32_t id;
    bool has_response, ended[2];
};

struct frame_header {
    uint8_t type, flags;
    uint32_t stream;
};

struct half {
    size_t preface_left;
    struct buffer held; /* a frame's header, then its payload unless that is passed on */
    struct frame_header frame;
    bool in_frame, wants_padding_len, is_doubtful, lost;
    size_t remaining, padding;
    struct buffer block; /* header block, gathered over CONTINUATION frames */
    struct frame_header block_opener;
    struct hpack hpack;
};

struct http2 {
    struct protocol base;
    struct half half[2];
    struct list streams; /* most recently opened last */
    size_t stream_count;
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

static void end_side(struct http2 *self, struct stream *stream, enum side side) {
    if (!stream->ended[side] && (side == CLIENT || stream->has_response)) {
        self->base.session->events->body_end(stream->exchange, side);
    }
    stream->ended[side] = true;
}

static void close_stream(struct http2 *self, struct stream *stream) {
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

static void lose(struct http2 *self, enum side side) {
    self->base.session->counters->streams_unparsed +=
        !self->half[side].lost && !self->half[side].is_doubtful;
    self->half[side].lost = true;
}

static void on_head(struct http2 *self, enum side side, uint32_t id, const struct http_head *head) {
    struct session *session = self->base.session;
    struct stream *stream = find_stream(self, id);
    if (side == CLIENT && !stream && head->method.len) {
        session->counters->http_requests++;
        open_stream(self, id, session->events->request(session->context, head));
    } else if (side == SERVER && head->status >= 200 &&
               !(stream && (stream->has_response || stream->ended[SERVER]))) {
        if (!stream) {
            session->counters->http_unpaired++;
            stream = open_stream(self, id, session->events->request(session->context, NULL));
            stream->ended[CLIENT] = true;
        }
        stream->has_response = true;
        session->events->response(stream->exchange, head);
    } else if (side == CLIENT) { /* trailers */
        protocol_raw(&self->base, side, buffer_slice(&self->half[side].hpack.fields));
    }
}

static void use_block(struct http2 *self, enum side side) {
    struct session *session = self->base.session;
    struct half *half = &self->half[side];
    struct http_head head;
    if (!hpack_decode(&half->hpack, buffer_slice(&half->block), session->limits->header_bytes,
                      &head)) {
        lose(self, side);
    } else if (half->block_opener.type == HEADERS) {
        on_head(self, side, half->block_opener.stream, &head);
        end_if_flagged(self, side, &half->block_opener);
    } else if (side == CLIENT) { /* a promise, or a continuation of nothing */
        protocol_raw(&self->base, side, buffer_slice(&half->hpack.fields));
    }
    half->block_opener = (struct frame_header){0};
    session->counters->limit_header += half->hpack.was_cut;
    buffer_free(&half->block);
}

static void add_to_block(struct http2 *self, enum side side, struct reader *payload) {
    struct session *session = self->base.session;
    struct half *half = &self->half[side];
    if (half->frame.type != CONTINUATION) {
        half->block_opener = half->frame;
        half->block.len = 0;
        read_skip(payload, half->frame.type == PUSH_PROMISE ? 4 : 0);
        read_skip(payload, half->frame.type == HEADERS && half->frame.flags & HAS_PRIORITY ? 5 : 0);
    }
    if (buffer_fill(&half->block, &payload->rest, session->limits->header_bytes)) {
        session->counters->limit_header++;
        protocol_raw(&self->base, side, buffer_slice(&half->block));
        lose(self, side);
    } else if (half->frame.flags & END_HEADERS) {
        use_block(self, side);
    }
}

static void use_settings(struct http2 *self, enum side side, struct reader *payload) {
    while (payload->rest.len) {
        uint16_t id = read_be16(payload);
        uint32_t value = read_be32(payload);
        if (id == HEADER_TABLE_SIZE) {
            hpack_allow_table(&self->half[!side].hpack, value);
        }
    }
}

static bool is_gathered(const struct frame_header *frame) {
    return frame->type == HEADERS || frame->type == PUSH_PROMISE || frame->type == CONTINUATION ||
           frame->type == SETTINGS;
}

static void end_frame(struct http2 *self, enum side side) {
    struct half *half = &self->half[side];
    struct reader payload = reader_of(buffer_slice(&half->held));
    struct stream *reset =
        half->frame.type == RST_STREAM ? find_stream(self, half->frame.stream) : NULL;
    if (reset) {
        close_stream(self, reset);
    } else if (half->frame.type == DATA) {
        end_if_flagged(self, side, &half->frame);
    } else if (half->frame.type == SETTINGS) {
        use_settings(self, side, &payload);
    } else if (is_gathered(&half->frame)) {
        add_to_block(self, side, &payload);
    }
    half->held.len = 0;
    half->in_frame = false;
}

static void start_frame(struct half *half) {
    struct reader r = reader_of(buffer_slice(&half->held));
    half->remaining = read_be24(&r);
    half->frame.type = read_u8(&r);
    half->frame.flags = read_u8(&r);
    half->frame.stream = read_be32(&r) & STREAM_ID_MASK;
    bool may_pad =
        half->frame.type == DATA || half->frame.type == HEADERS || half->frame.type == PUSH_PROMISE;
    half->wants_padding_len = may_pad && half->frame.flags & PADDED && half->remaining;
    half->padding = 0;
    half->held.len = 0;
    half->in_frame = true;
}

static struct stream *stream_taking_data(const struct http2 *self, enum side side) {
    const struct frame_header *frame = &self->half[side].frame;
    struct stream *stream = frame->type == DATA ? find_stream(self, frame->stream) : NULL;
    return stream && !stream->ended[side] && (side == CLIENT || stream->has_response) ? stream
                                                                                      : NULL;
}

static void read_payload(struct http2 *self, enum side side, struct slice *bytes) {
    struct session *session = self->base.session;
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
        session->events->body(stream->exchange, side, piece);
    } else if (is_gathered(&half->frame) && !is_padding) {
        buffer_fill(&half->held, &piece, session->limits->header_bytes + FRAME_HEADER_SIZE);
    } else if (side == CLIENT) {
        protocol_raw(&self->base, side, piece);
    }
}

static void http2_data(struct protocol *base, enum side side, struct slice bytes) {
    struct http2 *self = (struct http2 *)base;
    struct half *half = &self->half[side];
    half->preface_left -= slice_take(&bytes, half->preface_left).len;
    while (bytes.len && !half->lost) {
        if (half->in_frame) {
            read_payload(self, side, &bytes);
        } else if (buffer_fill(&half->held, &bytes, FRAME_HEADER_SIZE)) {
            start_frame(half);
            half->lost =
                half->is_doubtful && (half->frame.type > CONTINUATION || half->remaining > MIB);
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
    if (half->lost || !half->in_frame || is_gathered(&half->frame) || half->wants_padding_len ||
        len > half->remaining) {
        base->session->counters->streams_unparsed += !half->lost && !half->is_doubtful;
        half->is_doubtful = true;
        half->in_frame = false;
        half->held.len = half->preface_left = 0;
        return;
    }
    struct stream *stream = stream_taking_data(self, side);
    if (stream) {
        base->session->events->body_gap(stream->exchange, side);
    }
    half->remaining -= len;
    if (half->remaining == 0) {
        end_frame(self, side);
    }
}

static void http2_finish(struct protocol *base) {
    struct http2 *self = (struct http2 *)base;
    LIST_EACH (link, &self->streams) {
        close_stream(self, CONTAINER_OF(link, struct stream, link));
    }
    for (size_t side = 0; side < 2; side++) {
        buffer_free(&self->half[side].held);
        buffer_free(&self->half[side].block);
        hpack_free(&self->half[side].hpack);
    }
}

struct protocol *http2_new(struct session *session, int depth, void *upgraded) {
    static const struct protocol_ops ops = {sizeof(struct http2), http2_data, http2_gap, NULL,
                                            http2_finish};
    struct http2 *self = protocol_new(&ops, session, depth);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        self->half[side].held.budget = self->half[side].block.budget = session->budget;
        hpack_init(&self->half[side].hpack, side, session->budget);
    }
    session->depends_on_start = true;
    self->half[CLIENT].preface_left = strlen(HTTP2_PREFACE);
    if (upgraded) {
        /* The client's settings came in a header; allowing a large table covers whatever they were.
         */
        hpack_allow_table(&self->half[SERVER].hpack, 64 * KIB);
        open_stream(self, 1, upgraded)->ended[CLIENT] = true;
    }
    return &self->base;
}

static struct protocol *open_directly(struct session *session, int depth) {
    return http2_new(session, depth, NULL);
}

/* A server may send its SETTINGS frame before it hears the preface. */
static bool is_settings(struct slice bytes) {
    struct reader r = reader_of(bytes);
    uint32_t len = read_be24(&r);
    return len % 6 == 0 && len <= 120 && read_be16(&r) == 0x0400 && read_be32(&r) == 0 && !r.failed;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    struct slice preface = SLICE(HTTP2_PREFACE);
    (void)session;
    if (side == SERVER) {
        return is_settings(bytes) ? PROBE_YES : PROBE_NO;
    }
    if (!slice_equal(slice_first(bytes, preface.len), slice_first(preface, bytes.len))) {
        return PROBE_NO;
    }
    return bytes.len < preface.len ? PROBE_NEEDS_MORE : PROBE_YES;
}

const struct protocol_type protocol_http2 = {probe, open_directly};
