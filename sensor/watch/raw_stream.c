/* Traffic that is no HTTP exchange: raw TCP and WebSocket messages. */
#include "agent/trigger_candidates.h"
#include "connection.h"

#define LATEST_WORDS (4 * KIB)

static struct stream_state *state_of(struct connection *connection) {
    if (!connection->stream) {
        struct budget *budget = connection->session.budget;
        struct stream_state *stream = connection->stream = budget_allocate(budget, sizeof *stream);
        stream->samples[CLIENT] = stream->samples[SERVER] = stream->request_text =
            (struct buffer){.budget = budget, .secret = true};
    }
    return connection->stream;
}

void stream_set_receiver(struct connection *connection, const struct receiver *receiver) {
    struct stream_state *stream = state_of(connection);
    char *name = string_copy(slice_first(receiver->name, DNS_MAX_NAME));
    free(stream->receiver_name);
    stream->receiver = *receiver;
    stream->receiver.name = slice_of(stream->receiver_name = name);
}

static const struct receiver *receiver_of(struct connection *connection,
                                          const struct route *route) {
    struct stream_state *stream = state_of(connection);
    if (!stream->receiver_name) {
        struct rule_event event = connection_event(connection);
        char address[ADDRESS_TEXT_SIZE];
        struct receiver receiver = receiver_identify(
            connection->agent,
            (struct receiver_clues){event_attempt(&event), route, connection->opened_at});
        address_format(&connection->peer.endpoint.address, address);
        receiver.name = receiver.name.len ? receiver.name : slice_of(address);
        stream_set_receiver(connection, &receiver);
    }
    return &stream->receiver;
}

/* NULL unless what this side sends is outbound. */
static struct outbound *start_outbound(struct connection *connection, enum side side,
                                       enum carrier carrier) {
    struct route route = connection_route(connection);
    struct budget *budget = connection->session.budget;
    if (side == CLIENT && connection->agent && route_leaves(&route)) {
        return outbound_new(connection->agent, receiver_of(connection, &route), carrier,
                            (struct codings){0}, budget);
    }
    if (side == SERVER && connection->callee && connection->caller_is_external) {
        return outbound_new(connection->callee, &caller, CARRIER_REPLY, (struct codings){0},
                            budget);
    }
    return NULL;
}

static void send_out(struct connection *connection, enum side side, enum carrier carrier,
                     struct outbound **outbound, struct slice bytes) {
    if (!*outbound) {
        *outbound = start_outbound(connection, side, carrier);
    }
    if (*outbound) {
        outbound_add(*outbound, bytes, connection->session.at.stamp);
        connection_flush_soon(connection);
    }
}

static void evaluate_sent(struct connection *connection, enum side side, struct outbound **outbound,
                          bool is_final) {
    if (!*outbound) {
        return;
    }
    outbound_search(*outbound, is_final);
    if (outbound_has_news(*outbound)) {
        struct route route = connection_route(connection);
        struct rule_event event = side == CLIENT ? connection_event(connection)
                                                 : connection_reply_event(connection, &route);
        event.outbound = *outbound;
        evaluate_outbound(&connection->watcher->rules, &event, &route);
    }
    if (is_final) {
        outbound_free(*outbound);
        *outbound = NULL;
    }
}

/* Bytes from the middle of an unjudged connection may be a model's reply, which is meant to be
 * used. */
static struct reading *start_reading(struct connection *connection, const struct target *inside) {
    struct rule_event event = connection_event(connection);
    event.target = inside;
    struct attempt attempt = event_attempt(&event);
    struct origin *origin = origin_new(inside, NO_BYTES, NO_BYTES);
    origin_set_finding(origin, &connection->watcher->reporter, &connection->raised_as);
    struct reading *reading =
        reading_new(connection->agent, origin, &connection->stream->request_text,
                    (struct codings){0}, connection->session.budget);
    bool may_be_model = connection->ignores_replies ||
                        (connection->session.midstream && !connection->raised_as.raised &&
                         inside->zone != ZONE_METADATA);
    reading->forgets = may_be_model || policy_forgets(connection->watcher->agents.policy, &attempt);
    return reading;
}

static void take_in(struct connection *connection, enum side side, struct slice bytes) {
    struct stream_state *stream = connection->stream;
    struct route route = connection_route(connection);
    const struct target *inside = connection->agent ? route_inside(&route) : NULL;
    if (inside && side == CLIENT) {
        /* The latest words are the ones that the next reply could echo. */
        if (stream->request_text.len > 2 * LATEST_WORDS) {
            buffer_drop_front(&stream->request_text, stream->request_text.len - LATEST_WORDS);
        }
        request_text_add(&stream->request_text, slice_last(bytes, LATEST_WORDS));
    } else if (inside) {
        if (!stream->reading) {
            stream->reading = start_reading(connection, inside);
        }
        reading_add(stream->reading, bytes, connection->session.at.stamp);
        connection_flush_soon(connection);
    }
}

static void sample(struct connection *connection, enum side side, struct slice bytes) {
    struct stream_state *stream = connection->stream;
    buffer_fill(&stream->samples[side], &bytes, LABEL_SAMPLE_SIZE);
    if (stream->samples[CLIENT].len && stream->samples[SERVER].len) {
        connection_evaluate(connection);
        /* Both must say so: one side alone could hide a leak behind the banner. */
        stream->is_opaque = slice_starts(buffer_slice(&stream->samples[CLIENT]), "SSH-") &&
                            slice_starts(buffer_slice(&stream->samples[SERVER]), "SSH-");
        connection->session.ignores[SERVER] |= stream->is_opaque;
    }
}

void stream_raw(void *context, enum side side, struct slice bytes) {
    struct connection *connection = context;
    if (!connection->agent && !connection->callee) {
        return;
    }
    struct stream_state *stream = state_of(connection);
    if (side == SERVER && connection->is_pending) {
        session_flush(&connection->session); /* the client's last words may still be held */
    }
    if (connection->is_pending) {
        sample(connection, side, bytes);
    }
    if (!stream->is_opaque &&
        !slice_starts(bytes, "SSH-")) { /* every server's banner is the same */
        take_in(connection, side, bytes);
    }
    send_out(connection, side, CARRIER_TCP, &stream->sent[side], bytes);
}

static void note_prompt(struct connection *connection, struct slice bytes, bool ends_message) {
    struct stream_state *stream = connection->stream;
    if (bytes.len && !stream->candidate) {
        candidate_open(connection->callee,
                       &(struct candidate_source){.kind = CANDIDATE_REQUEST,
                                                  .stamp = connection->session.at.stamp,
                                                  .address = connection->ends.source.address},
                       &stream->candidate);
    }
    candidate_add(stream->candidate, bytes);
    if (ends_message) {
        candidate_close(stream->candidate);
    }
}

void stream_websocket(void *context, enum side side, struct slice bytes, bool ends_message) {
    struct connection *connection = context;
    if (!connection->agent && !connection->callee) {
        return;
    }
    struct stream_state *stream = state_of(connection);
    connection->protocol = "websocket";
    if (bytes.len) {
        take_in(connection, side, bytes);
        send_out(connection, side, CARRIER_WEBSOCKET, &stream->message[side], bytes);
    }
    if (side == CLIENT && connection->callee) {
        note_prompt(connection, bytes, ends_message);
    }
    if (ends_message) {
        evaluate_sent(connection, side, &stream->message[side], true);
    }
    if (ends_message && side == SERVER) {
        reading_free(stream->reading);
        stream->reading = NULL;
    }
}

void stream_stray(struct connection *connection, enum side side, struct slice bytes) {
    struct outbound *outbound = NULL;
    send_out(connection, side, CARRIER_TCP, &outbound, bytes);
    if (outbound && side == CLIENT) {
        struct slice target = slice_first(bytes, slice_find(bytes, SLICE(" HTTP/")));
        outbound_note_data_parameter(outbound,
                                     slice_from(target, slice_find_byte(target, '?') + 1));
    }
    evaluate_sent(connection, side, &outbound, true);
}

void stream_flush(struct connection *connection, bool is_final) {
    struct stream_state *stream = connection->stream;
    if (!stream) {
        return;
    }
    if (stream->reading) {
        reading_commit(stream->reading);
    }
    for (enum side side = CLIENT; side <= SERVER; side++) {
        evaluate_sent(connection, side, &stream->sent[side], is_final);
        evaluate_sent(connection, side, &stream->message[side], is_final);
    }
    if (is_final) {
        reading_free(stream->reading);
        candidate_close(stream->candidate);
        buffer_free(&stream->samples[CLIENT]);
        buffer_free(&stream->samples[SERVER]);
        buffer_free(&stream->request_text);
        free(stream->receiver_name);
        budget_free(connection->session.budget, stream, sizeof *stream);
        connection->stream = NULL;
    }
}
