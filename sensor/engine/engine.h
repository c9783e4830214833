/* Frames in, findings out: decodes each frame and routes it to the workers of its agents.
 *
 * An agent belongs to one worker, chosen after tunnels are unwrapped, so the two halves of a leak
 * meet and stay in order. All calls but engine_figures() come from one thread. */
#pragma once

#include "capture/frame_sink.h"
#include "worker.h"

struct engine_setup {
    struct watcher_setup watching;
    size_t threads;
    bool separates_tenants;
    /* Tells egret's own connections, which are not analysed. May be NULL. */
    bool (*is_own)(void *context, const struct packet *packet);
    void *own_context;
    bool is_live; /* so packets are shed where a file would wait */
    struct secrets_setup secrets;
    struct tunnel_ports tunnel_ports;
    /* For --evidence: gets each frame that may matter, before a worker sees it. May be NULL. */
    void (*record)(void *context, const struct frame *frame, const struct routed_packet *routed,
                   const struct policy *policy);
    void *record_context;
};

struct engine;

/* The limits must outlast the engine. */
struct engine *engine_new(const struct engine_setup *setup, struct ruleset *ruleset);
void engine_frame(struct engine *engine, const struct frame *frame);
/* A pipe has nothing for now, so no frame should wait for later ones. */
void engine_input_is_silent(struct engine *engine);
/* Finishes with the bytes of all lent frames. */
void engine_let_go(struct engine *engine);
/* Hands the workers what has been gathered, and brings the figures up to date. */
void engine_flush(struct engine *engine);
void engine_set_rules(struct engine *engine, struct ruleset *ruleset);
/* For a live capture. Without one, this machine's addresses are learnt from the packets. */
struct frame_sink engine_sink(struct engine *engine);
/* For the capture, which counts on the engine's thread. */
struct counters *engine_counters(struct engine *engine);
void engine_finish(struct engine *engine);
void engine_free(struct engine *engine);

void engine_figures(struct engine *engine, struct counters *counters, struct gauges *gauges);
