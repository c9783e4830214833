/* Where a live capture puts what it sees. */
#pragma once

#include "egret/packet.h"

struct frame_sink {
    void (*frame)(void *context, const struct frame *frame);
    /* Nothing more has come for now. */
    void (*pause)(void *context);
    /* Nothing has come up to this time. */
    void (*idle)(void *context, int64_t time);
    /* All of this machine's addresses, at the start and whenever they change. */
    void (*host_addresses)(void *context, const struct address *addresses, size_t count);
    void *context;
};
