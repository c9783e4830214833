#include "http.h"

#include "agent/dns_answers.h"
#include "agent/trigger_candidates.h"
#include "report/visits.h"

struct exchange {
    struct link in_connection;
    struct connection *connection;
    struct outbound *sent[2]; /* the request, and a reply to an outside caller */
    struct reading *reading;
    struct trigger_candidate *candidate[2];
    int status;
    /* The bytes of a body need only what is above. */
    struct timer wait;
    struct agent *agent; /* the connection's, as it was at the request */
    struct stamp stamp;
    size_t size;
    struct route route;
    char *route_names[MAX_TARGETS];
    struct slice method, target, version, host_header, user_agent, referrer, cookie; /* in `text` */
    struct slice host;
    struct url url;
    struct receiver receiver;
    struct imds imds;
    struct finding_ref raised_as;
    bool has_request, is_pending, reported_credentials;
    struct buffer request_text;
    struct content request_body; /* decodes the request's body into them; unused without limits */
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

static struct exchange *exchange_new(struct connection *connection, const struct http_head *head) {
    bool for_sigma = wants_sigma(&connection->watcher->rules, SIGMA_PROXY);
    struct slice referrer = for_sigma ? http_header_value(head, "referer") : NO_BYTES;
    struct slice cookie = for_sigma ? http_header_value(head, "cookie") : NO_BYTES;
    size_t size = sizeof(struct exchange) + head->method.len + head->target.len +
                  head->version.len + head->host.len + head->user_agent.len + referrer.len +
                  cookie.len;
    struct exchange *exchange = budget_allocate(connection->session.budget, size);
    char *room = exchange->text;
    exchange->connection = connection;
    exchange->size = size;
    exchange->stamp = connection->session.at.stamp;
    exchange->request_text = (struct buffer){.budget = connection->session.budget, .secret = true};
    exchange->method = keep(&room, head->method);
    exchange->target = keep(&room, head->target);
    exchange->version = keep(&room, head->version);
    exchange->host_header = keep(&room, head->host);
    exchange->user_agent = keep(&room, head->user_agent);
    exchange->referrer = keep(&room, referrer);
    exchange->cookie = keep(&room, cookie);
    exchange->url = slice_is(head->method, "CONNECT") ? url_parse_authority(exchange->target)
                                                      : url_parse(exchange->target);
    exchange->host = exchange->url.host.len ? exchange->url.host
                                            : url_parse_authority(exchange->host_header).host;
    list_append(&connection->exchanges, &exchange->in_connection);
    return exchange;
}

static struct rule_event event_of(const struct exchange *exchange) {
    struct rule_event event = connection_event(exchange->connection);
    event.stamp = exchange->stamp;
    event.protocol = "http";
    event.host = exchange->host;
    event.method = exchange->method;
    event.path = exchange->url.path;
    event.query = exchange->url.query;
    event.user_agent = exchange->user_agent;
    event.status = exchange->status;
    event.imds = exchange->imds;
    event.outbound = exchange->sent[CLIENT];
    return event;
}

static bool is_connect(const struct exchange *exchange) {
    return slice_is(exchange->method, "CONNECT");
}

static void add_asked_target(struct exchange *exchange, struct url asked) {
    struct route *route = &exchange->route;
    struct host host;
    host_parse(asked.host, &host);
    struct target target = target_asked(&exchange->connection->watcher->agents, &host, asked.port);
    for (size_t i = 0; i < route->count; i++) {
        if (target.has_address && endpoint_equal(&route->targets[i].endpoint, &target.endpoint)) {
            return;
        }
    }
    route->targets[route->count] = target;
    if (target.name) {
        route->targets[route->count].name = exchange->route_names[route->count] =
            string_copy(slice_of(host.name));
    }
    route->count++;
}

static void find_route(struct exchange *exchange) {
    const struct connection *connection = exchange->connection;
    struct route *route = &exchange->route;
    *route = connection_route(connection);
    for (size_t i = 0; i < route->count; i++) { /* the tunnel may end before the exchange does */
        if (route->targets[i].name) {
            route->targets[i].name = exchange->route_names[i] =
                string_copy(slice_of(route->targets[i].name));
        }
    }
    if (exchange->url.host.len) {
        add_asked_target(exchange, exchange->url);
    } else if (!route->count && exchange->host.len) { /* a proxy that goes by the Host header */
        struct url asked = url_parse_authority(exchange->host_header);
        struct endpoint endpoint = {.port = asked.port};
        if (!address_parse(asked.host, &endpoint.address) ||
            !endpoint_equal(&endpoint, &connection->peer.endpoint)) {
            add_asked_target(exchange, asked);
        }
    }
}

static struct codings codings_of(const struct http_head *head) {
    struct codings codings = {0};
    codings_add(&codings, head->content_encoding);
    codings_add(&codings, head->transfer_encoding);
    return codings;
}

static void keep_request_text(struct exchange *exchange, const struct http_head *head) {
    for (size_t i = 0; i < head->header_count; i++) {
        if (head->headers[i].value.len >= WINDOW) {
            request_text_add(&exchange->request_text, head->headers[i].value);
        }
    }
    if (!model_is_call(exchange->method, exchange->url.path)) {
        const struct connection *connection = exchange->connection;
        content_init(&exchange->request_body, codings_of(head), connection->watcher->limits,
                     &connection->watcher->uncounted, connection->session.budget);
    }
    if (head->target.len >= SHORTEST_CREDENTIAL) {
        request_text_add(&exchange->request_text, head->target);
    }
}

static void evaluate_by_sigma(struct exchange *exchange, struct rule_event *event) {
    const struct route *route = &exchange->route;
    event->target = route->count ? &route->targets[route->count - 1] : &exchange->connection->peer;
    evaluate_sigma(&exchange->connection->watcher->rules, event, SIGMA_PROXY,
                   &(struct sigma_event){.target = exchange->target,
                                         .authority = exchange->host_header,
                                         .version = exchange->version,
                                         .referrer = exchange->referrer,
                                         .cookie = exchange->cookie});
}

/* A tunnel is judged by what then travels in it, so its CONNECT request is not. */
static void evaluate_request(struct exchange *exchange) {
    if (!exchange->is_pending) {
        return;
    }
    struct connection *connection = exchange->connection;
    struct rule_event event = event_of(exchange);
    exchange->is_pending = false;
    timer_stop(&exchange->wait);
    if (!is_connect(exchange)) {
        connection->raised_as = exchange->raised_as =
            evaluate_access(&connection->watcher->rules, &event, &exchange->route);
        report_contacts(&event, &exchange->route, connection->opened_at);
    }
    if (exchange->has_request && wants_sigma(&connection->watcher->rules, SIGMA_PROXY)) {
        evaluate_by_sigma(exchange, &event);
    }
}

void exchange_wait_expire(struct timer *timer) {
    evaluate_request(CONTAINER_OF(timer, struct exchange, wait));
}

static void identify_receiver(struct exchange *exchange, const struct http_head *head) {
    struct rule_event event = event_of(exchange);
    readings_commit(exchange->agent); /* the key may have just been read */
    exchange->receiver = receiver_identify(
        exchange->agent, (struct receiver_clues){event_attempt(&event), &exchange->route,
                                                 exchange->connection->opened_at,
                                                 is_connect(exchange) ? NULL : head, event.query});
}

static void watch_request(struct exchange *exchange, const struct http_head *head) {
    struct connection *connection = exchange->connection;
    struct watcher *watcher = connection->watcher;
    find_route(exchange);
    const struct target *inside = route_inside(&exchange->route);
    if (inside && inside->zone == ZONE_METADATA) {
        exchange->imds = cloud_identify(&inside->endpoint, exchange->url.path,
                                        exchange->has_request ? head : NULL);
    }
    if (inside) {
        keep_request_text(exchange, head);
    }
    if (exchange->has_request &&
        (route_leaves(&exchange->route) ||
         query_has_hex_data(exchange->url.query, watcher->agents.options.hex_min_digits))) {
        identify_receiver(exchange, head);
        struct outbound *outbound = exchange->sent[CLIENT] =
            outbound_new(exchange->agent, &exchange->receiver, CARRIER_BODY, codings_of(head),
                         connection->session.budget);
        struct url url = is_connect(exchange) ? exchange->url : url_parse(head->target);
        outbound->stamp = exchange->stamp;
        outbound_note_data_parameter(outbound, url.query);
        outbound_head(outbound, head, &url, exchange->host);
        if (outbound_has_news(outbound)) {
            connection_flush_soon(connection);
        }
    }
    exchange->is_pending = true;
    if (inside || wants_sigma(&watcher->rules, SIGMA_PROXY)) {
        timer_start(&exchange->wait, &watcher->exchange_waits);
    } else {
        evaluate_request(exchange); /* no finding could show the reply */
    }
}

/* The request's head is one candidate and its body another, since only the body has a content
 * coding. */
static void note_prompt(struct exchange *exchange, const struct http_head *head) {
    struct connection *connection = exchange->connection;
    struct candidate_source source = {.kind = CANDIDATE_REQUEST,
                                      .stamp = exchange->stamp,
                                      .address = connection->ends.source.address};
    if (exchange->url.query.len || slice_contains(exchange->url.path, "http")) {
        candidate_open(connection->callee, &source, &exchange->candidate[CLIENT]);
        candidate_add(exchange->candidate[CLIENT],
                      slice_from(exchange->target,
                                 (size_t)(exchange->url.path.data - exchange->target.data)));
        candidate_close(exchange->candidate[CLIENT]);
    }
    if (head->content_length != 0 && !slice_is(head->method, "GET")) {
        source.codings = codings_of(head);
        source.expected_len = head->content_length;
        candidate_open(connection->callee, &source, &exchange->candidate[CLIENT]);
    }
}

static void look_for_agent(struct exchange *exchange) {
    struct rule_event event = event_of(exchange);
    bool has_model_path =
        model_is_call(event.method, event.path) && model_path_is_telling(event.path);
    connection_discover(exchange->connection, &event,
                        has_model_path || model_is_api_name(event_policy(&event), event.host));
}

void *exchange_request(void *context, const struct http_head *head) {
    static const struct http_head unseen = {.content_length = -1};
    struct connection *connection = context;
    struct exchange *exchange = exchange_new(connection, head ? head : &unseen);
    exchange->has_request = head != NULL;
    connection_turns_to_http(connection, exchange->host);
    if (connection_may_discover(connection)) {
        look_for_agent(exchange);
    }
    exchange->agent = connection->agent;
    if (exchange->agent) {
        watch_request(exchange, head ? head : &unseen);
    }
    /* An agent that calls its own host is not being prompted. */
    if (connection->callee && head && connection->callee != connection->agent) {
        note_prompt(exchange, head);
    }
    return exchange;
}

static void evaluate_sent(struct exchange *exchange, enum side side) {
    struct outbound *outbound = exchange->sent[side];
    if (!outbound || !outbound_has_news(outbound)) {
        return;
    }
    struct route route = exchange->route;
    struct rule_event event =
        side == CLIENT ? event_of(exchange) : connection_reply_event(exchange->connection, &route);
    if (side == SERVER) {
        event.method = exchange->method;
        event.path = exchange->url.path;
        event.status = exchange->status;
    }
    event.outbound = outbound;
    evaluate_outbound(&exchange->connection->watcher->rules, &event, &route);
}

static void evaluate_reading(struct exchange *exchange) {
    struct reading *reading = exchange->reading;
    if (!reading || !reading->origin->is_metadata) {
        return;
    }
    reading_commit(reading);
    if (reading->has_credentials && !exchange->reported_credentials) {
        struct rule_event event = event_of(exchange);
        exchange->reported_credentials = true;
        event.target = route_inside(&exchange->route);
        event.stamp = reading->origin->stamp;
        evaluate_event(&exchange->connection->watcher->rules, EVENT_CREDENTIALS, &event);
        report_visit(&event, VISIT_CREDENTIALS);
        if (!reading->origin->is_flagged) {
            origin_set_finding(reading->origin, event.reporter, &event.raised_as);
            reading_note_if_flagged(reading);
        }
    }
}

static void start_reading(struct exchange *exchange, const struct target *inside,
                          const struct http_head *head) {
    struct connection *connection = exchange->connection;
    struct rule_event event = event_of(exchange);
    event.target = inside;
    struct attempt attempt = event_attempt(&event);
    bool forgets = policy_forgets(connection->watcher->agents.policy, &attempt);
    if (exchange->has_request) {
        connection->ignores_replies =
            inside->zone == ZONE_INTERNAL &&
            (model_is_call(event.method, event.path) ||
             (slice_is(event.method, "POST") &&
              model_is_listed(connection->watcher->agents.policy, event_name(&event))));
    } else { /* without its request, a reply that is streamed as a model's is taken for one */
        connection->ignores_replies |= inside->zone == ZONE_INTERNAL &&
                                       (inside->endpoint.port == OLLAMA_PORT ||
                                        slice_contains_nocase(head->content_type, "event-stream"));
    }
    if (connection->ignores_replies ||
        (forgets && inside->zone == ZONE_INTERNAL && !exchange->raised_as.raised)) {
        return;
    }
    struct origin *origin = origin_new(inside, event.host, event.path);
    origin_set_finding(origin, &connection->watcher->reporter, &exchange->raised_as);
    exchange->reading = reading_new(exchange->agent, origin, &exchange->request_text,
                                    codings_of(head), connection->session.budget);
    exchange->reading->forgets = forgets;
    if (head->content_length > 0) {
        buffer_grow(&exchange->reading->text, size_min((size_t)head->content_length, 64 * KIB));
    }
}

static bool may_hold_links(const struct http_head *head) {
    struct slice type = head->content_type;
    bool is_media = slice_starts_nocase(type, "video/") || slice_starts_nocase(type, "audio/") ||
                    slice_starts_nocase(type, "font/") ||
                    (slice_starts_nocase(type, "image/") && !slice_contains_nocase(type, "svg"));
    return !is_media &&
           (head->content_length < 0 || head->content_length >= (int64_t)sizeof "//1.1");
}

static void note_candidates(struct exchange *exchange, const struct http_head *head) {
    struct connection *connection = exchange->connection;
    struct candidate_source source = {.kind = CANDIDATE_REDIRECT,
                                      .stamp = connection->session.at.stamp,
                                      .address = connection->ends.destination.address,
                                      .host = exchange->host,
                                      .path = exchange->url.path};
    if (head->status / 100 == 3 && head->location.len) {
        candidate_open(exchange->agent, &source, &exchange->candidate[SERVER]);
        candidate_add(exchange->candidate[SERVER], head->location);
        candidate_close(exchange->candidate[SERVER]);
    } else if (route_leaves(&exchange->route) && may_hold_links(head)) {
        bool is_model =
            exchange->receiver.is_model_api || model_is_call(exchange->method, exchange->url.path);
        source.kind = is_model ? CANDIDATE_MODEL_REPLY : CANDIDATE_PAGE;
        source.may_echo =
            !exchange->has_request || site_was_sent_to(exchange->agent, exchange->receiver.name);
        source.codings = codings_of(head);
        source.expected_len = head->content_length;
        candidate_open(exchange->agent, &source, &exchange->candidate[SERVER]);
    }
}

void exchange_response(void *handle, const struct http_head *head) {
    struct exchange *exchange = handle;
    struct connection *connection = exchange->connection;
    exchange->status =
        exchange->status ? exchange->status : head->status; /* 101 stays, after h2c */
    evaluate_request(exchange);
    evaluate_sent(exchange, CLIENT);
    if (head->status == 101) {
        stream_set_receiver(connection, &exchange->receiver);
        return; /* it has no body, and after h2c the real reply follows */
    }
    if (exchange->agent) {
        const struct target *inside = route_inside(&exchange->route);
        if (inside && !is_connect(exchange)) {
            start_reading(exchange, inside, head);
        }
        note_candidates(exchange, head);
    }
    if (connection->callee && connection->caller_is_external) {
        struct outbound *reply = exchange->sent[SERVER] =
            outbound_new(connection->callee, &caller, CARRIER_REPLY, codings_of(head),
                         connection->session.budget);
        reply->stamp = connection->session.at.stamp;
        outbound_head(reply, head, NULL, NO_BYTES);
    }
}

void exchange_body(void *handle, enum side side, struct slice bytes) {
    struct exchange *exchange = handle;
    struct connection *connection = exchange->connection;
    candidate_add(exchange->candidate[side], bytes);
    if (exchange->sent[side]) {
        outbound_add(exchange->sent[side], bytes, connection->session.at.stamp);
        connection_flush_soon(connection);
    }
    if (side == CLIENT && exchange->request_body.limits) {
        content_feed(&exchange->request_body, bytes, request_text_add, &exchange->request_text);
    }
    if (side == SERVER && exchange->reading) {
        reading_add(exchange->reading, bytes, connection->session.at.stamp);
        if (exchange->reading->origin->is_metadata) {
            connection_flush_soon(connection);
        }
    }
}

void exchange_body_gap(void *handle, enum side side) {
    struct exchange *exchange = handle;
    if (exchange->sent[side]) {
        outbound_gap(exchange->sent[side]);
    }
    if (side == SERVER && exchange->reading) {
        reading_gap(exchange->reading);
    }
}

void exchange_body_end(void *handle, enum side side) {
    struct exchange *exchange = handle;
    candidate_close(exchange->candidate[side]);
    if (exchange->sent[side]) {
        outbound_search(exchange->sent[side], true);
        /* A request's finding waits a moment for the status of the reply. */
        if (!exchange->sent[side]->evidence.tainted) {
            outbound_free(exchange->sent[side]);
            exchange->sent[side] = NULL;
        } else if (exchange->status) {
            evaluate_sent(exchange, side);
        } else if (outbound_has_news(exchange->sent[side])) {
            connection_flush_soon(exchange->connection);
        }
    }
    if (side == SERVER) {
        evaluate_reading(exchange);
        reading_free(exchange->reading);
        exchange->reading = NULL;
    }
}

static void flush(struct exchange *exchange, bool is_final) {
    evaluate_reading(exchange);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        if (exchange->sent[side]) {
            outbound_search(exchange->sent[side], is_final);
            evaluate_sent(exchange, side);
        }
    }
}

void exchanges_flush(struct connection *connection) {
    LIST_EACH (link, &connection->exchanges) {
        flush(CONTAINER_OF(link, struct exchange, in_connection), false);
    }
}

void exchanges_prefetch(const struct connection *connection, unsigned step) {
    const struct exchange *exchange =
        CONTAINER_OF(connection->exchanges.first, struct exchange, in_connection);
    if (step == 0) {
        prefetch_bytes(exchange, offsetof(struct exchange, wait));
    } else if (exchange->status) {
        prefetch_bytes(exchange->candidate[SERVER], CANDIDATE_HOT_BYTES);
        prefetch_bytes(exchange->reading, sizeof *exchange->reading);
    } else {
        connection_prefetch_rest(connection);
        prefetch_bytes(&exchange->stamp, sizeof *exchange - offsetof(struct exchange, stamp));
        prefetch_bytes(exchange->sent[CLIENT], sizeof(struct outbound));
    }
}

static void log_exchange(const struct exchange *exchange) {
    const struct connection *connection = exchange->connection;
    const struct finding_sink *sink = &connection->watcher->reporter.sink;
    sink->transaction(sink->context, &(struct transaction){.kind = LOG_HTTP,
                                                           .stamp = exchange->stamp,
                                                           .ends = &connection->ends,
                                                           .host = exchange->host,
                                                           .method = exchange->method,
                                                           .target = exchange->target,
                                                           .version = exchange->version,
                                                           .user_agent = exchange->user_agent,
                                                           .status = exchange->status});
}

void exchange_end(void *handle) {
    struct exchange *exchange = handle;
    struct connection *connection = exchange->connection;
    evaluate_request(exchange);
    flush(exchange, true);
    if (exchange->has_request && connection->ownership.counting &&
        connection->watcher->logs & LOG_HTTP) {
        log_exchange(exchange);
    }
    reading_free(exchange->reading);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        candidate_close(exchange->candidate[side]);
        outbound_free(exchange->sent[side]);
    }
    for (size_t i = 0; i < exchange->route.count; i++) {
        free(exchange->route_names[i]);
    }
    content_free(&exchange->request_body);
    buffer_free(&exchange->request_text);
    list_remove(&connection->exchanges, &exchange->in_connection);
    budget_free(connection->session.budget, exchange, exchange->size);
}
