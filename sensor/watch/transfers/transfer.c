#include "transfer_parts.h"
#include "watch/calls/calls.h"
#include "watch/connections/caller.h"

void transfer_open(struct transfer *transfer, struct connection *connection,
                   const struct route *route, const struct request_info *request) {
    transfer->connection = connection;
    transfer->agent = connection->agent;
    transfer->caller = connection->caller;
    transfer->request = *request;
    transfer->request_text = (struct buffer){.budget = connection->session.budget, .secret = true};
    transfer->route.count = route->count;
    for (size_t i = 0; i < route->count; i++) { /* a tunnel may end before the transfer does */
        struct target *target = &transfer->route.targets[i];
        *target = route->targets[i];
        if (target->name) {
            target->name = transfer->route_names[i] = string_copy(slice_of(target->name));
        }
    }
    list_append(&connection->transfers, &transfer->in_connection);
}

void event_set_request(struct rule_event *event, const struct request_info *request) {
    if (!request->is_stream) {
        event->stamp = request->stamp;
        event->protocol = "http";
        event->host = request->host;
        event->query = request->query;
    }
    event->method = request->method;
    event->path = request->path;
    event->user_agent = request->user_agent;
}

struct rule_event transfer_event(const struct transfer *transfer) {
    struct rule_event event = connection_event(transfer->connection);
    event_set_request(&event, &transfer->request);
    event.status = transfer->status;
    event.imds = transfer->imds;
    event.outbound = transfer->sent[CLIENT];
    return event;
}

void transfer_begin(struct transfer *transfer, enum side side, const struct message_info *message) {
    transfer->is_open[side] = true;
    if (side == CLIENT && message->head && transfer->connection->callee) {
        transfer->caller = caller_of_request(transfer->connection, message->head);
    }
    if (!transfer->request.is_stray) {
        read_begin(transfer, side, message);
        trigger_begin(transfer, side, message);
    }
    send_begin(transfer, side, message);
    login_begin(transfer, side, message);
    if (!transfer->request.is_stray) {
        talk_begin(transfer, side, message);
    }
    /* Of a call to the agent's own model, only the little that is new will be searched. */
    if (side == CLIENT && transfer->sent[CLIENT] && !transfer->talk_feeds_search) {
        outbound_expect(transfer->sent[CLIENT], message->expected_len);
    }
}

/* A stream may have no ends of messages, so each turn to speak is a possible trigger of its own. */
static void take_turn(struct transfer *transfer, enum side side) {
    static const struct message_info unknown;
    if (!transfer->is_open[side]) {
        transfer_begin(transfer, side, &unknown);
    } else if (transfer->speaker != side) {
        trigger_begin(transfer, side, &unknown);
    }
    transfer->speaker = side;
}

void transfer_data(struct transfer *transfer, enum side side, struct slice bytes) {
    struct connection *connection = transfer->connection;
    if (transfer->request.is_stream) {
        take_turn(transfer, side);
    }
    arrival_add(transfer->arrival[side], bytes);
    if (transfer->sent[side]) {
        if (side == SERVER || !transfer->talk_feeds_search) {
            outbound_add(transfer->sent[side], bytes, connection->session.at.stamp);
        }
        connection_flush_soon(connection);
    }
    read_data(transfer, side, bytes);
    if (transfer->login) {
        login_data(transfer, side, bytes);
    }
    if (transfer->talk) {
        talk_data(transfer, side, bytes);
    }
}

void transfer_gap(struct transfer *transfer, enum side side) {
    arrival_gap(transfer->arrival[side]);
    if (transfer->talk) {
        talk_gap(transfer, side);
    }
    if (transfer->sent[side]) {
        outbound_gap(transfer->sent[side]);
    }
    if (side == SERVER && transfer->reading) {
        reading_gap(transfer->reading);
    }
}

void transfer_end(struct transfer *transfer, enum side side) {
    transfer->is_open[side] = false;
    arrival_close(transfer->arrival[side]);
    if (side == CLIENT && transfer->agent && !talk_end_request(transfer)) {
        call_look_at_request(transfer);
    } else if (side == SERVER && transfer->talk) {
        talk_end_reply(transfer);
    }
    send_end(transfer, side);
    if (side == SERVER) {
        read_end(transfer);
    }
    if (side == SERVER && transfer->login) {
        login_end(transfer);
    }
}

static void flush(struct transfer *transfer, bool is_final) {
    read_flush(transfer);
    if (transfer->talk) {
        talk_flush(transfer);
    }
    for (enum side side = CLIENT; side <= SERVER; side++) {
        if (transfer->sent[side]) {
            outbound_search(transfer->sent[side], is_final);
            transfer_report_sent(transfer, side);
        }
    }
}

void transfer_flush(struct transfer *transfer) {
    flush(transfer, false);
}

void transfer_close(struct transfer *transfer) {
    if (transfer->talk) {
        talk_end_request(transfer);
        talk_close(transfer);
    }
    flush(transfer, true);
    if (transfer->login) {
        login_end(transfer);
    }
    reading_free(transfer->reading);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        arrival_close(transfer->arrival[side]);
        outbound_free(transfer->sent[side]);
    }
    for (size_t i = 0; i < transfer->route.count; i++) {
        free(transfer->route_names[i]);
    }
    free(transfer->receiver_name);
    content_free(&transfer->request_body);
    buffer_free(&transfer->request_text);
    list_remove(&transfer->connection->transfers, &transfer->in_connection);
}

void transfer_prefetch(const struct transfer *transfer, unsigned step) {
    if (step == 0) {
        prefetch_bytes(transfer, offsetof(struct transfer, request.stamp));
    } else if (transfer->status) {
        prefetch_bytes(transfer->arrival[SERVER], ARRIVAL_HOT_BYTES);
        prefetch_bytes(transfer->reading, sizeof *transfer->reading);
    } else {
        connection_prefetch_rest(transfer->connection);
        prefetch_bytes(&transfer->request, sizeof *transfer - offsetof(struct transfer, request));
        prefetch_bytes(transfer->sent[CLIENT], sizeof(struct outbound));
    }
}
