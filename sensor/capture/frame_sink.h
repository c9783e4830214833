/* Where a live capture puts what it sees. */
#pragma once

#include "egret/packet.h"
#include "egret/workload.h"

/* That one end of a connection is in a container. */
struct claim {
    uint8_t transport;
    struct endpoint local, remote;
    const struct container *container;
};

struct frame_sink {
    void (*frame)(void *context, const struct frame *frame);
    /* Nothing more has come for now. */
    void (*pause)(void *context);
    /* Nothing has come up to this time. */
    void (*idle)(void *context, int64_t time);
    /* All of this machine's addresses, at the start and whenever they change. */
    void (*host_addresses)(void *context, const struct address *addresses, size_t count);
    void (*claim)(void *context, const struct claim *claim);
    void *context;
};
