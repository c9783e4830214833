/* A reply from inside, and the request whose echo in it is not remembered. */
#include "agent/talk/results.h"
#include "report/fold.h"
#include "report/visits.h"
#include "transfer_parts.h"

/* Of a stream's earlier requests, so much is kept at least and at most. */
#define LEAST_EARLIER (4 * KIB)
#define MOST_EARLIER (64 * KIB)
#define MOST_JOINED (64 * KIB)

static void begin_request(struct transfer *transfer, const struct target *inside,
                          const struct message_info *message) {
    const struct http_head *head = message->head;
    struct connection *connection = transfer->connection;
    for (size_t i = 0; head && i < head->header_count; i++) {
        if (head->headers[i].value.len >= WINDOW) {
            request_text_add(&transfer->request_text, head->headers[i].value);
        }
    }
    if (head && head->target.len >= SHORTEST_CREDENTIAL) {
        request_text_add(&transfer->request_text, head->target);
    }
    transfer->keeps_request = true;
    transfer->request_head_len = transfer->request_text.len;
    struct content_env env = agent_content_env(transfer->agent, connection->session.budget);
    env.counters = &connection->watcher->uncounted;
    content_init(&transfer->request_body, message->codings, REQUEST_TEXT_SIZE, env);
    if (inside->zone == ZONE_METADATA) {
        transfer->imds = cloud_identify(&inside->endpoint, transfer->request.path, head);
    }
}

/* Bytes from the middle of a connection may be a model's reply, which is meant to be used. */
static bool may_be_from_model(const struct transfer *transfer, const struct target *inside) {
    return transfer->request.is_stream && !transfer->has_rows &&
           transfer->connection->session.midstream && !transfer->access.raised &&
           inside->zone != ZONE_METADATA;
}

static void note_call(const struct transfer *transfer, struct origin *origin, bool forgets) {
    struct part call;
    bool is_to_mcp = talk_sent_call(transfer, &call);
    if (!transfer->model_sign && !origin->is_metadata) {
        read_note_call(transfer->agent, origin,
                       transfer->request_text.len ? buffer_slice(&transfer->request_text)
                                                  : transfer->request.query,
                       forgets);
    }
    if (is_to_mcp && !origin->is_metadata) {
        origin_set_call(origin, &call);
    }
}

/* Where one pushed message ends in a protocol that is not known, nobody can tell. */
static bool is_endless(const struct transfer *transfer, const struct http_head *head) {
    if (!head || transfer->request.is_stream) {
        return transfer->request.is_stream && !transfer->has_rows;
    }
    for (const char *const *type = NAMES("event-stream", "ndjson", "jsonl", "json-seq",
                                         "stream+json", "stream=watch", "x-mixed-replace");
         *type; type++) {
        if (slice_contains_nocase(head->content_type, *type)) {
            return true;
        }
    }
    return slice_contains(transfer->request.query, "watch=") ||
           slice_contains(transfer->request.query, "follow=");
}

/* A reply that is not remembered is still looked at if a rule could ask about it. */
static void begin_reply(struct transfer *transfer, const struct target *inside,
                        const struct message_info *message) {
    struct connection *connection = transfer->connection;
    struct rule_event event = transfer_event(transfer);
    event.target = inside;
    struct attempt attempt = event_attempt(&event);
    bool forgets =
        may_be_from_model(transfer, inside) || policy_forgets(event_policy(&event), &attempt);
    bool may_matter =
        inside->zone == ZONE_METADATA || transfer->access.raised || connection->is_pending;
    transfer->awaits_reply = false;
    if (transfer->model_sign == MODEL_IS_LISTED ||
        (forgets && !may_matter && !transfer->agent->call_count)) {
        return;
    }
    struct origin *origin = origin_new(inside, event.host, event.path);
    origin_set_finding(origin, event.reporter, &transfer->access);
    origin->stamp = connection->session.at.stamp;
    origin->read_at = transfer->agent->env->clock->now;
    note_call(transfer, origin, forgets);
    transfer->reading = reading_new(transfer->agent, origin, &transfer->request_text,
                                    message->codings, connection->session.budget);
    transfer->reading->forgets = forgets;
    transfer->reading->may_be_a_models = transfer->model_sign == MODEL_IF_SHAPED;
    transfer->reading->may_be_mcp =
        transfer->talk ||
        (message->head && slice_contains_nocase(message->head->content_type, "event-stream"));
    charset_find(message->head ? message->head->content_type : NO_BYTES,
                 transfer->reading->charset);
    transfer->reading->may_pause = message->expected_len <= 0;
    transfer->reading->is_endless = is_endless(transfer, message->head);
    if (message->expected_len > 0) {
        buffer_grow(&transfer->reading->text, size_min((size_t)message->expected_len, 64 * KIB));
    }
}

void read_begin(struct transfer *transfer, enum side side, const struct message_info *message) {
    const struct target *inside = transfer->agent ? route_inside(&transfer->route) : NULL;
    if (inside && side == CLIENT) {
        begin_request(transfer, inside, message);
    } else if (inside && !message->is_tunnel) {
        begin_reply(transfer, inside, message);
    }
}

/* A stream's requests would add up for ever. As a new one starts, what has been answered is let go,
 * after the answers that may echo it have been remembered. */
static void drop_answered_requests(struct transfer *transfer) {
    struct buffer *text = &transfer->request_text;
    size_t kept = size_min(LEAST_EARLIER + transfer->unanswered, MOST_EARLIER);
    if (text->len > 2 * kept) {
        if (transfer->reading) {
            reading_commit(transfer->reading);
        }
        buffer_drop_front(text, text->len - kept);
    }
    transfer->has_answer = false;
}

void read_next_reply(struct transfer *transfer) {
    read_end(transfer);
    transfer->awaits_reply = transfer->is_open[SERVER];
}

void read_join_next_reply(struct transfer *transfer) {
    struct reading *reading = transfer->reading;
    if (reading && !reading->content.stopped && reading->offset + reading->text.len < MOST_JOINED) {
        reading_next_message(reading);
    } else if (reading) {
        read_next_reply(transfer);
    }
}

/* In a protocol that is not known, the client's next turn ends the answer. To remember one costs
 * more than a small one earns, so those are joined once the agent's credit is half spent. */
static void end_answer(struct transfer *transfer) {
    const struct agent *agent = transfer->agent;
    if (work_available(&agent->allowance) >= agent->env->limits->work_credit / 2) {
        read_next_reply(transfer);
    } else {
        read_join_next_reply(transfer);
    }
}

void read_reply(struct transfer *transfer, struct slice bytes) {
    if (transfer->awaits_reply) {
        read_begin(transfer, SERVER, &(struct message_info){0});
    }
    if (!transfer->reading) {
        return;
    }
    reading_add(transfer->reading, bytes, transfer->connection->session.at.stamp);
    if (transfer->request.is_stream || transfer->reading->origin->is_metadata) {
        connection_flush_soon(transfer->connection);
    }
}

void read_data(struct transfer *transfer, enum side side, struct slice bytes) {
    bool is_stream = transfer->request.is_stream;
    if (side == CLIENT && transfer->keeps_request) {
        if (is_stream && transfer->has_answer) {
            if (!transfer->has_rows && transfer->request.carrier == CARRIER_TCP) {
                end_answer(transfer);
            }
            drop_answered_requests(transfer);
        }
        transfer->unanswered += bytes.len;
        if (transfer->request_body.stages) {
            content_feed(&transfer->request_body, bytes, request_text_add, &transfer->request_text);
        } else if (!transfer->request_body.stopped) {
            request_text_add(&transfer->request_text, bytes);
        }
    } else if (side == SERVER && (transfer->reading || transfer->awaits_reply)) {
        if (!transfer->has_rows) {
            read_reply(transfer, bytes);
        }
        if (is_stream) {
            transfer->has_answer = true;
            transfer->unanswered = size_less(transfer->unanswered, bytes.len);
        }
    }
}

static void report_credentials(struct transfer *transfer) {
    struct reading *reading = transfer->reading;
    struct rule_event event = transfer_event(transfer);
    transfer->reported_credentials = true;
    event.target = route_inside(&transfer->route);
    event.stamp = reading->origin->stamp;
    if (transfer->request.is_stream) {
        event.imds = cloud_identify(&event.target->endpoint, NO_BYTES, NULL);
    }
    evaluate_event(&transfer->connection->watcher->rules, EVENT_CREDENTIALS, &event);
    report_visit(&event, VISIT_CREDENTIALS);
    if (!reading->origin->is_flagged) {
        origin_set_finding(reading->origin, event.reporter, &event.raised_as);
        reading_note_if_flagged(reading);
    }
}

void read_flush(struct transfer *transfer) {
    struct reading *reading = transfer->reading;
    if (reading && (reading->origin->is_metadata || transfer->request.is_stream)) {
        reading_commit(reading);
        if (reading->has_credentials && !transfer->reported_credentials) {
            report_credentials(transfer);
        }
    }
}

void read_end(struct transfer *transfer) {
    read_flush(transfer);
    reading_free(transfer->reading);
    transfer->reading = NULL;
    transfer->reported_credentials = transfer->awaits_reply = false;
}

void transfer_set_access(struct transfer *transfer, const struct finding_ref *access) {
    struct reading *reading = transfer->reading;
    transfer->access = *access;
    if (reading && !reading->origin->is_flagged) {
        origin_set_finding(reading->origin, &transfer->connection->watcher->reporter, access);
    }
}
