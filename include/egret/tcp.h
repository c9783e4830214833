/* TCP reassembly: segments in, two ordered byte streams out, with the gaps named.
 *
 * Segments in order are passed on without a copy. A segment waits if bytes before it are missing,
 * or if it acknowledges bytes that have not been seen, so a reply never overtakes its request.
 * FIN and RST end nothing here, since they can be forged: the flow table decides. */
#pragma once

#include "base/buffer.h"
#include "base/timer.h"
#include "egret/packet.h"

/* How long a mirror may take to deliver bytes that the receiver already has. */
#define TCP_PATIENCE (300 * MILLISECOND)

/* Where a piece lies in the conversation. */
struct position {
    struct stamp stamp;
    int64_t offset; /* of its first byte, in the sender's stream */
    int64_t acked;  /* how much of the other stream the sender had; INT64_MAX if unknown */
};

struct tcp_events {
    void (*data)(void *context, int direction, struct slice bytes, const struct position *at);
    void (*gap)(void *context, int direction, size_t len);
    /* Bytes that have no place in the stream any more: too late, or unlike their first copy. */
    void (*stray)(void *context, int direction, struct slice bytes, const struct position *at);
};

/* What a call needs of its caller. */
struct tcp_env {
    const struct tcp_events *events;
    void *context;
    const struct limits *limits;
    struct counters *counters;
    struct budget *budget;
    int64_t now;
};

struct tcp_digest {
    uint32_t seq, hash;
    uint32_t len;
};

struct tcp_half {
    int64_t next;                 /* offset of the next byte to deliver */
    int64_t acked;                /* the receiver has everything before this */
    int64_t written_off;          /* replies no longer wait for bytes before this */
    int64_t hole_start, hole_end; /* the latest stretch that was skipped */
    int64_t fin;
    struct tcp_segment *waiting; /* a heap, lowest offset first */
    uint32_t waiting_bytes;
    uint32_t base; /* the sequence number of offset 0 */
    struct tcp_digest recent[2];
    bool was_seen, started, anchored, has_fin;
    bool ignored; /* set by the caller: follow the offsets, deliver nothing */
};

/* All zeros is a new stream. The directions are 0 and 1. */
struct tcp_stream {
    struct tcp_half half[2];
    bool is_paused; /* set by the caller: deliver nothing until all that waits now has been given up
                       on */
};

/* Without a SYN, the first bytes wait too: earlier ones may have been overtaken. */
void tcp_segment(struct tcp_stream *stream, const struct tcp_env *env, int direction,
                 const struct packet *packet);
/* Skips what has been missing for too long. True if it is worth calling again later. */
bool tcp_lose_patience(struct tcp_stream *stream, const struct tcp_env *env);
/* Delivers all that waits and frees it. */
void tcp_finish(struct tcp_stream *stream, const struct tcp_env *env);

static inline bool tcp_is_waiting(const struct tcp_stream *stream) {
    return stream->half[0].waiting || stream->half[1].waiting;
}

/* Whether everything up to this direction's FIN has been delivered, and nothing after it. */
static inline bool tcp_is_closed(const struct tcp_half *half) {
    return half->has_fin && half->next == half->fin && !half->waiting;
}
