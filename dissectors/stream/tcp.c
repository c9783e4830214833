#include "egret/tcp.h"

#include "base/table.h"

/* With no acknowledgements to go by, a hole gets the time of a few retransmissions. */
#define ONE_SIDED_PATIENCE (2 * SECOND)
#define UNKNOWN INT64_MAX
/* No receiver's window reaches this far: such an acknowledgement is noise. */
#define IMPLAUSIBLE ((int64_t)1 << 30)
/* Bulk downloads are not worth a digest: the agent does not choose their bytes. */
enum { BULK_SEGMENT = 1024, BULK_OFFSET = 4096 };

struct piece {
    struct slice bytes;
    struct stamp stamp;
    int64_t offset;
    uint32_t missing, ack;
    bool has_ack;
};

struct tcp_segment {
    struct tcp_segment *left, *right;
    struct piece piece;
    int64_t arrived;
    uint8_t bytes[];
};

static int64_t offset_of(const struct tcp_half *half, uint32_t seq) {
    return half->next + (int32_t)(seq - half->base - (uint32_t)half->next);
}

static int64_t end_of(const struct piece *piece) {
    return piece->offset + (int64_t)piece->bytes.len + piece->missing;
}

static int64_t acked_by(const struct piece *piece, const struct tcp_half *peer) {
    return piece->has_ack && peer->started ? offset_of(peer, piece->ack) : UNKNOWN;
}

static bool comes_first(const struct tcp_segment *a, const struct tcp_segment *b) {
    if (a->piece.offset != b->piece.offset) {
        return a->piece.offset < b->piece.offset;
    }
    return a->arrived != b->arrived ? a->arrived < b->arrived
                                    : a->piece.stamp.number < b->piece.stamp.number;
}

/* A skew heap: logarithmic in any order of arrival, and without recursion. */
static struct tcp_segment *merge(struct tcp_segment *a, struct tcp_segment *b) {
    struct tcp_segment *root = NULL;
    struct tcp_segment **place = &root;
    while (a && b) {
        struct tcp_segment *first = comes_first(a, b) ? a : b;
        b = first == a ? b : a;
        a = first->right;
        first->right = first->left;
        *place = first;
        place = &first->left;
    }
    *place = a ? a : b;
    return root;
}

static void enqueue(struct tcp_half *half, const struct tcp_env *env, const struct piece *piece) {
    size_t size = sizeof(struct tcp_segment) + piece->bytes.len;
    struct tcp_segment *segment = reallocate(NULL, size);
    *segment = (struct tcp_segment){.piece = *piece, .arrived = env->now};
    segment->piece.bytes.data = memcpy(segment->bytes, piece->bytes.data, piece->bytes.len);
    budget_charge(env->budget, size);
    half->waiting_bytes += (uint32_t)size;
    half->waiting = merge(half->waiting, segment);
}

static struct tcp_segment *dequeue(struct tcp_half *half, const struct tcp_env *env) {
    struct tcp_segment *segment = half->waiting;
    size_t size = sizeof *segment + segment->piece.bytes.len;
    half->waiting = merge(segment->left, segment->right);
    half->waiting_bytes -= (uint32_t)size;
    budget_refund(env->budget, size);
    return segment;
}

static void skip_to(struct tcp_stream *stream, const struct tcp_env *env, int direction,
                    int64_t offset) {
    struct tcp_half *half = &stream->half[direction];
    if (offset > half->next) {
        half->hole_start = half->next;
        half->hole_end = half->next = offset;
        env->events->gap(env->context, direction, (size_t)(offset - half->hole_start));
    }
}

static struct tcp_digest digest_of(const struct piece *piece) {
    return (struct tcp_digest){(uint32_t)piece->offset, (uint32_t)hash_long_bytes(piece->bytes, 0),
                               (uint32_t)piece->bytes.len};
}

static bool contradicts_recent(const struct tcp_half *half, const struct piece *piece) {
    for (size_t i = 0; i < COUNT_OF(half->recent); i++) {
        const struct tcp_digest *old = &half->recent[i];
        if (old->len && old->seq == (uint32_t)piece->offset && old->len <= piece->bytes.len) {
            return old->hash != (uint32_t)hash_long_bytes(slice_first(piece->bytes, old->len), 0);
        }
    }
    return false;
}

static bool contradicts(const struct piece *earlier, const struct piece *later) {
    struct slice shared = slice_from(earlier->bytes, (size_t)(later->offset - earlier->offset));
    return !slice_equal(slice_first(shared, later->bytes.len),
                        slice_first(later->bytes, shared.len));
}

/* A piece that starts before `next`. If its bytes are news, they are shown outside the stream. */
static void judge_overlap(struct tcp_half *half, const struct tcp_env *env, int direction,
                          const struct piece *piece, const struct piece *previous) {
    bool is_late = piece->offset < half->hole_end && end_of(piece) > half->hole_start;
    bool differs = contradicts_recent(half, piece) || (previous && contradicts(previous, piece));
    if (piece->bytes.len <= 1 && end_of(piece) == half->next) {
        return; /* a keep-alive probe repeats the last byte, with any value */
    }
    if (differs || (is_late && piece->bytes.len)) {
        struct position at = {piece->stamp, piece->offset, UNKNOWN};
        env->counters->tcp_conflicts += differs;
        env->counters->tcp_late_segments += !differs;
        env->events->stray(env->context, direction, piece->bytes, &at);
    } else {
        env->counters->tcp_duplicates++;
    }
}

static void deliver(struct tcp_stream *stream, const struct tcp_env *env, int direction,
                    const struct piece *piece, const struct piece *previous) {
    struct tcp_half *half = &stream->half[direction];
    if (piece->offset < half->next) {
        judge_overlap(half, env, direction, piece, previous);
    }
    struct slice fresh = slice_from(piece->bytes, (size_t)(half->next - piece->offset));
    if (fresh.len) {
        bool is_bulk =
            fresh.len > BULK_SEGMENT && half->next > stream->half[!direction].next + BULK_OFFSET;
        if (!is_bulk) {
            half->recent[1] = half->recent[0];
            half->recent[0] = digest_of(piece);
        }
        struct position at = {piece->stamp, half->next, acked_by(piece, &stream->half[!direction])};
        half->next += (int64_t)fresh.len;
        env->events->data(env->context, direction, fresh, &at);
    }
    if (piece->missing) {
        skip_to(stream, env, direction, end_of(piece));
    }
}

/* Whether the piece answers bytes that have yet to be delivered. A FIN takes a number too. */
static bool overtakes(const struct piece *piece, const struct tcp_half *peer) {
    int64_t acked = acked_by(piece, peer);
    int64_t seen = peer->next + (peer->has_fin && peer->next == peer->fin);
    return acked > seen && acked > peer->written_off && acked - seen < IMPLAUSIBLE &&
           !peer->ignored;
}

static bool is_ready(const struct tcp_stream *stream, int direction, const struct piece *piece) {
    const struct tcp_half *half = &stream->half[direction];
    return !stream->is_paused && half->anchored && piece->offset <= half->next &&
           !overtakes(piece, &stream->half[!direction]);
}

static bool drain_half(struct tcp_stream *stream, const struct tcp_env *env, int direction) {
    struct tcp_half *half = &stream->half[direction];
    struct tcp_segment *previous = NULL;
    while (half->waiting && is_ready(stream, direction, &half->waiting->piece)) {
        struct tcp_segment *segment = dequeue(half, env);
        deliver(stream, env, direction, &segment->piece, previous ? &previous->piece : NULL);
        free(previous);
        previous = segment;
    }
    bool moved = previous != NULL;
    free(previous);
    return moved;
}

static void drain(struct tcp_stream *stream, const struct tcp_env *env) {
    for (bool moved = true; moved;) {
        moved = drain_half(stream, env, 0);
        moved |= drain_half(stream, env, 1);
    }
}

static void anchor(struct tcp_half *half, int64_t offset) {
    half->anchored = true;
    half->next = half->hole_end = offset;
    half->hole_start = INT64_MIN;
}

/* Removes whatever holds up this direction's first segment. */
static void force(struct tcp_stream *stream, const struct tcp_env *env, int direction) {
    struct tcp_half *half = &stream->half[direction];
    struct tcp_half *peer = &stream->half[!direction];
    const struct piece *first = &half->waiting->piece;
    if (stream->is_paused) {
        stream->is_paused = false;
        drain(stream, env);
        return;
    }
    if (!half->anchored) {
        anchor(half, first->offset);
    }
    skip_to(stream, env, direction, first->offset);
    if (overtakes(first, peer)) {
        peer->written_off = acked_by(first, peer);
    }
    drain(stream, env);
}

/* Of two waiting directions, the one whose first segment was sent first. */
static int next_to_force(const struct tcp_stream *stream) {
    const struct tcp_half *halves = stream->half;
    if (!halves[0].waiting || !halves[1].waiting) {
        return halves[0].waiting ? 0 : 1;
    }
    int64_t acked = acked_by(&halves[0].waiting->piece, &halves[1]);
    return acked != UNKNOWN && acked > halves[1].waiting->piece.offset ? 1 : 0;
}

static void start(struct tcp_half *half, uint32_t first_seq, bool is_true_start) {
    if (!half->started) {
        half->started = true;
        half->base = first_seq;
    }
    if (is_true_start && !half->anchored) {
        anchor(half, offset_of(half, first_seq));
    }
}

static void note_ack(struct tcp_half *peer, const struct packet *packet) {
    if (packet->tcp_flags & TCP_FLAG_SYN) {
        start(peer, packet->ack, true);
    }
    int64_t acked = offset_of(peer, packet->ack);
    if (peer->started && acked > peer->acked && acked - peer->next < IMPLAUSIBLE) {
        peer->acked = acked;
    }
}

static void add_piece(struct tcp_stream *stream, const struct tcp_env *env, int direction,
                      const struct piece *piece) {
    struct tcp_half *half = &stream->half[direction];
    if (half->ignored && !half->waiting) {
        half->next = end_of(piece) > half->next ? end_of(piece) : half->next;
    } else if (!half->waiting && is_ready(stream, direction, piece)) {
        deliver(stream, env, direction, piece, NULL);
    } else {
        env->counters->tcp_reordered += piece->offset > half->next && half->anchored;
        enqueue(half, env, piece);
    }
    if (tcp_is_waiting(stream)) {
        drain(stream, env);
    }
    while (half->waiting_bytes > env->limits->flow_reassembly_bytes) {
        env->counters->limit_flow_reassembly++;
        force(stream, env, next_to_force(stream));
    }
}

void tcp_segment(struct tcp_stream *stream, const struct tcp_env *env, int direction,
                 const struct packet *packet) {
    struct tcp_half *half = &stream->half[direction];
    bool syn = packet->tcp_flags & TCP_FLAG_SYN;
    /* Tools that craft captures often leave the number 0, which then says nothing. */
    bool has_ack = packet->tcp_flags & TCP_FLAG_ACK && packet->ack;
    bool has_data = packet->payload.len || packet->missing;
    half->was_seen = true;
    if (has_ack) {
        note_ack(&stream->half[!direction], packet);
    }
    if (!syn && !has_data && !(packet->tcp_flags & TCP_FLAG_FIN)) {
        return;
    }
    start(half, packet->seq + syn, syn);
    struct piece piece = {packet->payload, packet->stamp, offset_of(half, packet->seq + syn),
                          packet->missing, packet->ack,   has_ack};
    if (packet->tcp_flags & TCP_FLAG_FIN) {
        half->has_fin = true;
        half->fin = end_of(&piece);
    }
    if (has_data) {
        add_piece(stream, env, direction, &piece);
    } else if (tcp_is_waiting(stream)) {
        drain(stream, env);
    }
}

/* When to stop waiting for this direction. A hole that the receiver has not acknowledged is a real
 * loss: the sender will fill it, however late, so there is no deadline. */
static int64_t deadline_of(const struct tcp_stream *stream, int direction) {
    const struct tcp_half *half = &stream->half[direction];
    const struct tcp_segment *first = half->waiting;
    if (stream->is_paused) {
        return first->arrived + TCP_PATIENCE + TCP_PATIENCE / 3;
    }
    if (!half->anchored || first->piece.offset <= half->next ||
        half->acked >= first->piece.offset) {
        return first->arrived + TCP_PATIENCE;
    }
    return stream->half[!direction].was_seen ? UNKNOWN : first->arrived + ONE_SIDED_PATIENCE;
}

bool tcp_lose_patience(struct tcp_stream *stream, const struct tcp_env *env) {
    while (tcp_is_waiting(stream)) {
        int direction = next_to_force(stream);
        if (deadline_of(stream, direction) == UNKNOWN && stream->half[!direction].waiting) {
            direction = !direction;
        }
        int64_t deadline = deadline_of(stream, direction);
        if (deadline > env->now) {
            return deadline != UNKNOWN;
        }
        force(stream, env, direction);
    }
    return false;
}

void tcp_finish(struct tcp_stream *stream, const struct tcp_env *env) {
    while (tcp_is_waiting(stream)) {
        force(stream, env, next_to_force(stream));
    }
    for (int direction = 0; direction < 2; direction++) {
        const struct tcp_half *half = &stream->half[direction];
        /* The last number acknowledged may be that of a FIN which was not captured. */
        int64_t end = half->has_fin ? half->fin : half->acked - 1;
        if (half->anchored && !half->ignored && half->acked >= end) {
            skip_to(stream, env, direction, end);
        }
    }
}
