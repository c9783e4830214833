/* Packet time: a clock that follows the stamps and never runs backwards.
 *
 * One wild stamp must not age all that is remembered. So in a file, a frame whose time jumps waits
 * for a few more to show whether the jump is real. */
#pragma once

#include "base/buffer.h"
#include "base/timer.h"
#include "egret/packet.h"

enum { MOST_HELD_FRAMES = 64 };

/* The caller fills in the first group and zeroes the rest. */
struct timekeeper {
    struct counters *counters;
    void (*use)(void *context, const struct frame *frame);
    void *context;

    int64_t now; /* 0 stands for "never", so it starts at a second */
    int64_t latest_time;
    size_t held_count;
    struct frame held[MOST_HELD_FRAMES]; /* with copies of their bytes */
};

/* Frames are used in their order, each after the clock has moved for it. */
void timekeeper_frame(struct timekeeper *keeper, const struct frame *frame);
/* No more frames are coming for now, so those that wait are believed. */
void timekeeper_release(struct timekeeper *keeper);
/* For a time that is not in doubt, such as the kernel's. */
void timekeeper_move(struct timekeeper *keeper, int64_t time);
