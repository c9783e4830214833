/* --log flow: a record for each TCP connection, written when it leaves the flow table. */
#include "flow.h"
#include "watch/connections/connection.h"

/* The buffers are charged to the flow. Arrays are by direction, since the roles may yet change. */
struct flow_log {
    struct stamp first;
    int64_t last_time;
    uint64_t packets[2];
    int64_t lowest[2]; /* offset; below 0 if the first segment seen had overtaken others */
    bool is_established, was_reset;
    const char *protocol; /* if one of egret's own parsers knows it */
    struct buffer tls_name;
    struct buffer samples[2]; /* of the first payloads, for the labeller; only without `protocol` */
};

void flow_log_start(struct flow *flow, struct stamp stamp) {
    struct budget *budget = &flow->budget;
    flow->is_logged = true;
    flow->log = budget_allocate(budget, sizeof *flow->log);
    *flow->log = (struct flow_log){.first = stamp,
                                   .last_time = stamp.time,
                                   .tls_name.budget = budget,
                                   .samples = {{.budget = budget}, {.budget = budget}}};
}

static void free_samples(struct flow_log *log) {
    buffer_free(&log->samples[0]);
    buffer_free(&log->samples[1]);
}

void flow_log_names(struct flow *flow) {
    struct flow_log *log = flow->log;
    const struct connection *connection = flow->connection;
    if (connection && connection->protocol) {
        log->protocol = connection->protocol;
        free_samples(log);
    }
    if (connection && !log->tls_name.len) {
        buffer_add(&log->tls_name, slice_of(connection->tls_name));
    }
}

static void note_lowest(struct flow *flow, int direction, const struct packet *packet) {
    const struct tcp_half *half = &flow->stream.half[direction];
    bool is_syn = packet->tcp_flags & TCP_FLAG_SYN;
    int32_t offset = (int32_t)(packet->seq + is_syn - half->base);
    if ((is_syn || (packet->payload.len && !half->anchored)) &&
        offset < flow->log->lowest[direction]) {
        flow->log->lowest[direction] = offset;
    }
}

void flow_log_packet(struct flow *flow, int direction, const struct packet *packet) {
    struct flow_log *log = flow->log;
    bool is_reset = packet->tcp_flags & TCP_FLAG_RST;
    log->packets[direction]++;
    log->was_reset |= is_reset;
    log->is_established |= !is_reset && (packet->tcp_flags & TCP_FLAG_ACK || flow->has_data);
    if (packet->stamp.time > log->last_time) {
        log->last_time = packet->stamp.time;
    }
    note_lowest(flow, direction, packet);
    flow_log_names(flow);
    if (!log->protocol && !log->samples[direction].len) {
        buffer_add(&log->samples[direction], slice_first(packet->payload, LABEL_SAMPLE_SIZE));
    }
}

/* By sequence numbers, so a repeated segment counts once, and so does one that the mirror lost. */
static struct flow_volume volume_of(const struct flow *flow, int direction) {
    const struct tcp_half *half = &flow->stream.half[direction];
    bool ends_at_fin = half->has_fin && half->fin > half->next && half->acked >= half->fin;
    int64_t bytes = (ends_at_fin ? half->fin : half->next) - flow->log->lowest[direction];
    return (struct flow_volume){bytes > 0 ? (uint64_t)bytes : 0, flow->log->packets[direction]};
}

static const char *ending_of(const struct flow *flow) {
    if (flow->stream.half[0].has_fin && flow->stream.half[1].has_fin) {
        return "fin";
    }
    return flow->log->was_reset ? "reset" : "none";
}

static const char *protocol_of(const struct flow *flow, uint16_t port, char label[LABEL_SIZE]) {
    const struct flow_log *log = flow->log;
    if (log->protocol) {
        return log->protocol;
    }
    struct slice request = buffer_slice(&log->samples[flow->client]);
    struct dns_message message;
    if (port == DNS_PORT && dns_parse(slice_from(request, 2), &message)) {
        return "dns";
    }
    labeller_name(flow->table->watcher->labeller, request,
                  buffer_slice(&log->samples[!flow->client]), port, label);
    return label;
}

void flow_log_write(struct flow *flow) {
    const struct flow_log *log = flow->log;
    const struct finding_sink *sink = &flow->table->watcher->reporter.sink;
    struct ends ends = flow->client ? ends_reversed(&flow->ends) : flow->ends;
    char label[LABEL_SIZE];
    struct flow_summary summary = {
        .source = volume_of(flow, flow->client),
        .destination = volume_of(flow, !flow->client),
        .last_time = log->last_time,
        .protocol = protocol_of(flow, ends.destination.port, label),
        .ending = ending_of(flow),
        .outcome = log->is_established ? OUTCOME_SUCCESS : OUTCOME_FAILURE,
        .is_midstream = flow->opening != OPENED_BY_HANDSHAKE,
    };
    sink->transaction(sink->context, &(struct transaction){.kind = LOG_FLOW,
                                                           .stamp = log->first,
                                                           .ends = &ends,
                                                           .host = buffer_slice(&log->tls_name),
                                                           .flow = &summary});
    flow_log_drop(flow);
}

void flow_log_drop(struct flow *flow) {
    free_samples(flow->log);
    buffer_free(&flow->log->tls_name);
    budget_free(&flow->budget, flow->log, sizeof *flow->log);
    flow->is_logged = false;
}
