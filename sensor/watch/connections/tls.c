#include "tls.h"

#include "agent/reading.h"
#include "report/packet_keeper.h"
#include "report/visits.h"

void log_hello(const struct watcher *watcher, const struct ends *ends, struct stamp stamp,
               const struct tls_hello *hello) {
    const struct finding_sink *sink = &watcher->reporter.sink;
    char version[] = "1.0";
    bool is_known = hello->version >= 0x0301 && hello->version <= 0x0304;
    version[2] = (char)('0' + (hello->version - 1) % 4);
    if (watcher->logs & LOG_TLS) {
        sink->transaction(sink->context,
                          &(struct transaction){.kind = LOG_TLS,
                                                .stamp = stamp,
                                                .ends = ends,
                                                .host = hello->server_name,
                                                .version = is_known ? slice_of(version) : NO_BYTES,
                                                .next_protocol = hello->first_protocol});
    }
}

static bool is_worth_decrypting(const struct connection *connection) {
    return connection->agent || connection->callee || connection_may_discover(connection) ||
           (connection->ownership.counting && connection->watcher->logs & LOG_HTTP);
}

/* A probe knows a connection only by both hellos, so its secrets cannot be awaited yet. */
static void expect_secrets(const struct secret_source *source, struct slice random) {
    if (source && source->expect && !source->needs_hashes && random.len == TLS_ID_SIZE) {
        struct tls_ids ids = {1};
        memcpy(ids.items[0], random.data, TLS_ID_SIZE);
        source->expect(source->context, &ids);
    }
}

void tls_hello(void *context, const struct tls_hello *hello) {
    struct connection *connection = context;
    connection->protocol = "tls";
    connection->looks_like_java = hello->looks_like_java;
    if (connection->ownership.counting) {
        log_hello(connection->watcher, &connection->ends, connection->session.at.stamp, hello);
    }
    if (hello->server_name.len) {
        free(connection->tls_name);
        connection->tls_name = string_copy(slice_first(hello->server_name, DNS_MAX_NAME));
    }
    if (connection_may_discover(connection)) {
        struct rule_event event = connection_event(connection);
        connection_discover(connection, &event,
                            model_is_api_name(connection->watcher->env.policy, event.host));
    }
    connection->session.secrets =
        is_worth_decrypting(connection) ? connection->watcher->secrets : NULL;
    expect_secrets(connection->session.secrets, hello->random);
    if (!connection->session.secrets) { /* else the requests inside may be judged one by one */
        connection_evaluate(connection);
        connection->session.ignores[SERVER] = true;
        connection->session.ignores[CLIENT] = !connection->agent;
    }
    if (connection->agent &&
        !(connection->tunnel && slice_is(hello->server_name, connection->tunnel->host.name))) {
        connection_send_name(connection, hello->server_name);
    }
}

static enum closed_cause cause_of(const struct watcher *watcher,
                                  const struct connection *connection, enum tls_verdict verdict) {
    static const enum closed_cause causes[] = {[TLS_WRONG_SECRET] = CLOSED_WRONG_SECRET,
                                               [TLS_UNKNOWN_SUITE] = CLOSED_SUITE,
                                               [TLS_LOST_HELLO] = CLOSED_LOST_HELLO,
                                               [TLS_QUIC] = CLOSED_QUIC};
    if (verdict != TLS_NO_SECRET || !connection) {
        return causes[verdict];
    }
    if (connection->looks_like_java) {
        return CLOSED_JAVA;
    }
    if (!watcher->secrets) {
        return CLOSED_NO_SOURCE;
    }
    return watcher->secrets->loose && connection->session.uses_chacha ? CLOSED_CHACHA
                                                                      : CLOSED_NO_SECRET;
}

void count_verdict(struct watcher *watcher, const struct connection *connection,
                   const struct rule_event *event, enum tls_verdict verdict) {
    struct counters *counters = watcher->env.counters;
    uint64_t *const counts[] = {&counters->tls_read,         &counters->tls_no_secret,
                                &counters->tls_wrong_secret, &counters->tls_unknown_suite,
                                &counters->tls_lost_hello,   &counters->tls_quic};
    if (event->agent) {
        ++*counts[verdict];
        report_tls(event, verdict);
    }
    if (event->agent && verdict != TLS_READ) {
        closed_note(&watcher->closed, event, cause_of(watcher, connection, verdict));
    }
}

void tls_verdict(void *context, enum tls_verdict verdict, const struct tls_ids *ids) {
    struct connection *connection = context;
    struct rule_event event = connection_event(connection);
    keep_tls(event, connection->session.at.stamp, ids,
             verdict == TLS_READ || verdict == TLS_READ_LATE);
    if (verdict == TLS_READ_LATE) { /* it has been counted */
        connection->is_decrypted = true;
        return;
    }
    count_verdict(connection->watcher, connection, &event, verdict);
    connection->is_decrypted = verdict == TLS_READ;
    if (verdict != TLS_READ) {
        connection->protocol = "tls";
        connection_evaluate(connection);
    }
}

bool report_closed_send(struct watcher *watcher, struct rule_event *event, int64_t opened_at,
                        size_t len) {
    event->contact = contact_with(event, opened_at);
    event->contact->tls_bytes += len;
    readings_commit(event->agent);
    evaluate_event(&watcher->rules, EVENT_TLS_SENT, event);
    return event->raised_as.raised;
}

void tls_sent(void *context, size_t len) {
    struct connection *connection = context;
    struct route route = connection_route(connection);
    const struct target *target = route.count ? &route.targets[route.count - 1] : NULL;
    connection->protocol = "tls";
    if (!connection->agent || connection->is_suspected || !target ||
        target->zone != ZONE_EXTERNAL) {
        return;
    }
    struct rule_event event = connection_event(connection);
    event.target = target;
    event.stamp = connection->session.at.stamp;
    connection->is_suspected =
        report_closed_send(connection->watcher, &event, connection_since(connection), len);
}
