#include "worker.h"

#include "system/os.h"

#define BATCH_BYTES (256 * KIB)
enum { BATCH_PACKETS = 1024, QUEUE_BATCHES = 16 };
/* A batch that stays on its thread is only there to look ahead in, and is kept within the cache. */
#define LOCAL_BATCH_BYTES (64 * KIB)
enum { LOCAL_BATCH_PACKETS = 256 };

struct batch {
    struct routed_packet
        packets[BATCH_PACKETS]; /* payloads that are not lent follow one another in `bytes` */
    size_t count;
    struct buffer bytes;
    int64_t now;
    struct ruleset *ruleset; /* a reference, or NULL */
    bool is_last;
};

struct worker {
    struct limits limits;
    struct clock clock;
    struct counters counters;
    struct watcher watcher;
    struct flow_table flows;

    _Alignas(CACHE_LINE) struct batch *batches; /* a ring; just one without a thread */
    bool has_thread;
    struct batch *filling;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    size_t filled, done;
    struct counters shown_counters;
    struct gauges shown_gauges;
};

void counters_add(struct counters *total, const struct counters *more) {
#define X(name, kind, help) total->name += more->name;
    EGRET_COUNTERS(X)
#undef X
}

static void analyse_dns(struct worker *worker, const struct routed_packet *routed) {
    const struct packet *packet = &routed->packet;
    struct ends ends = {packet->source, packet->destination, packet->encapsulation, TRANSPORT_UDP,
                        routed->tenant};
    struct dns_message message;
    if (!dns_parse(packet->payload, &message)) {
        worker->counters.dns_malformed += routed->ownership.counting;
    } else if (message.is_response && packet->source.port == DNS_PORT) {
        ends = ends_reversed(&ends);
        watcher_dns(&worker->watcher, &ends, &routed->parties.destination,
                    ownership_reversed(routed->ownership), packet->stamp, &message);
    } else {
        message.is_response = false; /* whatever its flag says, it goes to a server */
        watcher_dns(&worker->watcher, &ends, &routed->parties.source, routed->ownership,
                    packet->stamp, &message);
    }
}

static void analyse(struct worker *worker, const struct routed_packet *routed) {
    clock_advance(&worker->clock, routed->now);
    if (routed->packet.transport == TRANSPORT_TCP) {
        flow_table_packet(&worker->flows, routed);
    } else {
        analyse_dns(worker, routed);
    }
}

static void settle(struct worker *worker, int64_t now, struct ruleset *ruleset, bool is_last) {
    clock_advance(&worker->clock, now);
    if (ruleset) {
        watcher_set_rules(&worker->watcher, ruleset);
    }
    if (is_last) {
        flow_table_finish(&worker->flows);
        watcher_finish(&worker->watcher);
    }
    pthread_mutex_lock(&worker->lock);
    worker->shown_counters = worker->counters;
    worker->shown_gauges =
        (struct gauges){worker->flows.table.count, worker->watcher.agents.table.count,
                        worker->flows.held_bytes, worker->watcher.agents.store.cost};
    pthread_mutex_unlock(&worker->lock);
}

static void analyse_batch(struct worker *worker, struct batch *batch) {
    struct slice bytes = buffer_slice(&batch->bytes);
    for (size_t ahead = 0; ahead < batch->count + LOOK_AHEAD; ahead++) {
        flow_table_look_ahead(&worker->flows, batch->packets, ahead, batch->count);
        if (ahead < LOOK_AHEAD) {
            continue;
        }
        struct routed_packet *routed = &batch->packets[ahead - LOOK_AHEAD];
        if (!routed->packet.is_lent) {
            routed->packet.payload = slice_take(&bytes, routed->packet.payload.len);
        }
        analyse(worker, routed);
    }
}

static void *run(void *argument) {
    struct worker *worker = argument;
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&worker->lock);
        while (worker->done == worker->filled) {
            pthread_cond_wait(&worker->changed, &worker->lock);
        }
        struct batch *batch = &worker->batches[worker->done % QUEUE_BATCHES];
        pthread_mutex_unlock(&worker->lock);
        analyse_batch(worker, batch);
        settle(worker, batch->now, batch->ruleset, batch->is_last);
        ruleset_release(batch->ruleset);
        is_last = batch->is_last;
        pthread_mutex_lock(&worker->lock);
        bool has_room = worker->filled - ++worker->done == QUEUE_BATCHES / 2;
        pthread_mutex_unlock(&worker->lock);
        if (has_room) {
            pthread_cond_signal(&worker->changed);
        }
    }
    return NULL;
}

/* A full queue is left to empty by half, so that the threads do not wake each other for every
 * batch. */
static void submit(struct worker *worker, int64_t now, struct ruleset *ruleset, bool is_last) {
    worker->filling->now = now;
    worker->filling->ruleset = ruleset_retain(ruleset);
    worker->filling->is_last = is_last;
    pthread_mutex_lock(&worker->lock);
    worker->filled++;
    pthread_cond_signal(&worker->changed);
    while (worker->filled - worker->done == QUEUE_BATCHES) {
        pthread_cond_wait(&worker->changed, &worker->lock);
    }
    worker->filling = &worker->batches[worker->filled % QUEUE_BATCHES];
    pthread_mutex_unlock(&worker->lock);
    worker->filling->count = worker->filling->bytes.len = 0;
}

static void analyse_here(struct worker *worker) {
    analyse_batch(worker, worker->filling);
    worker->filling->count = worker->filling->bytes.len = 0;
}

void worker_packet(struct worker *worker, const struct routed_packet *routed) {
    struct batch *batch = worker->filling;
    struct routed_packet *copy = &batch->packets[batch->count++];
    *copy = *routed;
    if (worker->has_thread || !routed->packet.is_lent) {
        copy->packet.is_lent = false;
        buffer_add(&batch->bytes, routed->packet.payload);
    }
    if (worker->has_thread && (batch->count == BATCH_PACKETS || batch->bytes.len >= BATCH_BYTES)) {
        submit(worker, routed->now, NULL, false);
    } else if (!worker->has_thread &&
               (batch->count == LOCAL_BATCH_PACKETS || batch->bytes.len >= LOCAL_BATCH_BYTES)) {
        analyse_here(worker);
    }
}

void worker_let_go(struct worker *worker) {
    if (!worker->has_thread) {
        analyse_here(worker);
    }
}

static void hand_over(struct worker *worker, int64_t now, struct ruleset *ruleset, bool is_last) {
    if (worker->has_thread) {
        submit(worker, now, ruleset, is_last);
    } else {
        analyse_here(worker);
        settle(worker, now, ruleset, is_last);
    }
}

void worker_flush(struct worker *worker, int64_t now, struct ruleset *ruleset) {
    hand_over(worker, now, ruleset, false);
}

void worker_finish(struct worker *worker, int64_t now) {
    hand_over(worker, now, NULL, true);
}

void worker_wait(struct worker *worker) {
    if (worker->has_thread) {
        pthread_join(worker->thread, NULL);
    }
}

static size_t batch_count(const struct worker *worker) {
    return worker->has_thread ? QUEUE_BATCHES : 1;
}

struct worker *worker_new(const struct watcher_setup *setup, struct ruleset *ruleset,
                          bool has_thread) {
    struct worker *worker = allocate_lines(sizeof *worker);
    struct watcher_setup own = *setup;
    worker->limits = *setup->limits;
    own.limits = &worker->limits;
    watcher_init(&worker->watcher, &own, ruleset, &worker->clock, &worker->counters);
    flow_table_init(&worker->flows, &worker->watcher);
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->changed, NULL);
    worker->has_thread = has_thread;
    worker->filling = worker->batches = allocate(batch_count(worker) * sizeof(struct batch));
    if (has_thread) {
        thread_start(&worker->thread, "analysis", run, worker);
    }
    return worker;
}

void worker_free(struct worker *worker) {
    for (size_t i = 0; i < batch_count(worker); i++) {
        buffer_free(&worker->batches[i].bytes);
    }
    free(worker->batches);
    free(worker);
}

void worker_add_figures(struct worker *worker, struct counters *counters, struct gauges *gauges) {
    pthread_mutex_lock(&worker->lock);
    counters_add(counters, &worker->shown_counters);
    gauges->flows += worker->shown_gauges.flows;
    gauges->agents += worker->shown_gauges.agents;
    gauges->reassembly_bytes += worker->shown_gauges.reassembly_bytes;
    gauges->proof_bytes += worker->shown_gauges.proof_bytes;
    pthread_mutex_unlock(&worker->lock);
}
