#include "sigma_events.h"

#include "watch/connections/caller.h"

struct sigma_exchange {
    const struct transfer *transfer;
    struct sigma_request request;
    enum sigma_part left;
    bool is_served;
    struct buffer text;
};

static void judge_connection(const struct watcher *watcher, struct rule_event *event,
                             const struct target *target) {
    event->target = target;
    evaluate_sigma(&watcher->rules, event, SIGMA_CONNECTION, &(struct sigma_event){0});
    evaluate_sigma(&watcher->rules, event, SIGMA_FIREWALL, &(struct sigma_event){0});
}

void sigma_watch_connection(struct connection *connection, struct rule_event event) {
    if (!connection->peer_is_proxy && !connection->sigma_saw_peer) {
        judge_connection(connection->watcher, &event, &connection->peer);
    }
    connection->sigma_saw_peer = true;
    if (connection->tunnel) {
        judge_connection(connection->watcher, &event, &connection->tunnel->target);
    }
}

static void add_header(struct buffer *list, struct slice name, struct slice value) {
    sigma_list_add(list, name);
    sigma_list_add(list, value);
}

/* Every name, but only the values that a field shows. The host and the user agent go first, since
 * the head knows them even where its table of headers is full. */
static void add_headers(struct buffer *list, const struct http_head *head) {
    if (head->host.len) {
        add_header(list, SLICE("host"), head->host);
    }
    if (head->user_agent.len) {
        add_header(list, SLICE("user-agent"), head->user_agent);
    }
    for (const struct http_header *h = head->headers; h < head->headers + head->header_count; h++) {
        bool is_shown = slice_is(h->name, "referer") || slice_is(h->name, "cookie");
        if (h->name.len && h->name.data[0] != ':') {
            add_header(list, h->name, is_shown ? h->value : NO_BYTES);
        }
    }
}

/* In HTTP/1 a request that declares no body has none. */
static int64_t declared_len(const struct http_head *head) {
    if (head->is_chunked) {
        return -1;
    }
    bool has_none = head->content_length < 0 && head->method.len && !slice_is(head->version, "2");
    return has_none ? 0 : head->content_length;
}

/* A proxy that is given a whole URL makes a connection for the agent, as it does for a tunnel. */
static void judge_asked_host(const struct transfer *transfer, const struct http_head *head) {
    const struct route *route = &transfer->route;
    if (route->count > connection_route(transfer->connection).count &&
        !slice_is(head->method, "CONNECT")) {
        struct rule_event event = transfer_event(transfer);
        judge_connection(transfer->connection->watcher, &event, &route->targets[route->count - 1]);
    }
}

struct sigma_exchange *sigma_exchange_new(const struct transfer *transfer,
                                          const struct http_head *head) {
    const struct connection *connection = transfer->connection;
    const struct evaluator *rules = &connection->watcher->rules;
    bool for_servers = wants_sigma(rules, SIGMA_WEBSERVER);
    bool is_served =
        for_servers && connection->callee && !caller_is_internal(connection, &transfer->caller);
    if (transfer->agent) {
        judge_asked_host(transfer, head);
    }
    if (!is_served && !(transfer->agent && (for_servers || wants_sigma(rules, SIGMA_PROXY)))) {
        return NULL;
    }
    struct budget *budget = connection->session.budget;
    struct sigma_exchange *exchange = budget_allocate(budget, sizeof *exchange);
    *exchange = (struct sigma_exchange){transfer, .is_served = is_served,
                                        .text = {.budget = budget, .secret = true}};
    sigma_list_add(&exchange->text, head->target);
    sigma_list_add(&exchange->text, head->version);
    add_headers(&exchange->text, head);
    struct slice text = buffer_slice(&exchange->text);
    exchange->request.target = sigma_list_take(&text);
    exchange->request.version = sigma_list_take(&text);
    exchange->request.headers = text;
    exchange->request.body_len = declared_len(head);
    exchange->request.reply_len = -1;
    return exchange;
}

static void judge_as_client(const struct sigma_exchange *exchange, enum sigma_part part) {
    const struct transfer *transfer = exchange->transfer;
    const struct evaluator *rules = &transfer->connection->watcher->rules;
    struct sigma_event fields = {.request = &exchange->request, .part = part};
    struct rule_event event = transfer_event(transfer);
    if (transfer->route.count) {
        event.target = &transfer->route.targets[transfer->route.count - 1];
    }
    evaluate_sigma(rules, &event, SIGMA_PROXY, &fields);
    evaluate_sigma(rules, &event, SIGMA_WEBSERVER, &fields);
}

static void judge_as_server(const struct sigma_exchange *exchange) {
    const struct transfer *transfer = exchange->transfer;
    struct route route;
    struct rule_event event =
        connection_reply_event(transfer->connection, &transfer->caller, &route);
    event_set_request(&event, &transfer->request);
    event.host = NO_BYTES; /* the agent's own name, not its peer's */
    event.target = route.targets;
    event.status = transfer->status;
    evaluate_sigma(&transfer->connection->watcher->rules, &event, SIGMA_WEBSERVER,
                   &(struct sigma_event){.request = &exchange->request, .is_served = true});
}

void sigma_exchange_hurry(struct sigma_exchange *exchange) {
    judge_as_client(exchange, SIGMA_RULES_ON_REQUEST);
    exchange->left = SIGMA_RULES_ON_REPLY;
}

void sigma_exchange_finish(struct sigma_exchange *exchange, const struct http_head *reply) {
    if (reply) {
        exchange->request.reply_type = reply->content_type;
        exchange->request.reply_len = declared_len(reply);
    }
    if (exchange->transfer->agent) {
        judge_as_client(exchange, exchange->left);
    }
    if (exchange->is_served) {
        judge_as_server(exchange);
    }
    struct budget *budget = exchange->text.budget;
    buffer_free(&exchange->text);
    budget_free(budget, exchange, sizeof *exchange);
}

/* Recent flows and queries, each as one of its ends sees it. The table starts with its first use.
 */
static struct ttl_cache *flows_of(struct watcher *watcher) {
    if (!watcher->sigma_flows.cap) {
        cache_init(&watcher->sigma_flows, watcher->env.clock, RECENT, sizeof(uint16_t),
                   watcher->env.limits->names, &watcher->env.counters->limit_names);
    }
    return &watcher->sigma_flows;
}

static uint64_t key_of(const struct watcher *watcher, const struct ends *ends) {
    const uint64_t numbers[] = {ends->source.port, ends->destination.port, ends->transport,
                                ends->tenant};
    uint64_t hash = HASH_OBJECT(ends->source.address, HASH_OBJECT(numbers, watcher->env.seed));
    return HASH_OBJECT(ends->destination.address, hash);
}

static void judge_flow(struct watcher *watcher, struct rule_event *event) {
    uint64_t key = key_of(watcher, &event->ends);
    bool is_new = !cache_find(flows_of(watcher), key);
    cache_touch(flows_of(watcher), key);
    if (is_new) {
        evaluate_sigma(&watcher->rules, event, SIGMA_FIREWALL, &(struct sigma_event){0});
    }
}

void sigma_watch_datagram(struct watcher *watcher, struct rule_event event,
                          struct ownership ownership) {
    if (event.ends.transport != TRANSPORT_UDP || !wants_sigma(&watcher->rules, SIGMA_FIREWALL)) {
        return;
    }
    if (event.agent) {
        judge_flow(watcher, &event);
    }
    if (ownership.destination) { /* what an agent answers is no flow of its own */
        struct ends back = ends_reversed(&event.ends);
        cache_touch(flows_of(watcher), key_of(watcher, &back));
    }
}

/* A rule that waits for the answer still means the flags of the query. */
static uint16_t flags_of_query(struct watcher *watcher, const struct ends *ends,
                               const struct dns_message *message) {
    uint64_t key = HASH_OBJECT(message->id, key_of(watcher, ends));
    if (!message->is_response) {
        return *(uint16_t *)cache_touch(flows_of(watcher), key) = message->flags;
    }
    const uint16_t *asked = cache_find(flows_of(watcher), key);
    return asked ? *asked : message->flags;
}

void sigma_watch_dns(struct watcher *watcher, struct rule_event event,
                     const struct dns_message *message, const struct dns_question *question) {
    struct sigma_event fields = {.dns = message, .question = question};
    fields.query_flags = wants_sigma(&watcher->rules, SIGMA_DNS_ANSWER)
                             ? flags_of_query(watcher, &event.ends, message)
                             : message->flags;
    if (message->is_response) {
        agent_earn(event.agent, message->records.len);
        evaluate_sigma(&watcher->rules, &event, SIGMA_DNS_ANSWER, &fields);
        return;
    }
    evaluate_sigma(&watcher->rules, &event, SIGMA_DNS, &fields);
    if (wants_sigma(&watcher->rules, SIGMA_FIREWALL)) {
        event.dns_name = NO_BYTES;
        event.outcome = event.ends.transport == TRANSPORT_TCP ? OUTCOME_SUCCESS : OUTCOME_UNKNOWN;
        judge_flow(watcher, &event);
    }
}
