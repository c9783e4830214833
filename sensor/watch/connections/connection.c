#include "connection.h"

#include "agent/dns_answers.h"
#include "caller.h"
#include "http.h"
#include "raw_stream.h"
#include "report/visits.h"
#include "store.h"
#include "substream.h"
#include "tls.h"
#include "watch/sigma_events.h"

struct rule_event connection_event(const struct connection *connection) {
    return (struct rule_event){.reporter = &connection->watcher->reporter,
                               .agent = connection->agent,
                               .ends = connection->ends,
                               .target = &connection->peer,
                               .process = connection->process,
                               .stamp = connection->opened,
                               .outcome = connection->outcome,
                               .protocol = connection->protocol,
                               .is_decrypted = connection->is_decrypted,
                               .host = slice_of(connection->tls_name)};
}

struct rule_event connection_reply_event(const struct connection *connection,
                                         const struct endpoint *caller, struct route *route) {
    *route = (struct route){1, {policy_target(connection->watcher->env.policy, caller)}};
    return (struct rule_event){.reporter = &connection->watcher->reporter,
                               .agent = connection->callee,
                               .ends = ends_reversed(&connection->ends),
                               .outcome = connection->outcome,
                               .protocol = connection->protocol,
                               .is_decrypted = connection->is_decrypted};
}

struct route connection_route(const struct connection *connection) {
    struct route route;
    route.count = 0;
    if (!connection->peer_is_proxy) {
        route.targets[route.count++] = connection->peer;
    }
    if (connection->tunnel) {
        route.targets[route.count++] = connection->tunnel->target;
    }
    return route;
}

static void name_protocol(const struct connection *connection, struct rule_event *event,
                          const struct route *route, char label[LABEL_SIZE]) {
    const struct target *inside = route_inside(route);
    event->target = inside;
    bool will_be_shown = inside && !access_is_allowed(event);
    if (connection->streams && !event->protocol && will_be_shown) {
        labeller_name(connection->watcher->labeller, stream_sample(connection, CLIENT),
                      stream_sample(connection, SERVER), inside->endpoint.port, label);
        event->protocol = label;
    }
}

static bool stop_waiting(struct connection *connection) {
    bool was_pending = connection->is_pending;
    connection->is_pending = false;
    timer_stop(&connection->wait);
    return was_pending;
}

void connection_evaluate(struct connection *connection) {
    if (!stop_waiting(connection)) {
        return;
    }
    struct route route = connection_route(connection);
    struct rule_event event = connection_event(connection);
    const struct target *inside = route_inside(&route);
    char label[LABEL_SIZE];
    if (event.outcome == OUTCOME_UNKNOWN) {
        event.outcome = OUTCOME_FAILURE;
    }
    if (inside) {
        event.imds = cloud_identify(&inside->endpoint, NO_BYTES, NULL);
    }
    name_protocol(connection, &event, &route, label);
    connection->access = evaluate_access(&connection->watcher->rules, &event, &route);
    stream_note_access(connection);
    report_contacts(&event, &route, connection_since(connection));
    if (sigma_is_loaded(connection->watcher)) {
        sigma_watch_connection(connection, event);
    }
}

void connection_turns_to_http(struct connection *connection, struct slice host) {
    connection->protocol = "http";
    if (stop_waiting(connection) && sigma_is_loaded(connection->watcher)) {
        struct rule_event event = connection_event(connection);
        event.host = host;
        sigma_watch_connection(connection, event);
    }
}

static void start_waiting(struct connection *connection) {
    if (connection->agent) {
        connection->is_pending = true;
        timer_start(&connection->wait, &connection->watcher->connection_waits);
    }
}

void connection_wait_expire(struct timer *timer) {
    struct connection *connection = CONTAINER_OF(timer, struct connection, wait);
    session_flush(&connection->session);
    connection_evaluate(connection);
}

static void choose_payer(struct connection *connection) {
    struct agent *payer = connection->agent ? connection->agent : connection->callee;
    if (payer) {
        connection->session.allowance = &payer->allowance;
    }
}

static void earn(struct connection *connection, size_t wire_bytes) {
    const struct watcher *watcher = connection->watcher;
    work_earn(connection->session.allowance, watcher->env.limits, wire_bytes,
              watcher->env.clock->now);
    if (connection->agent && connection->callee && connection->callee != connection->agent) {
        agent_earn(connection->callee, wire_bytes);
    }
}

/* The connection that was last at work stands for all of the agent's. */
static void report_unread(struct connection *connection) {
    struct route route;
    if (agent_has_unread(connection->agent)) {
        struct rule_event event = connection_event(connection);
        event.stamp =
            connection->session.at.stamp.time ? connection->session.at.stamp : event.stamp;
        evaluate_unread(&connection->watcher->rules, &event);
    }
    if (agent_has_unread(connection->callee)) {
        struct rule_event event = connection_reply_event(connection, &connection->caller, &route);
        event.target = route.targets;
        event.stamp =
            connection->session.at.stamp.time ? connection->session.at.stamp : connection->opened;
        evaluate_unread(&connection->watcher->rules, &event);
    }
}

void connection_flush_expire(struct timer *timer) {
    struct connection *connection = CONTAINER_OF(timer, struct connection, flush);
    session_flush(&connection->session);
    LIST_EACH (link, &connection->transfers) {
        transfer_flush(CONTAINER_OF(link, struct transfer, in_connection));
    }
    report_unread(connection);
}

void connection_discover(struct connection *connection, struct rule_event *event,
                         bool is_model_call) {
    if (is_model_call) {
        evaluate_discovery(&connection->watcher->rules, event,
                           agent_acquire(connection->watcher->agents, &connection->client.id));
        stream_close(connection);
        connection->agent = event->agent;
        choose_payer(connection);
    }
}

void connection_send_name(struct connection *connection, struct slice name) {
    struct route route = connection_route(connection);
    if (route_leaves(&route)) {
        transfer_name(&connection->watcher->rules, connection_event(connection), &route, name,
                      CARRIER_HOST, connection->session.at.stamp);
    }
}

static void on_tunnel(void *context, struct slice host, uint16_t port) {
    struct connection *connection = context;
    if (connection->tunnel) {
        connection_evaluate(connection);
    } else {
        connection->tunnel =
            budget_allocate(connection->session.budget, sizeof *connection->tunnel);
    }
    stream_close(connection);
    host_parse(host, &connection->tunnel->host);
    connection->tunnel->target =
        target_asked(connection->watcher->agents, &connection->tunnel->host, port);
    connection->opened = connection->session.at.stamp;
    connection->opened_at = connection->watcher->env.clock->now;
    bool is_socks = !slice_is(slice_of(connection->protocol),
                              "http"); /* a CONNECT request has been searched as HTTP */
    connection->protocol = NULL;
    free(connection->tls_name); /* the proxy's */
    connection->tls_name = NULL;
    connection->outcome = OUTCOME_SUCCESS;
    start_waiting(connection);
    if (connection->agent && is_socks) {
        connection_send_name(connection, host);
    }
}

static void on_tunnel_refused(void *context) {
    struct connection *connection = context;
    connection->outcome = OUTCOME_FAILURE;
    connection_evaluate(connection);
    connection->outcome = OUTCOME_SUCCESS;
    stream_close(connection);
    budget_free(connection->session.budget, connection->tunnel, sizeof *connection->tunnel);
    connection->tunnel = NULL;
}

static void on_dns(void *context, enum side side, const struct dns_message *message) {
    struct connection *connection = context;
    (void)side;
    watcher_dns(connection->watcher, &connection->ends, &connection->client, connection->ownership,
                connection->session.at.stamp, message);
}

static void on_proxied(void *context, const struct endpoint *caller) {
    struct connection *connection = context;
    if (connection->callee && caller_is_internal(connection, &connection->caller)) {
        connection->caller = *caller;
    }
}

static const struct session_events events = {
    exchange_request,  exchange_response, exchange_body,     exchange_body_gap,
    exchange_body_end, exchange_end,      on_tunnel,         on_tunnel_refused,
    tls_hello,         tls_sent,          tls_verdict,       on_dns,
    stream_websocket,  stream_raw,        stream_gap,        on_proxied,
    substream_open,    substream_close,   store_reply_begin, store_reply_data,
};

/* Looks up the client's process, and says whether `agents` selects it. */
static bool find_process(struct connection *connection) {
    const struct watcher *watcher = connection->watcher;
    const struct process_source *source = watcher->processes;
    const struct ends *ends = &connection->ends;
    struct workload workload;
    struct lineage lineage;
    struct process *process = connection->process =
        budget_allocate(connection->session.budget, sizeof *process);
    bool is_workload =
        workload_describe(watcher->reporter.workloads, ends->source_container, &workload);
    source->find(source->context, &ends->source, &ends->destination, workload.network_namespace,
                 process, &lineage);
    bool is_local =
        process->pid || is_workload || source->is_local(source->context, &ends->source.address);
    watcher->env.counters->processes_found += process_is_known(process);
    watcher->env.counters->processes_unknown += !process_is_known(process) && is_local;
    watcher->env.counters->ancestors_unknown += process_is_known(process) && lineage.is_partial;
    return policy_selects(
        watcher->env.policy,
        &(struct candidate){process, &lineage, is_workload ? &workload : NULL, is_local});
}

static void identify_client(struct connection *connection) {
    struct watcher *watcher = connection->watcher;
    if ((watcher->processes && find_process(connection)) ||
        watcher_watches(watcher, &connection->client)) {
        connection->agent = agent_acquire(watcher->agents, &connection->client.id);
    }
}

/* When every client is an agent, a server is taken for one if it is inside or has been a client. */
static bool serves_as_agent(const struct watcher *watcher, const struct address *address,
                            const struct party *server) {
    if (policy_trusts_no_client(watcher->env.policy)) {
        return server->container || server->is_listed ||
               policy_is_internal(watcher->env.policy, address) ||
               agent_find(watcher->agents, &server->id);
    }
    return watcher_watches(watcher, server);
}

struct connection *connection_open(struct watcher *watcher, const struct ends *ends,
                                   const struct parties *parties, struct ownership ownership,
                                   enum opening opening, struct stamp stamp,
                                   struct budget *budget) {
    bool on_dns_port = ends->destination.port == DNS_PORT;
    bool has_callee = ownership.destination &&
                      serves_as_agent(watcher, &ends->destination.address, &parties->destination);
    if (!ownership.source && !ownership.counting && !has_callee && !on_dns_port) {
        return NULL;
    }
    struct connection *connection = budget_allocate(budget, sizeof *connection);
    connection->watcher = watcher;
    connection->ends = *ends;
    connection->client = parties->source;
    connection->caller = ends->source;
    connection->ownership = ownership;
    connection->opened = stamp;
    connection->opened_at = watcher->env.clock->now;
    watcher->env.clock_lag = stamp.time - watcher->env.clock->now;
    connection->outcome = opening == OPENED_BY_HANDSHAKE ? OUTCOME_UNKNOWN : OUTCOME_SUCCESS;
    connection->peer = policy_target(watcher->env.policy, &ends->destination);
    connection->peer_is_proxy = policy_is_proxy(watcher->env.policy, &connection->peer.endpoint);
    connection->session =
        (struct session){&events,
                         connection,
                         watcher->env.limits,
                         ownership.counting ? watcher->env.counters : &watcher->uncounted,
                         budget,
                         &watcher->strangers,
                         on_dns_port,
                         opening != OPENED_BY_HANDSHAKE};
    if (ownership.source) {
        identify_client(connection);
    }
    if (has_callee) {
        connection->callee = agent_acquire(watcher->agents, &parties->destination.id);
    }
    choose_payer(connection);
    if (opening != OPENED_BY_UNKNOWN && !on_dns_port) {
        start_waiting(connection);
    }
    if (connection->agent && connection->peer_is_proxy) {
        struct rule_event event = connection_event(connection);
        report_visit(&event, VISIT_PROXY);
    }
    return connection;
}

void connection_answered(struct connection *connection) {
    connection->outcome = OUTCOME_SUCCESS;
}

void connection_refused(struct connection *connection) {
    if (connection->outcome == OUTCOME_UNKNOWN) {
        connection_evaluate(connection);
    }
}

void connection_data(struct connection *connection, enum side side, struct slice bytes,
                     const struct position *at) {
    if (!connection->session.ignores[side]) {
        connection->outcome = OUTCOME_SUCCESS;
        earn(connection, bytes.len);
        session_data(&connection->session, side, bytes, at);
        report_unread(connection);
        if (connection->session.holds_bytes && connection->agent) {
            connection_flush_soon(connection);
        }
    }
}

void connection_gap(struct connection *connection, enum side side, size_t len) {
    connection->outcome = OUTCOME_SUCCESS;
    connection->has_lost_sent_bytes |= side == CLIENT;
    session_gap(&connection->session, side, len);
}

void connection_stray(struct connection *connection, enum side side, struct slice bytes,
                      const struct position *at) {
    connection->session.at = *at;
    earn(connection, bytes.len);
    stream_stray(connection, side, bytes);
    report_unread(connection);
}

bool connection_can_resume(const struct connection *connection) {
    return !connection->session.depends_on_start && !connection->tunnel;
}

bool connection_may_lead_on(const struct connection *connection, struct slice bytes) {
    struct slice line = slice_first(bytes, slice_find_byte(bytes, '\n'));
    return connection->tunnel || connection->peer_is_proxy || connection->has_led_outside ||
           slice_starts(line, "CONNECT ") || slice_contains(line, "://") ||
           slice_contains_nocase(line, "data=");
}

bool connection_ignores(const struct connection *connection, enum side side) {
    return connection->session.ignores[side];
}

void connection_prefetch(const struct connection *connection, unsigned step) {
    if (step == 0) {
        prefetch_bytes(connection, offsetof(struct connection, wait));
        return;
    }
    if (step == 1) {
        prefetch_bytes(connection->session.allowance, sizeof(struct allowance));
        session_prefetch(&connection->session);
    }
    if (connection->transfers.first) {
        transfer_prefetch(CONTAINER_OF(connection->transfers.first, struct transfer, in_connection),
                          step - 1);
    } else if (step == 1) {
        connection_prefetch_rest(connection);
        prefetch_bytes(connection->agent, offsetof(struct agent, reads.tiers[1]));
    }
}

void connection_close(struct connection *connection) {
    struct budget *budget = connection->session.budget;
    session_finish(&connection->session);
    connection_evaluate(connection);
    stream_close(connection);
    report_unread(connection);
    timer_stop(&connection->flush);
    agent_release(connection->agent);
    agent_release(connection->callee);
    free(connection->tls_name);
    budget_free(budget, connection->model, sizeof *connection->model);
    budget_free(budget, connection->tunnel, sizeof *connection->tunnel);
    budget_free(budget, connection->process, sizeof *connection->process);
    budget_free(budget, connection, sizeof *connection);
}

void connection_retract(struct connection *connection) {
    stop_waiting(connection);
    connection_close(connection);
}
