#include "worker.h"

#include "batch_queue.h"
#include "proof/memory/read_memory.h"
#include "system/os.h"
#include "usage_meter.h"
#include "waiting_room.h"

/* A batch counts by its room, which is a power of two. This leaves just enough for a jumbo frame.
 */
#define BATCH_BYTES (246 * KIB)
/* A batch that stays on its thread is only there to look ahead in, and is kept within the cache. */
#define INLINE_BATCH_BYTES (64 * KIB)
/* A file gains nothing from a longer queue. */
#define FILE_QUEUE_BYTES (6 * MIB)
/* Live, a worker whose packets are older than this is behind, even if its queue has room. */
#define LONGEST_LAG (2 * SECOND)
/* A record cannot be put back, so for the one in hand the whole thread waits, but only so long. */
#define LONGEST_HALT (100 * MILLISECOND)
enum { LOAD_WINDOW = 1000000000 };

struct worker {
    struct limits limits;
    struct clock clock;
    struct counters counters;
    struct watcher watcher;
    struct flow_table flows;
    struct usage_meter work_done;
    struct keyring *keyring;
    struct secret_source secrets;
    struct waiting_room room;
    const struct routed_packet *in_hand; /* NULL where secrets are not waited for */
    int64_t queued_at;                   /* of that packet */

    _Alignas(CACHE_LINE) enum worker_mode mode;
    struct batch *filling;
    struct usage_meter bytes_queued;
    struct batch_queue queue;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below */
    struct counters shown_counters;
    struct gauges shown_gauges;
};

void counters_add(struct counters *total, const struct counters *more) {
#define X(name, kind, help) total->name += more->name;
    EGRET_COUNTERS(X)
#undef X
}

static void analyse_datagram(struct worker *worker, const struct routed_packet *routed,
                             struct slice payload) {
    const struct packet *packet = &routed->packet;
    struct ends ends = ends_of(routed);
    if (transport_is_icmp(packet->transport)) {
        ends.icmp_type = packet->icmp.type;
        ends.icmp_code = packet->icmp.code;
    }
    if (routed->ownership.source) {
        flow_table_hurry_reads(&worker->flows, &routed->parties.source.id);
    }
    watcher_datagram(&worker->watcher, &ends, &routed->parties.source, routed->ownership,
                     packet->stamp, payload);
}

/* A query has room for data behind its question, in options or in nothing that DNS knows. */
static void analyse_rest_of_query(struct worker *worker, const struct routed_packet *routed,
                                  const struct dns_message *message) {
    enum { HEADER = 12, AROUND_NAME = 6, BARE_OPTIONS = 11 };
    size_t known =
        message->question_count ? HEADER + message->questions[0].name_len + AROUND_NAME : 0;
    struct slice rest = slice_from(routed->packet.payload, known);
    if (rest.len > BARE_OPTIONS) {
        analyse_datagram(worker, routed, rest);
    }
}

static void analyse_dns(struct worker *worker, const struct routed_packet *routed) {
    const struct packet *packet = &routed->packet;
    struct ends ends = ends_of(routed);
    struct dns_message message;
    if (!dns_parse(packet->payload, &message)) {
        worker->counters.dns_malformed += routed->ownership.counting;
        analyse_datagram(worker, routed, packet->payload);
    } else if (message.is_response && packet->source.port == DNS_PORT) {
        ends = ends_reversed(&ends);
        watcher_dns(&worker->watcher, &ends, &routed->parties.destination,
                    ownership_reversed(routed->ownership), packet->stamp, &message);
        if (routed->parties.source.is_listed) { /* an agent can choose its port */
            analyse_datagram(worker, routed, packet->payload);
        }
    } else {
        message.is_response = false; /* whatever its flag says, it goes to a server */
        flow_table_hurry_reads(&worker->flows, &routed->parties.source.id);
        watcher_dns(&worker->watcher, &ends, &routed->parties.source, routed->ownership,
                    packet->stamp, &message);
        analyse_rest_of_query(worker, routed, &message);
    }
}

static void analyse(struct worker *worker, const struct routed_packet *routed) {
    const struct packet *packet = &routed->packet;
    if (routed->now > worker->clock.now) { /* else it has waited for a secret */
        clock_advance(&worker->clock, routed->now);
    }
    if (routed->packet.transport == TRANSPORT_TCP) {
        flow_table_packet(&worker->flows, routed);
    } else if (packet_is_on_dns_port(packet)) {
        analyse_dns(worker, routed);
    } else {
        analyse_datagram(worker, routed, packet->payload);
    }
}

static void settle(struct worker *worker, int64_t now, struct ruleset *ruleset, bool is_last) {
    struct gauges gauges = {0};
    clock_advance(&worker->clock, now);
    if (ruleset) {
        watcher_set_rules(&worker->watcher, ruleset);
    }
    if (is_last) {
        flow_table_finish(&worker->flows);
        watcher_finish(&worker->watcher);
    } else {
        gauges = (struct gauges){worker->flows.table.count, agents_count(worker->watcher.agents),
                                 worker->flows.held_bytes,
                                 read_memory_used(agents_memory(worker->watcher.agents))};
    }
    gauges.losses = worker->watcher.losses;
    gauges.closed = worker->watcher.closed;
    pthread_mutex_lock(&worker->lock);
    worker->shown_counters = worker->counters;
    worker->shown_gauges = gauges;
    pthread_mutex_unlock(&worker->lock);
}

static const struct agent_id *payer_of(const struct routed_packet *routed) {
    return routed->source_pays ? &routed->parties.source.id : &routed->parties.destination.id;
}

static uint64_t payer_key(const struct worker *worker, const struct routed_packet *routed) {
    return HASH_OBJECT(*payer_of(routed), worker->watcher.env.seed);
}

static void analyse_live(void *context, const struct routed_packet *routed, int64_t queued_at) {
    struct worker *worker = context;
    const struct work_pool *pool = agents_pool(worker->watcher.agents);
    uint64_t spent = pool->spent;
    worker->in_hand = routed;
    worker->queued_at = queued_at;
    analyse(worker, routed);
    worker->in_hand = NULL;
    meter_add(&worker->work_done, payer_key(worker, routed),
              pool->spent - spent + PRICE_MATCH + routed->packet.payload.len);
}

/* A worker that is behind catches up by leaving out those who have kept it busiest. */
static void analyse_or_shed(struct worker *worker, const struct routed_packet *routed,
                            int64_t queued_at, bool is_behind) {
    if (is_behind && !routed->gives_up_flow &&
        meter_is_heavy(&worker->work_done, payer_key(worker, routed))) {
        struct agent *agent = agent_find(worker->watcher.agents, payer_of(routed));
        work_refuse(agent ? &agent->allowance : NULL);
        losses_note(&worker->watcher.losses, payer_of(routed), LOSS_QUEUE);
        worker->counters.packets_shed += routed->ownership.counting;
    } else if (!room_keeps(&worker->room, routed, queued_at)) {
        analyse_live(worker, routed, queued_at);
    }
}

static void analyse_batch(struct worker *worker, struct batch *batch) {
    struct routed_packet *packets = (void *)batch->packets.data;
    size_t count = batch->packets.len / sizeof *packets;
    struct slice bytes = buffer_slice(&batch->bytes);
    bool may_shed = worker->mode == WORKER_SHEDDING;
    /* Most of the queue is for bursts, which lose nothing. */
    bool is_behind = may_shed && (worker->queue.backlog > worker->queue.cap / 4 * 3 ||
                                  steady_time() - batch->queued_at > LONGEST_LAG);
    for (size_t ahead = 0; ahead < count + LOOK_AHEAD; ahead++) {
        flow_table_look_ahead(&worker->flows, packets, ahead, count);
        if (ahead < LOOK_AHEAD) {
            continue;
        }
        struct routed_packet *routed = &packets[ahead - LOOK_AHEAD];
        if (!routed->packet.is_lent) {
            routed->packet.payload = slice_take(&bytes, routed->packet.payload.len);
        }
        if (may_shed) {
            analyse_or_shed(worker, routed, batch->queued_at, is_behind);
        } else {
            analyse(worker, routed);
        }
    }
}

static void *run(void *argument) {
    struct worker *worker = argument;
    for (bool is_last = false; !is_last;) {
        struct batch *batch = batch_queue_take(&worker->queue);
        analyse_batch(worker, batch);
        room_release(&worker->room, batch->is_last, analyse_live, worker);
        settle(worker, batch->now, batch->ruleset, batch->is_last);
        ruleset_release(batch->ruleset);
        is_last = batch->is_last;
        batch_queue_give_back(&worker->queue, batch);
    }
    return NULL;
}

static void submit(struct worker *worker, int64_t now, struct ruleset *ruleset, bool is_last) {
    worker->filling->now = now;
    worker->filling->ruleset = ruleset_retain(ruleset);
    worker->filling->is_last = is_last;
    worker->filling = batch_queue_put(&worker->queue, worker->filling);
    if (worker->mode == WORKER_WAITED_FOR) {
        batch_queue_wait_for_room(&worker->queue);
    }
}

static void analyse_here(struct worker *worker) {
    analyse_batch(worker, worker->filling);
    worker->filling->packets.len = worker->filling->bytes.len = 0;
}

/* The last eighth of the queue is kept for those who send little. */
static bool admits(struct worker *worker, const struct routed_packet *routed) {
    size_t backlog = worker->queue.backlog;
    size_t cap = worker->queue.cap;
    uint64_t key = payer_key(worker, routed);
    meter_add(&worker->bytes_queued, key, sizeof *routed + routed->packet.payload.len);
    return backlog < cap - cap / 8 ||
           (backlog < cap && !meter_is_heavy(&worker->bytes_queued, key));
}

bool worker_packet(struct worker *worker, const struct routed_packet *routed) {
    struct batch *batch = worker->filling;
    bool is_inline = worker->mode == WORKER_INLINE;
    if (worker->mode == WORKER_SHEDDING && !admits(worker, routed)) {
        return false;
    }
    struct routed_packet *copy = (void *)buffer_room(&batch->packets, sizeof *copy);
    batch->packets.len += sizeof *copy;
    *copy = *routed;
    if (!is_inline || !routed->packet.is_lent) {
        copy->packet.is_lent = false;
        buffer_room(&batch->bytes, batch->bytes.data ? 0 : 16 * KIB);
        buffer_add(&batch->bytes, routed->packet.payload);
    }
    size_t size = size_max(batch->packets.len, batch->bytes.len);
    if (!is_inline && size >= BATCH_BYTES) {
        submit(worker, routed->now, NULL, false);
    } else if (is_inline && size >= INLINE_BATCH_BYTES) {
        analyse_here(worker);
    }
    return true;
}

void worker_let_go(struct worker *worker) {
    if (worker->mode == WORKER_INLINE) {
        analyse_here(worker);
    }
}

/* A busy worker gains nothing from a small batch, which would only fill its queue. */
static void hand_over(struct worker *worker, int64_t now, struct ruleset *ruleset, bool is_last) {
    if (worker->mode == WORKER_INLINE) {
        analyse_here(worker);
        settle(worker, now, ruleset, is_last);
    } else if (ruleset || is_last || worker->queue.backlog < worker->queue.cap / 8) {
        submit(worker, now, ruleset, is_last);
    }
}

void worker_flush(struct worker *worker, int64_t now, struct ruleset *ruleset) {
    hand_over(worker, now, ruleset, false);
}

void worker_finish(struct worker *worker, int64_t now) {
    hand_over(worker, now, NULL, true);
}

void worker_wait(struct worker *worker) {
    if (worker->mode != WORKER_INLINE) {
        pthread_join(worker->thread, NULL);
    }
}

static int64_t longest_wait(const struct worker *worker) {
    return worker->in_hand ? (int64_t)worker->limits.tls_wait_milliseconds * MILLISECOND : 0;
}

/* The time counts from when the packet came, so waits do not add up. */
static void expect_secrets(void *context, const struct tls_ids *ids) {
    struct worker *worker = context;
    if (longest_wait(worker)) {
        room_expect(&worker->room, payer_of(worker->in_hand), ids,
                    worker->queued_at + longest_wait(worker));
    }
}

static int64_t end_of_halt(const struct worker *worker) {
    int64_t halt = (int64_t)size_min((size_t)longest_wait(worker), LONGEST_HALT);
    return halt ? worker->queued_at + halt : 0;
}

static void find_secrets(void *context, const struct tls_ids *ids, enum secret_label label,
                         bool may_wait, struct tls_secret_list *found) {
    struct worker *worker = context;
    keyring_find(worker->keyring, ids, label, may_wait ? end_of_halt(worker) : 0, found);
    if (may_wait && !found->count) {
        expect_secrets(worker, ids);
    }
}

static void list_keys(void *context, size_t len, int64_t since, uint64_t *serial,
                      struct tls_key_list *found) {
    keyring_list_loose(((struct worker *)context)->keyring, len,
                       since - wall_time() + steady_time(), serial, found);
}

static bool await_keys(void *context, const struct tls_ids *ids, uint64_t serial) {
    struct worker *worker = context;
    bool has_news = keyring_await(worker->keyring, serial, end_of_halt(worker));
    if (!has_news) {
        expect_secrets(worker, ids);
    }
    return has_news;
}

static void claim_key(void *context, const struct tls_ids *ids, enum secret_label label,
                      const struct tls_secret *key) {
    keyring_claim(((struct worker *)context)->keyring, ids->items[0], label, key);
}

static const struct loose_keys loose_keys = {list_keys, await_keys, claim_key};

struct worker *worker_new(const struct watcher_setup *setup, const struct secrets_setup *secrets,
                          struct ruleset *ruleset, enum worker_mode mode) {
    struct worker *worker = allocate_lines(sizeof *worker);
    struct watcher_setup own = *setup;
    worker->limits = *setup->limits;
    own.limits = &worker->limits;
    worker->keyring = secrets->keyring;
    worker->secrets = (struct secret_source){
        find_secrets,        worker,         secrets->is_growing,
        secrets->has_probes, expect_secrets, secrets->has_probes ? &loose_keys : NULL};
    worker->room = (struct waiting_room){secrets->keyring, setup->seed, worker->limits.queue_bytes,
                                         &worker->watcher.losses};
    own.secrets = secrets->keyring ? &worker->secrets : NULL;
    watcher_init(&worker->watcher, &own, ruleset, &worker->clock, &worker->counters);
    flow_table_init(&worker->flows, &worker->watcher);
    pthread_mutex_init(&worker->lock, NULL);
    worker->mode = mode;
    worker->filling = allocate(sizeof *worker->filling);
    worker->work_done.window = LOAD_WINDOW;
    worker->bytes_queued.window = worker->limits.queue_bytes;
    batch_queue_init(&worker->queue,
                     size_min(worker->limits.queue_bytes,
                              mode == WORKER_SHEDDING ? SIZE_MAX : FILE_QUEUE_BYTES));
    if (mode != WORKER_INLINE) {
        thread_start(&worker->thread, "analysis", run, worker);
    }
    return worker;
}

void worker_free(struct worker *worker) {
    batch_free(worker->filling);
    batch_queue_free(&worker->queue);
    free(worker);
}

void worker_add_figures(struct worker *worker, struct counters *counters, struct gauges *gauges) {
    pthread_mutex_lock(&worker->lock);
    counters_add(counters, &worker->shown_counters);
    gauges->flows += worker->shown_gauges.flows;
    gauges->agents += worker->shown_gauges.agents;
    gauges->reassembly_bytes += worker->shown_gauges.reassembly_bytes;
    closed_add(&gauges->closed, &worker->shown_gauges.closed);
    losses_add(&gauges->losses, &worker->shown_gauges.losses);
    gauges->proof_bytes += worker->shown_gauges.proof_bytes;
    pthread_mutex_unlock(&worker->lock);
}
