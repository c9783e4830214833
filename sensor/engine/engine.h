/* Frames in, findings out: decodes each frame and routes it to the workers of its agents.
 *
 * An agent belongs to one worker, chosen after tunnels are unwrapped, so the two halves of a leak
 * meet and stay in order. All calls but engine_figures() come from one thread. */
#pragma once

#include "worker.h"

struct engine_setup {
    struct detector_setup detection;
    size_t threads;
    bool separates_tenants;
    /* Tells egret's own connections, which are not analysed. May be NULL. */
    bool (*is_own)(void *context, const struct packet *packet);
    void *own_context;
};

struct engine;

/* The limits must outlast the engine. */
struct engine *engine_new(const struct engine_setup *setup, struct policy *policy);
void engine_frame(struct engine *engine, const struct frame *frame);
/* Finishes with the bytes of all lent frames. */
void engine_let_go(struct engine *engine);
/* Hands the workers what has been gathered, and brings the figures up to date. */
void engine_flush(struct engine *engine);
/* On an idle link: lets timers run as if a packet had come at `time`. Flushes. */
void engine_tick(struct engine *engine, int64_t time);
void engine_set_policy(struct engine *engine, struct policy *policy);
/* This machine's addresses. Without this call they are learnt from the packets. */
void engine_set_host_addresses(struct engine *engine, const struct address *addresses,
                               size_t count);
/* For the capture, which counts on the engine's thread. */
struct counters *engine_counters(struct engine *engine);
void engine_finish(struct engine *engine);
void engine_free(struct engine *engine);

void engine_figures(struct engine *engine, struct counters *counters, struct gauges *gauges);
