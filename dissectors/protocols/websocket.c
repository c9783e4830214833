/* WebSocket frames (RFC 6455), unmasked and inflated (RFC 7692). Senders write whole frames, so
 * once the framing is lost each segment is tried as the start of one. */
#include "egret/content.h"
#include "protocol.h"

enum { FINAL = 0x80, COMPRESSED = 0x40, RESERVED = 0x30, OPCODE = 0x0f, FIRST_CONTROL = 8 };
enum { MASKED = 0x80, LEN_16 = 126, LEN_64 = 127 };

struct half {
    struct websocket *owner;
    enum side side;
    struct buffer header;
    uint64_t remaining;
    uint8_t first_byte, mask[4];
    size_t mask_at;
    bool in_frame, compressed, lost, is_doubtful;
    struct content inflater; /* set up at the first compressed message */
};

struct websocket {
    struct protocol base;
    struct half half[2];
};

static void emit(struct half *half, struct slice bytes, bool ends_message) {
    struct session *session = half->owner->base.session;
    session->events->websocket(session->context, half->side, bytes, ends_message);
}

static void emit_piece(void *half, struct slice bytes) {
    emit(half, bytes, false);
}

static bool is_control(const struct half *half) {
    return (half->first_byte & OPCODE) >= FIRST_CONTROL;
}

static void lose(struct half *half) {
    half->owner->base.session->counters->streams_unparsed += !half->is_doubtful;
    half->lost = half->is_doubtful = true;
    half->in_frame = false;
    emit(half, NO_BYTES, true);
    protocol_raw(&half->owner->base, half->side, buffer_slice(&half->header));
    half->header.len = 0;
    content_gap(&half->inflater);
}

static size_t header_size(struct slice header) {
    int second = slice_at(header, 1);
    if (second < 0) {
        return 2;
    }
    int len = second & ~MASKED;
    return 2U + (len == LEN_16 ? 2 : 0) + (len == LEN_64 ? 8 : 0) + (second & MASKED ? 4 : 0);
}

/* The length of the payload, or -1 if no endpoint would send this header. */
static int64_t plausible_len(struct slice header, enum side side) {
    struct reader r = reader_of(header);
    uint8_t first = read_u8(&r);
    uint8_t second = read_u8(&r);
    uint64_t len = second & ~(unsigned)MASKED;
    uint64_t least = len == LEN_16 ? LEN_16 : len == LEN_64 ? 0x10000 : 0;
    if (least) {
        len = len == LEN_16 ? read_be16(&r) : read_be64(&r);
    }
    bool is_sound = first & FIRST_CONTROL ? (first & (FINAL | COMPRESSED)) == FINAL && !least
                                          : len >= least && len <= 1024 * MIB;
    return is_sound && !r.failed && !(first & RESERVED) && (first & OPCODE) % FIRST_CONTROL <= 2 &&
                   (side == SERVER || second & MASKED)
               ? (int64_t)len
               : -1;
}

/* One header in twenty looks right by chance. So the frames must fill the segment exactly, or end
 * with a long one that starts a message. */
static bool starts_frames(struct slice bytes, enum side side) {
    for (int64_t len; (len = plausible_len(bytes, side)) >= 0;) {
        size_t size = header_size(bytes) + (size_t)len;
        if (size >= bytes.len) {
            return size == bytes.len || (len >= LEN_16 && slice_at(bytes, 0) & OPCODE);
        }
        bytes = slice_from(bytes, size);
    }
    return false;
}

bool websocket_starts_message(struct slice bytes) {
    int first = slice_at(bytes, 0) & ~COMPRESSED;
    return (first == (FINAL | 1) || first == (FINAL | 2)) && starts_frames(bytes, CLIENT);
}

/* A message that was cut or damaged does not cost the next. */
static void start_message(struct half *half) {
    struct session *session = half->owner->base.session;
    struct content *inflater = &half->inflater;
    half->compressed = half->first_byte & COMPRESSED;
    if (half->compressed && !inflater->env.limits) {
        content_init(inflater, (struct codings){0}, WHOLE_BODY,
                     (struct content_env){session->limits, session->counters, session->budget,
                                          session->allowance});
    }
    if (half->compressed && (!inflater->stages || inflater->has_failed)) {
        content_resume(inflater);
    }
}

static void start_frame(struct half *half) {
    struct reader r = reader_of(buffer_slice(&half->header));
    half->first_byte = read_u8(&r);
    half->remaining = read_u8(&r) & ~(unsigned)MASKED;
    if (half->remaining >= LEN_16) {
        half->remaining = half->remaining == LEN_16 ? read_be16(&r) : read_be64(&r);
    }
    read_into(&r, half->mask, sizeof half->mask); /* zeros if there is none */
    if (half->first_byte & RESERVED ||
        (half->is_doubtful && plausible_len(buffer_slice(&half->header), half->side) < 0)) {
        lose(half);
        return;
    }
    if (!is_control(half) && half->first_byte & OPCODE) {
        start_message(half);
    }
    half->header.len = half->mask_at = 0;
    half->in_frame = true;
}

static void read_payload(struct half *half, struct slice *bytes) {
    uint8_t plain[2048];
    struct slice masked = slice_take(bytes, size_min(half->remaining, sizeof plain));
    for (size_t i = 0; i < masked.len; i++) {
        plain[i] = masked.data[i] ^ half->mask[(half->mask_at + i) % 4];
    }
    half->mask_at += masked.len;
    half->remaining -= masked.len;
    if (is_control(half)) {
        protocol_raw(&half->owner->base, half->side, slice_make(plain, masked.len));
    } else if (half->compressed) {
        content_feed(&half->inflater, slice_make(plain, masked.len), emit_piece, half);
    } else {
        emit_piece(half, slice_make(plain, masked.len));
    }
}

static void end_frame(struct half *half) {
    half->in_frame = false;
    if (half->first_byte & FINAL && !is_control(half)) {
        if (half->compressed) {
            content_feed(&half->inflater, SLICE("\0\0\xff\xff"), emit_piece, half);
            content_next_message(&half->inflater);
        }
        emit(half, NO_BYTES, true);
    }
}

static void websocket_data(struct protocol *base, enum side side, struct slice bytes) {
    struct half *half = &((struct websocket *)base)->half[side];
    half->lost = half->lost && !starts_frames(bytes, side);
    while (bytes.len && !half->lost) {
        if (half->in_frame) {
            read_payload(half, &bytes);
        } else {
            buffer_fill(&half->header, &bytes, header_size(buffer_slice(&half->header)));
            if (half->header.len == header_size(buffer_slice(&half->header))) {
                start_frame(half);
            }
        }
        if (half->in_frame && half->remaining == 0) {
            end_frame(half);
        }
    }
    protocol_raw(base, side, bytes);
}

static void websocket_gap(struct protocol *base, enum side side, size_t len) {
    struct half *half = &((struct websocket *)base)->half[side];
    if (half->in_frame && len <= half->remaining) {
        content_gap(&half->inflater);
        half->remaining -= len;
        half->mask_at += len;
        if (!half->remaining) {
            end_frame(half);
        }
    } else {
        lose(half);
    }
}

static void websocket_finish(struct protocol *base) {
    for (size_t side = 0; side < 2; side++) {
        struct half *half = &((struct websocket *)base)->half[side];
        emit(half, NO_BYTES, true);
        buffer_free(&half->header);
        content_free(&half->inflater);
    }
}

struct protocol *websocket_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct websocket), websocket_data, websocket_gap,
                                            NULL, websocket_finish};
    struct websocket *self = protocol_new(&ops, session, depth);
    session->depends_on_start = true;
    self->half[CLIENT] = (struct half){self, CLIENT, .header.budget = session->budget};
    self->half[SERVER] = (struct half){self, SERVER, .header.budget = session->budget};
    return &self->base;
}
