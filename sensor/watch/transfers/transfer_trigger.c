/* A message that comes to an agent, and may hold what then leads it inside. */
#include "transfer_parts.h"

static void keep_whole(struct agent *agent, const struct arrival_source *source,
                       struct slice text) {
    struct arrival *arrival = NULL;
    arrival_open(agent, source, &arrival);
    arrival_add(arrival, text);
    arrival_close(arrival);
}

/* The URL is one arrival and the body another, since only the body has a content coding. */
static void begin_request(struct transfer *transfer, const struct message_info *message) {
    const struct request_info *request = &transfer->request;
    struct connection *connection = transfer->connection;
    struct arrival_source source = {.kind = ARRIVAL_REQUEST,
                                    .stamp = connection->session.at.stamp,
                                    .address = transfer->caller.address};
    if (message->head && (request->query.len || slice_contains(request->path, "http"))) {
        struct slice target = message->head->target;
        keep_whole(connection->callee, &source,
                   slice_from(target, (size_t)(url_parse(target).path.data - target.data)));
    }
    if (request->is_stream ||
        (message->head && message->expected_len != 0 && !slice_is(request->method, "GET"))) {
        source.codings = message->codings;
        arrival_open(connection->callee, &source, &transfer->arrival[CLIENT]);
    }
}

static enum arrival_kind kind_of_reply(const struct transfer *transfer) {
    if (transfer->receiver.is_model_api) {
        return ARRIVAL_MODEL_REPLY;
    }
    return transfer->request.is_stream ? ARRIVAL_STREAM : ARRIVAL_PAGE;
}

/* A name that only may be outside does not count, or its reply would excuse itself. */
static bool comes_from_outside(const struct route *route) {
    for (size_t i = 0; i < route->count; i++) {
        if (route->targets[i].zone == ZONE_EXTERNAL) {
            return true;
        }
    }
    return false;
}

static void begin_reply(struct transfer *transfer, const struct message_info *message) {
    const struct http_head *head = message->head;
    struct connection *connection = transfer->connection;
    struct arrival_source source = {.kind = ARRIVAL_REDIRECT,
                                    .stamp = connection->session.at.stamp,
                                    .address = connection->ends.destination.address,
                                    .host = transfer->request.host,
                                    .path = transfer->request.path};
    bool has_room_for_link = transfer->request.is_stream || message->expected_len < 0 ||
                             message->expected_len >= (int64_t)sizeof "//1.1";
    if (head && head->status / 100 == 3 && head->location.len) {
        keep_whole(transfer->agent, &source, head->location);
    } else if (comes_from_outside(&transfer->route) && !message->is_media && has_room_for_link) {
        source.kind = kind_of_reply(transfer);
        source.answers_post = slice_is(transfer->request.method, "POST");
        /* A stream's echo can come before what was sent has been searched. */
        source.may_echo = transfer->request.is_stream || !transfer->has_receiver ||
                          site_was_sent_to(transfer->agent, transfer->receiver.name);
        source.codings = message->codings;
        arrival_open(transfer->agent, &source, &transfer->arrival[SERVER]);
    }
}

/* An agent that calls its own host is not being prompted. */
void trigger_begin(struct transfer *transfer, enum side side, const struct message_info *message) {
    const struct connection *connection = transfer->connection;
    if (side == CLIENT && connection->callee && connection->callee != connection->agent) {
        begin_request(transfer, message);
    } else if (side == SERVER && transfer->agent) {
        begin_reply(transfer, message);
    }
}
