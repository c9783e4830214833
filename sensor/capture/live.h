/* Network interfaces, through libpcap's TPACKET_V3 ring. Only opening them takes privilege. */
#pragma once

#include "base/text.h"
#include "frame_sink.h"
#include "system/log.h"

struct live;

/* A source of frames that is no interface. */
struct live_tap {
    int fd; /* readable when either function has something to do */
    /* Gives the sink what it must know before it gets any more frames. */
    void (*tell)(void *context, const struct frame_sink *sink);
    /* The frame lasts until the next call. */
    bool (*next)(void *context, struct frame *frame);
    void *context;
};

/* `names` and `tap` are borrowed. `filter` and `tap` may be NULL. */
struct live *live_open(const struct strings *names, const char *filter, size_t ring_bytes,
                       const struct live_tap *tap, struct problem *problem);
void live_close(struct live *live);

/* Gives the sink the packets that have come, after a short wait for some; on an idle link, a
 * tick. */
void live_poll(struct live *live, const struct frame_sink *sink);
/* Counts drops, and picks up interfaces that have come back. Returns the name of one that is down,
 * or NULL. Call it a few times a second. */
const char *live_check(struct live *live, struct counters *counters);
/* Before stopping: the packets that the kernel still holds. */
void live_drain(struct live *live, const struct frame_sink *sink);
