#include "base/shortcuts.h"
#include "flow.h"

#define OPENING_TIMEOUT (30 * SECOND)
/* A closed flow is kept so long, to know a mirror's duplicates and the bytes after a forged RST. */
#define CLOSING_TIMEOUT (1 * SECOND)

static uint64_t endpoint_hash(const struct endpoint *endpoint, uint64_t seed) {
    const uint8_t *bytes = endpoint->address.bytes;
    return hash_words(hash_words(word_at(bytes), word_at(bytes + 8), seed), endpoint->port, ~seed);
}

uint64_t flow_hash(const struct routed_packet *routed, uint64_t seed) {
    return endpoint_hash(&routed->packet.source, seed + routed->tenant) +
           endpoint_hash(&routed->packet.destination, seed + routed->tenant) +
           routed->parties.source.id.kind + routed->parties.destination.id.kind;
}

static struct counters *counters_of(const struct flow *flow) {
    struct watcher *watcher = flow->table->watcher;
    return flow->ownership.counting ? watcher->env.counters : &watcher->uncounted;
}

static void open_connection(struct flow *flow, struct stamp stamp) {
    struct ends ends = flow->client ? ends_reversed(&flow->ends) : flow->ends;
    struct ownership ownership =
        flow->client ? ownership_reversed(flow->ownership) : flow->ownership;
    struct parties parties = flow->client ? parties_reversed(&flow->parties) : flow->parties;
    flow->connection = connection_open(flow->table->watcher, &ends, &parties, ownership,
                                       flow->opening, stamp, &flow->budget);
    flow->cannot_resume = flow->was_answered = false;
    flow->is_unwanted = flow->stream.half[0].ignored = flow->stream.half[1].ignored =
        !flow->connection;
}

static struct connection *connection_for_data(struct flow *flow, struct stamp stamp) {
    if (flow->was_told_to_close && !flow->connection && !flow->is_unwanted) {
        flow->opening = OPENED_EARLIER;
        open_connection(flow, stamp);
    }
    return flow->connection;
}

static void on_data(void *context, int direction, struct slice bytes, const struct position *at) {
    struct flow *flow = context;
    if (connection_for_data(flow, at->stamp)) {
        connection_data(flow->connection, side_of(flow, direction), bytes, at);
        flow->stream.half[direction].ignored =
            connection_ignores(flow->connection, side_of(flow, direction));
        flow->cannot_resume = !connection_can_resume(flow->connection);
    }
}

static void on_gap(void *context, int direction, size_t len) {
    struct flow *flow = context;
    struct counters *counters = counters_of(flow);
    counters->tcp_gaps++;
    counters->tcp_gap_bytes += len;
    counters->flows_with_gaps += !flow->has_gap;
    flow->has_gap = true;
    if (flow->connection) {
        connection_gap(flow->connection, side_of(flow, direction), len);
    }
}

static void on_stray(void *context, int direction, struct slice bytes, const struct position *at) {
    struct flow *flow = context;
    if (connection_for_data(flow, at->stamp)) {
        connection_stray(flow->connection, side_of(flow, direction), bytes, at);
    }
}

static struct tcp_env env_of(struct flow *flow) {
    static const struct tcp_events events = {on_data, on_gap, on_stray};
    const struct watcher *watcher = flow->table->watcher;
    return (struct tcp_env){&events,           flow,          watcher->env.limits,
                            counters_of(flow), &flow->budget, watcher->env.clock->now};
}

static void close_connection(struct flow *flow) {
    if (flow->connection) {
        if (flow->is_logged) {
            flow_log_names(flow);
        }
        connection_close(flow->connection);
        flow->connection = NULL;
    }
    flow_recharge(flow);
}

void flow_end(struct flow *flow) {
    struct tcp_env env = env_of(flow);
    tcp_finish(&flow->stream, &env);
    close_connection(flow);
    if (flow->is_logged) {
        flow_log_write(flow);
    }
    env.counters->flows_midstream += flow->opening != OPENED_BY_HANDSHAKE;
    env.counters->flows_one_sided +=
        flow->has_data && !(flow->stream.half[0].was_seen && flow->stream.half[1].was_seen);
    timer_stop(&flow->idle);
    timer_stop(&flow->stall);
    flow_refund(flow);
    table_remove(&flow->table->table, &flow->node);
    free(flow);
}

static void on_idle(struct timer *timer) {
    flow_end(CONTAINER_OF(timer, struct flow, idle));
}

/* Flows end here by the thousand, long after they have left the cache. */
static void on_closed(struct timer *timer) {
    struct flow_table *flows = CONTAINER_OF(timer, struct flow, idle)->table;
    const struct link *next = flows->closing.timers.first;
    if (next && next->next) {
        prefetch(
            table_bucket(&flows->table, CONTAINER_OF(next, struct flow, idle.link)->node.hash));
        prefetch_bytes(CONTAINER_OF(next->next, struct flow, idle.link), sizeof(struct flow));
    }
    on_idle(timer);
}

void flow_lose_patience(struct flow *flow, int64_t now) {
    struct tcp_env env = env_of(flow);
    env.now = now;
    timer_stop(&flow->stall);
    if (tcp_lose_patience(&flow->stream, &env)) {
        timer_start(&flow->stall, &flow->table->stalls);
    } else if (tcp_is_closed(&flow->stream.half[0]) && tcp_is_closed(&flow->stream.half[1])) {
        flow->was_told_to_close = true;
        close_connection(flow);
        timer_start(&flow->idle, &flow->table->closing);
    }
    note_if_stalled_read(flow);
    flow_recharge(flow);
}

static void on_stall(struct timer *timer) {
    struct flow *flow = CONTAINER_OF(timer, struct flow, stall);
    struct flow_table *flows = flow->table;
    flow_lose_patience(flow, flows->watcher->env.clock->now);
    enforce_budget(flows);
}

static struct flow *start_flow(struct flow_table *flows, const struct routed_packet *routed) {
    const struct packet *packet = &routed->packet;
    make_room_for_flow(flows);
    struct flow *flow = allocate(sizeof *flow);
    flow->table = flows;
    flow->ends = ends_of(routed);
    flow->ownership = routed->ownership;
    flow->parties = routed->parties;
    flow->budget.total = &flows->held_bytes;
    if (packet->tcp_flags & TCP_FLAG_SYN) {
        flow->client = (packet->tcp_flags & TCP_FLAG_ACK) != 0;
        flow->roles_are_known = true;
    } else {
        guess_roles(flow, packet);
    }
    counters_of(flow)->flows += !routed->resumes_flow;
    if (flows->watcher->logs & LOG_FLOW && routed->ownership.counting) {
        flow_log_start(flow, packet->stamp);
    }
    flow_charge(flow);
    table_insert(&flows->table, &flow->node, routed->flow_hash);
    open_connection(flow, packet->stamp);
    return flow;
}

static struct flow *find_flow(const struct flow_table *flows, const struct routed_packet *routed,
                              int *direction) {
    const struct packet *packet = &routed->packet;
    TABLE_EACH (node, &flows->table, routed->flow_hash) {
        struct flow *flow = CONTAINER_OF(node, struct flow, node);
        *direction = !endpoint_equal(&flow->ends.source, &packet->source);
        const struct endpoint *sender = *direction ? &flow->ends.destination : &flow->ends.source;
        const struct endpoint *receiver = *direction ? &flow->ends.source : &flow->ends.destination;
        if (endpoint_equal(sender, &packet->source) &&
            endpoint_equal(receiver, &packet->destination) && flow->ends.tenant == routed->tenant) {
            return flow;
        }
    }
    *direction = 0;
    return NULL;
}

/* A handshake that was overtaken, or the start of a message, may tell more than the first packet.
 */
static void correct_roles(struct flow *flow, int direction, const struct packet *packet) {
    enum side sender = packet->tcp_flags & TCP_FLAG_ACK ? SERVER : CLIENT;
    bool is_handshake = packet->tcp_flags & TCP_FLAG_SYN && !flow->stream.half[0].anchored &&
                        !flow->stream.half[1].anchored;
    if (!is_handshake && (flow->roles_are_known || !session_recognise(packet->payload, &sender))) {
        return;
    }
    flow->roles_are_known = true;
    if (is_handshake || side_of(flow, direction) != sender || flow->opening == OPENED_BY_UNKNOWN) {
        if (flow->connection) {
            connection_retract(flow->connection);
        }
        flow_refund(flow);
        flow->client = (uint8_t)(sender == CLIENT ? direction : !direction);
        flow_charge(flow);
        flow->opening = is_handshake ? OPENED_BY_HANDSHAKE : OPENED_EARLIER;
        open_connection(flow, packet->stamp);
    }
}

static void note_flags(struct flow *flow, int direction, const struct packet *packet) {
    bool has_data = packet->payload.len || packet->missing;
    flow->has_data |= has_data;
    if (packet->missing && !flow->is_cut) {
        flow->is_cut = true;
        counters_of(flow)->flows_cut++;
    }
    if (!flow->connection || flow->has_data) {
        return;
    }
    bool is_from_server = side_of(flow, direction) == SERVER;
    if (packet->tcp_flags & TCP_FLAG_RST && is_from_server) {
        connection_refused(flow->connection);
    } else if (packet->tcp_flags & TCP_FLAG_ACK && !(packet->tcp_flags & TCP_FLAG_RST) &&
               !flow->was_answered) {
        flow->was_answered = true;
        connection_answered(flow->connection);
    }
}

/* FIN and RST only shorten the time that a flow is kept, so a forged one hides nothing. */
static void choose_timeout(struct flow *flow, int direction, const struct packet *packet,
                           bool has_advanced) {
    struct flow_table *flows = flow->table;
    const struct tcp_half *halves = flow->stream.half;
    bool is_closed = tcp_is_closed(&halves[direction]) && (tcp_is_closed(&halves[!direction]) ||
                                                           !flow->stream.half[!direction].was_seen);
    bool is_past_fin = halves[direction].has_fin && halves[direction].next > halves[direction].fin;
    if (has_advanced && (flow->was_told_to_close || is_past_fin) && !is_closed) {
        counters_of(flow)->tcp_data_after_close += !flow->outlived_close;
        flow->outlived_close = true;
        flow->was_told_to_close = false;
    }
    flow->was_told_to_close |= is_closed || packet->tcp_flags & TCP_FLAG_RST;
    if (is_closed && flow->stream.half[!direction].was_seen) {
        close_connection(flow);
    }
    bool must_stay = flow->connection && flow->cannot_resume;
    struct timer_queue *queue = flow->has_data || flow->stream.half[!direction].was_seen
                                    ? &flows->established
                                    : &flows->opening;
    if (flow->was_told_to_close != must_stay) {
        queue = must_stay ? &flows->lasting : &flows->closing;
    }
    timer_renew(&flow->idle, queue);
}

static void advance_flow(struct flow *flow, int direction, const struct packet *packet) {
    struct flow_table *flows = flow->table;
    struct tcp_half *half = &flow->stream.half[direction];
    if (flow->opening != OPENED_BY_HANDSHAKE) {
        correct_roles(flow, direction, packet);
    }
    note_flags(flow, direction, packet);
    if (packet->payload.len && direction == flow->client && !half->ignored &&
        follows_stalled_read(flow, packet->payload)) {
        flow->stream.is_paused = true;
    }
    int64_t before = half->next;
    struct tcp_env env = env_of(flow);
    tcp_segment(&flow->stream, &env, direction, packet);
    if (flow->is_logged) {
        flow_log_packet(flow, direction, packet);
    }
    if (tcp_is_waiting(&flow->stream)) {
        timer_start_unless_running(&flow->stall, &flows->stalls);
    }
    choose_timeout(flow, direction, packet, half->next > before);
    note_if_stalled_read(flow);
    flow_recharge(flow);
}

/* The port is in use again: starts the new connection from the SYN that was set aside. */
static void restart_flow(struct flow *flow, int direction, const struct routed_packet *confirming) {
    struct flow_table *flows = flow->table;
    struct routed_packet syn = *confirming;
    if (direction != flow->doubtful.direction) {
        syn.packet.source = confirming->packet.destination;
        syn.packet.destination = confirming->packet.source;
        syn.ownership = ownership_reversed(syn.ownership);
        syn.parties = parties_reversed(&confirming->parties);
    }
    syn.packet.seq = flow->doubtful.seq;
    syn.packet.ack = flow->doubtful.ack;
    syn.packet.tcp_flags = flow->doubtful.flags;
    syn.packet.payload = NO_BYTES;
    syn.packet.missing = 0;
    flow_end(flow);
    advance_flow(start_flow(flows, &syn), 0, &syn.packet);
}

/* A bare handshake is not judged, since the flow that takes over will be. */
static void give_up_flow(struct flow *flow) {
    if (flow->connection && !flow->has_data) {
        connection_retract(flow->connection);
        flow->connection = NULL;
    }
    if (flow->is_logged && !flow->has_data) {
        flow_log_drop(flow);
    }
    flow_end(flow);
}

void flow_table_packet(struct flow_table *flows, const struct routed_packet *routed) {
    const struct packet *packet = &routed->packet;
    bool is_syn = packet->tcp_flags & TCP_FLAG_SYN;
    int direction;
    struct flow *flow = find_flow(flows, routed, &direction);
    if (routed->gives_up_flow) {
        if (flow) {
            give_up_flow(flow);
        }
        return;
    }
    if (flow && flow->has_doubtful_syn && confirms_syn(&flow->doubtful, direction, packet)) {
        restart_flow(flow, direction, routed);
        flow = find_flow(flows, routed, &direction);
    }
    if (flow && is_syn && !is_own_syn(flow, direction, packet)) {
        if (flow->has_data && !flow->was_told_to_close) {
            flow->has_doubtful_syn = true;
            flow->doubtful = (struct doubtful_syn){packet->seq, packet->ack, packet->tcp_flags,
                                                   (uint8_t)direction};
            return;
        }
        flow_end(flow);
        flow = NULL;
        direction = 0;
    }
    if (flow || is_syn || packet->payload.len || packet->missing) {
        advance_flow(flow ? flow : start_flow(flows, routed), direction, packet);
        enforce_budget(flows);
    }
}

/* A good guess is enough, so the ports alone tell the direction. */
static ALWAYS_INLINE bool needs_connection(const struct flow *flow, const struct packet *packet) {
    bool direction = packet->source.port != flow->ends.source.port;
    return (packet->payload.len && !flow->stream.half[direction].ignored) ||
           packet->tcp_flags & (TCP_FLAG_SYN | TCP_FLAG_FIN);
}

static ALWAYS_INLINE void fetch_flow(const struct table_node *node,
                                     const struct routed_packet *routed, unsigned step) {
    const struct flow *flow = CONTAINER_OF(node, struct flow, node);
    if (step == 0) {
        prefetch_bytes(flow, offsetof(struct flow, stall));
    } else if (needs_connection(flow, &routed->packet) && flow->connection) {
        connection_prefetch(flow->connection, step - 1);
    }
}

/* Each step follows pointers that the step before has fetched. A flow that is second in its chain
 * is a step behind. */
static ALWAYS_INLINE void fetch_step(const struct flow_table *flows,
                                     const struct routed_packet *routed, unsigned step) {
    struct table_node *const *bucket = table_bucket(&flows->table, routed->flow_hash);
    if (step == 0) {
        prefetch(bucket);
    } else if (*bucket && (step == 1 || (*bucket)->hash == routed->flow_hash)) {
        fetch_flow(*bucket, routed, step - 1);
    } else if (*bucket && (*bucket)->next) {
        fetch_flow((*bucket)->next, routed, step - 2);
    }
}

void flow_table_look_ahead(const struct flow_table *flows, const struct routed_packet *packets,
                           size_t at, size_t count) {
    if (!flows->table.size || !takes_shortcut(SHORTCUT_LOOK_AHEAD)) {
        return;
    }
#pragma GCC unroll 8
    for (unsigned step = 0; step < FETCH_STEPS; step++) {
        size_t behind = step * (size_t)PACKETS_PER_STEP;
        if (at >= behind && at - behind < count) {
            fetch_step(flows, &packets[at - behind], step);
        }
    }
}

void flow_table_init(struct flow_table *flows, struct watcher *watcher) {
    *flows = (struct flow_table){.watcher = watcher, .clients.seed = watcher->env.seed};
    timer_queue_init(&flows->lasting, watcher->env.clock, DAY, on_idle);
    timer_queue_init(&flows->closing, watcher->env.clock, CLOSING_TIMEOUT, on_closed);
    timer_queue_init(&flows->opening, watcher->env.clock, OPENING_TIMEOUT, on_idle);
    timer_queue_init(&flows->established, watcher->env.clock,
                     (int64_t)watcher->env.limits->flow_idle_seconds * SECOND, on_idle);
    timer_queue_init(&flows->stalls, watcher->env.clock, TCP_PATIENCE / 3, on_stall);
}

void flow_table_finish(struct flow_table *flows) {
    LIST_EACH (link,
               &flows->stalls.timers) { /* reads first, so that their leaks are still proved */
        struct flow *flow = CONTAINER_OF(link, struct flow, stall.link);
        if (flow_leads_inside(flow) && !flow->stream.is_paused) {
            flow_end(flow);
        }
    }
    while (end_oldest_flow(flows)) {
    }
    table_free(&flows->table);
    table_free(&flows->clients.table);
}
