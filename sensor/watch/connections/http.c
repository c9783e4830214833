#include "http.h"

#include "agent/contacts.h"
#include "agent/dns_answers.h"
#include "conversation/shapes.h"
#include "raw_stream.h"
#include "report/visits.h"
#include "watch/datagrams/tunnel_watch.h"
#include "watch/sigma_events.h"

enum { LONGEST_DNS_QUERY = 2048, DNS_TEXT = 16 };

struct exchange {
    struct transfer transfer;
    struct timer wait; /* runs while the access has yet to be evaluated */
    size_t size;
    struct slice target, version, host_header, tls_name; /* in `text` */
    struct sigma_exchange *sigma; /* NULL once Sigma rules have judged it, or if none wants to */
    struct buffer dns_query;      /* of DNS over HTTPS */
    bool asks_dns;
    bool has_request, has_body, is_pending, is_connect;
    char text[];
};

static struct slice keep(char **room, struct slice text) {
    struct slice kept = slice_make(*room, text.len);
    if (text.len) {
        memcpy(*room, text.data, text.len);
    }
    *room += text.len;
    return kept;
}

static void add_asked_target(const struct connection *connection, struct url asked,
                             struct host *host, struct route *route) {
    host_parse(asked.host, host);
    struct target target = target_asked(connection->watcher->agents, host, asked.port);
    for (size_t i = 0; i < route->count; i++) {
        if (target.has_address && endpoint_equal(&route->targets[i].endpoint, &target.endpoint)) {
            return;
        }
    }
    route->targets[route->count++] = target;
}

/* The route may borrow a name from `host`. */
static struct route find_route(const struct connection *connection, struct url url,
                               struct slice host_header, struct host *host) {
    struct route route = connection_route(connection);
    if (url.host.len) {
        add_asked_target(connection, url, host, &route);
    } else if (!route.count) { /* a proxy that goes by the Host header */
        struct url asked = url_parse_authority(host_header);
        struct endpoint endpoint = {.port = asked.port};
        if (asked.host.len && (!address_parse(asked.host, &endpoint.address) ||
                               !endpoint_equal(&endpoint, &connection->peer.endpoint))) {
            add_asked_target(connection, asked, host, &route);
        }
    }
    return route;
}

static void look_for_agent(struct connection *connection, const struct request_info *request) {
    struct rule_event event = connection_event(connection);
    event_set_request(&event, request);
    bool has_model_path =
        model_is_call(event.method, event.path) && model_path_is_telling(event.path);
    connection_discover(connection, &event,
                        has_model_path ||
                            model_is_api(event_policy(&event), event.host, event.path));
}

static void open_transfer(struct exchange *exchange, struct connection *connection,
                          struct slice method, struct slice user_agent) {
    struct url url = (exchange->is_connect ? url_parse_authority : url_parse)(exchange->target);
    struct request_info request = {
        .carrier = CARRIER_BODY,
        .stamp = connection->session.at.stamp,
        .host = url.host.len ? url.host : url_parse_authority(exchange->host_header).host,
        .method = method,
        .path = url.path,
        .query = url.query,
        .user_agent = user_agent};
    request.host = request.host.len ? request.host : exchange->tls_name;
    connection_turns_to_http(connection, request.host);
    if (connection_may_discover(connection)) {
        look_for_agent(connection, &request);
    }
    struct host host;
    struct route route;
    route.count = 0;
    if (connection->agent) {
        contact_prefetch(connection->agent, request.host);
        route = find_route(connection, url, exchange->host_header, &host);
        cloud_mark_by_path(&route, request.path);
        connection->has_led_outside |= route_leaves(&route);
    }
    transfer_open(&exchange->transfer, connection, &route, &request);
}

static struct exchange *exchange_new(struct connection *connection, const struct http_head *head) {
    size_t size = sizeof(struct exchange) + head->method.len + head->target.len +
                  head->version.len + head->host.len + head->user_agent.len +
                  slice_of(connection->tls_name).len;
    struct exchange *exchange = budget_allocate(connection->session.budget, size);
    char *room = exchange->text;
    exchange->size = size;
    bool is_upgrade = head->upgrade.len && slice_is(head->version, "2"); /* RFC 8441 */
    exchange->is_connect = slice_is(head->method, "CONNECT") && !is_upgrade;
    exchange->target = keep(&room, head->target);
    exchange->version = keep(&room, head->version);
    exchange->host_header = keep(&room, head->host);
    exchange->tls_name = keep(&room, slice_of(connection->tls_name));
    struct slice method = keep(&room, head->method);
    open_transfer(exchange, connection, method, keep(&room, head->user_agent));
    return exchange;
}

static void evaluate_by_sigma(struct exchange *exchange, const struct http_head *reply) {
    if (exchange->sigma) {
        sigma_exchange_finish(exchange->sigma, reply);
        exchange->sigma = NULL;
    }
}

/* A tunnel is judged by what then travels in it, so its CONNECT request is not. */
static void evaluate_request(struct exchange *exchange) {
    if (!exchange->is_pending) {
        return;
    }
    struct transfer *transfer = &exchange->transfer;
    struct connection *connection = transfer->connection;
    const struct evaluator *rules = &connection->watcher->rules;
    struct rule_event event = transfer_event(transfer);
    exchange->is_pending = false;
    timer_stop(&exchange->wait);
    if (!exchange->is_connect) {
        connection->access = evaluate_access(rules, &event, &transfer->route);
        transfer_set_access(transfer, &connection->access);
        report_contacts(&event, &transfer->route, connection->opened_at);
    }
}

void exchange_wait_expire(struct timer *timer) {
    struct exchange *exchange = CONTAINER_OF(timer, struct exchange, wait);
    evaluate_request(exchange);
    if (exchange->sigma) {
        sigma_exchange_hurry(exchange->sigma);
    }
}

static struct message_info message_of(const struct exchange *exchange,
                                      const struct http_head *head) {
    return (struct message_info){head, http_codings(head), head->content_length,
                                 exchange->is_connect};
}

/* The request as a whole has been searched, but with the name's labels apart. */
static void watch_dns_name(struct exchange *exchange, struct slice name, uint16_t type) {
    const struct transfer *transfer = &exchange->transfer;
    struct watcher *watcher = transfer->connection->watcher;
    struct rule_event event = connection_event(transfer->connection);
    event.stamp = transfer->request.stamp;
    event.target = &transfer->route.targets[transfer->route.count - 1];
    event.dns_name = slice_first(name, DNS_MAX_NAME);
    transfer_name(&watcher->rules, event, &(struct route){1, {*event.target}}, event.dns_name,
                  CARRIER_DNS, event.stamp);
    tunnel_watch_name(watcher, event, type);
}

/* RFC 8484, and the JSON interface that the large resolvers have beside it. */
static void begin_dns(struct exchange *exchange, const struct http_head *head) {
    exchange->dns_query.budget = exchange->transfer.connection->session.budget;
    exchange->asks_dns = slice_starts_nocase(head->content_type, "application/dns-message");
    for (struct slice query = exchange->transfer.request.query; query.len && !exchange->asks_dns;) {
        struct slice value = slice_first(slice_split(&query, '&'), LONGEST_DNS_QUERY);
        struct slice name = slice_split(&value, '=');
        if (slice_is(name, "dns")) {
            base64_decode(value, &exchange->dns_query);
            return;
        }
        if (slice_is(name, "name") &&
            (slice_ends_nocase(exchange->transfer.request.path, "/resolve") ||
             slice_ends_nocase(exchange->transfer.request.path, "/dns-query"))) {
            watch_dns_name(exchange, value, DNS_TEXT);
        }
    }
}

static void end_dns(struct exchange *exchange) {
    struct dns_message message;
    if (exchange->dns_query.len && dns_parse(buffer_slice(&exchange->dns_query), &message) &&
        message.question_count) {
        watch_dns_name(exchange, dns_name(&message.questions[0]), message.questions[0].type);
    }
    buffer_free(&exchange->dns_query);
    exchange->asks_dns = false;
}

void *exchange_request(void *context, const struct http_head *head) {
    static const struct http_head unseen = {.content_length = -1};
    struct connection *connection = context;
    struct exchange *exchange = exchange_new(connection, head ? head : &unseen);
    struct transfer *transfer = &exchange->transfer;
    struct message_info message = head ? message_of(exchange, head) : (struct message_info){0};
    exchange->has_request = head != NULL;
    transfer_begin(transfer, CLIENT, &message);
    exchange->is_pending = transfer->agent != NULL;
    if (head && transfer->agent && transfer->route.count) {
        begin_dns(exchange, head);
    }
    if (head && sigma_is_loaded(connection->watcher)) {
        exchange->sigma = sigma_exchange_new(transfer, head);
    }
    if (exchange->is_pending && (route_inside(&transfer->route) || exchange->sigma)) {
        timer_start(&exchange->wait, &connection->watcher->exchange_waits);
    } else {
        evaluate_request(exchange); /* no finding could show the reply */
    }
    return exchange;
}

/* The operator's word is enough, or else the shape of the reply has to bear it out. */
static enum model_sign sign_of_model(const struct exchange *exchange, const struct target *inside) {
    const struct transfer *transfer = &exchange->transfer;
    const struct request_info *request = &transfer->request;
    struct slice name = inside->name ? slice_of(inside->name) : request->host;
    if (inside->zone != ZONE_INTERNAL ||
        (exchange->has_request && !slice_is(request->method, "POST"))) {
        return MODEL_IS_NONE;
    }
    if (model_is_listed(transfer->agent->env->policy, name)) {
        return MODEL_IS_LISTED;
    }
    struct slice body =
        slice_from(buffer_slice(&transfer->request_text), transfer->request_head_len);
    return !exchange->has_request || is_model_request(body) ? MODEL_IF_SHAPED : MODEL_IS_NONE;
}

static bool is_media(struct slice type) {
    return slice_starts_nocase(type, "video/") || slice_starts_nocase(type, "audio/") ||
           slice_starts_nocase(type, "font/") ||
           (slice_starts_nocase(type, "image/") && !slice_contains_nocase(type, "svg"));
}

void exchange_response(void *handle, const struct http_head *head) {
    struct exchange *exchange = handle;
    struct transfer *transfer = &exchange->transfer;
    const struct target *inside = route_inside(&transfer->route);
    transfer->status =
        transfer->status ? transfer->status : head->status; /* 101 stays, after h2c */
    evaluate_request(exchange);
    evaluate_by_sigma(exchange, head);
    end_dns(exchange);
    transfer_report_sent(transfer, CLIENT);
    if (head->status == 101) {
        stream_follow_upgrade(transfer);
        return; /* it has no body, and after h2c the real reply follows */
    }
    if (inside && !exchange->is_connect) {
        transfer->model_sign = sign_of_model(exchange, inside);
    }
    struct message_info message = message_of(exchange, head);
    message.is_media = route_leaves(&transfer->route) && is_media(head->content_type);
    transfer_begin(transfer, SERVER, &message);
}

struct transfer *exchange_transfer(void *handle) {
    return &((struct exchange *)handle)->transfer;
}

void exchange_body(void *handle, enum side side, struct slice bytes) {
    struct exchange *exchange = handle;
    struct transfer *transfer = &exchange->transfer;
    if (side == CLIENT && !exchange->has_body && connection_may_discover(transfer->connection)) {
        struct rule_event event = transfer_event(transfer);
        connection_discover(transfer->connection, &event, starts_conversation(bytes));
    }
    exchange->has_body = true;
    if (side == CLIENT && exchange->asks_dns) {
        buffer_fill(&exchange->dns_query, &(struct slice){bytes.data, bytes.len},
                    LONGEST_DNS_QUERY);
    }
    transfer_data(transfer, side, bytes);
}

void exchange_body_gap(void *handle, enum side side) {
    transfer_gap(&((struct exchange *)handle)->transfer, side);
}

void exchange_body_end(void *handle, enum side side) {
    transfer_end(&((struct exchange *)handle)->transfer, side);
}

static void log_exchange(const struct exchange *exchange) {
    const struct transfer *transfer = &exchange->transfer;
    const struct finding_sink *sink = &transfer->connection->watcher->reporter.sink;
    sink->transaction(sink->context,
                      &(struct transaction){.kind = LOG_HTTP,
                                            .stamp = transfer->request.stamp,
                                            .ends = &transfer->connection->ends,
                                            .host = transfer->request.host,
                                            .method = transfer->request.method,
                                            .target = exchange->target,
                                            .version = exchange->version,
                                            .user_agent = transfer->request.user_agent,
                                            .status = transfer->status,
                                            .is_decrypted = transfer->connection->is_decrypted});
}

void exchange_end(void *handle) {
    struct exchange *exchange = handle;
    struct connection *connection = exchange->transfer.connection;
    evaluate_request(exchange);
    evaluate_by_sigma(exchange, NULL);
    end_dns(exchange);
    transfer_close(&exchange->transfer);
    if (exchange->has_request && connection->ownership.counting &&
        connection->watcher->logs & LOG_HTTP) {
        log_exchange(exchange);
    }
    budget_free(connection->session.budget, exchange, exchange->size);
}
