/* A message that leaves: a request to the outside, or a reply to an outside caller. */
#include "agent/send/pieces.h"
#include "policy/site.h"
#include "scan/hex_text.h"
#include "transfer_parts.h"
#include "watch/connections/caller.h"

void transfer_set_receiver(struct transfer *transfer, const struct receiver *receiver) {
    char *name = string_copy(slice_first(receiver->name, DNS_MAX_NAME));
    free(transfer->receiver_name);
    transfer->has_receiver = true;
    transfer->receiver = *receiver;
    transfer->receiver.name = slice_of(transfer->receiver_name = name);
}

static void identify_receiver(struct transfer *transfer, const struct message_info *message) {
    const struct connection *connection = transfer->connection;
    struct rule_event event = transfer_event(transfer);
    readings_commit(transfer->agent); /* the key may have just been read */
    struct receiver receiver = transfer->receiver = receiver_identify(
        transfer->agent,
        (struct receiver_clues){event_attempt(&event), &transfer->route, connection->opened_at,
                                message->is_tunnel ? NULL : message->head, event.query});
    transfer->has_receiver = true;
    if (!receiver.name.len) {
        char address[ADDRESS_TEXT_SIZE];
        receiver.name = slice_of(address_format(&connection->peer.endpoint.address, address));
        transfer_set_receiver(transfer, &receiver);
    }
}

static void note_if_own_model(struct connection *connection, const struct receiver *receiver) {
    struct own_model *model = connection->model;
    if (!receiver_is_own_model(receiver, connection->watcher->env.clock->now)) {
        budget_free(connection->session.budget, model, sizeof *model);
        connection->model = NULL;
        return;
    }
    model = connection->model =
        model ? model : budget_allocate(connection->session.budget, sizeof *model);
    slice_to_string(receiver->name, model->name, sizeof model->name);
    model->receiver = *receiver;
    model->receiver.name = slice_of(model->name);
}

/* A request whose head was lost names no host and no account. Taken for a message to a stranger,
 * the history in it would be a leak, so it is taken to go where the one before it went. */
static void find_receiver(struct transfer *transfer, const struct message_info *message) {
    struct connection *connection = transfer->connection;
    if (!message->head && connection->has_lost_sent_bytes && connection->model) {
        transfer_set_receiver(transfer, &connection->model->receiver);
    } else {
        identify_receiver(transfer, message);
    }
    if (message->head) {
        note_if_own_model(connection, &transfer->receiver);
    }
}

static void begin_request(struct transfer *transfer, const struct message_info *message) {
    struct connection *connection = transfer->connection;
    const struct http_head *head = message->head;
    if (!transfer->has_receiver) {
        find_receiver(transfer, message);
    }
    struct outbound *outbound = transfer->sent[CLIENT] =
        outbound_new(transfer->agent, &transfer->receiver, transfer->request.carrier,
                     message->codings, connection->session.budget);
    outbound->stamp = transfer->request.stamp;
    outbound_note_data_parameter(outbound, transfer->request.query);
    if (head) {
        struct url url = (message->is_tunnel ? url_parse_authority : url_parse)(head->target);
        outbound_head(outbound, head, &url, transfer->request.host);
    }
    if (outbound_has_news(outbound)) {
        connection_flush_soon(connection);
    }
}

static void begin_reply(struct transfer *transfer, const struct message_info *message) {
    struct connection *connection = transfer->connection;
    struct outbound *reply = transfer->sent[SERVER] =
        outbound_new(connection->callee, &outside_caller, CARRIER_REPLY, message->codings,
                     connection->session.budget);
    reply->stamp = connection->session.at.stamp;
    if (message->head) {
        outbound_head(reply, message->head, NULL, NO_BYTES);
        if (slice_contains_nocase(message->head->content_type, "event-stream") ||
            slice_contains_nocase(message->head->content_type, "ndjson")) {
            outbound_expect_events(reply);
        }
    }
}

/* The advisory's pattern counts wherever it goes. */
static bool request_is_outbound(const struct transfer *transfer) {
    return route_leaves(&transfer->route) ||
           query_has_hex_data(transfer->request.query,
                              transfer->agent->env->options.hex_min_digits);
}

void send_begin(struct transfer *transfer, enum side side, const struct message_info *message) {
    const struct connection *connection = transfer->connection;
    if (side == SERVER && connection->callee &&
        !caller_is_internal(connection, &transfer->caller)) {
        begin_reply(transfer, message);
    } else if (side == CLIENT && transfer->agent &&
               (message->head || transfer->request.is_stream) && request_is_outbound(transfer)) {
        begin_request(transfer, message);
    }
}

void transfer_report_sent(struct transfer *transfer, enum side side) {
    struct outbound *outbound = transfer->sent[side];
    if (!outbound || !outbound_has_news(outbound)) {
        return;
    }
    struct route route = transfer->route;
    struct rule_event event =
        side == CLIENT ? transfer_event(transfer)
                       : connection_reply_event(transfer->connection, &transfer->caller, &route);
    event.method = transfer->request.method;
    event.path = transfer->request.path;
    event.status = transfer->status;
    event.outbound = outbound;
    evaluate_outbound(&transfer->connection->watcher->rules, &event, &route);
}

/* A request's finding waits a moment for the status of the reply. What was found in it is kept
 * until then, since it also says what an access finding must mask. */
void send_end(struct transfer *transfer, enum side side) {
    struct outbound *outbound = transfer->sent[side];
    if (!outbound) {
        return;
    }
    outbound_search(outbound, true);
    if (transfer->status || transfer->request.is_stream) {
        transfer_report_sent(transfer, side);
    } else if (outbound_has_news(outbound)) {
        connection_flush_soon(transfer->connection);
    }
    if (!outbound->tally.tainted || transfer->request.is_stream) {
        outbound_free(outbound);
        transfer->sent[side] = NULL;
    }
}

void transfer_name(const struct evaluator *rules, struct rule_event event,
                   const struct route *route, struct slice name, enum carrier carrier,
                   struct stamp stamp) {
    struct receiver receiver = {.name = host_site(name)};
    struct outbound outbound = {{event.agent, &receiver}, stamp};
    readings_commit(event.agent);
    event.agent->env->counters->searched_bytes += name.len;
    tally_search_name(&outbound.tally, name, carrier);
    pieces_of_name(&outbound.tally, name, carrier);
    if (outbound_has_news(&outbound)) {
        event.outbound = &outbound;
        evaluate_outbound(rules, &event, route);
    }
    tally_release(&outbound.tally);
}
