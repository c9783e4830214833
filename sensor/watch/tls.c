#include "tls.h"

#include "agent/reading.h"
#include "report/visits.h"

static void log_tls(const struct connection *connection, const struct tls_hello *hello) {
    const struct finding_sink *sink = &connection->watcher->reporter.sink;
    char version[] = "1.0";
    bool is_known = hello->version >= 0x0301 && hello->version <= 0x0304;
    version[2] = (char)('0' + (hello->version - 1) % 4);
    sink->transaction(sink->context,
                      &(struct transaction){.kind = LOG_TLS,
                                            .stamp = connection->session.at.stamp,
                                            .ends = &connection->ends,
                                            .host = hello->server_name,
                                            .version = is_known ? slice_of(version) : NO_BYTES,
                                            .next_protocol = hello->first_protocol});
}

void tls_hello(void *context, const struct tls_hello *hello) {
    struct connection *connection = context;
    connection->protocol = "tls";
    if (connection->ownership.counting && connection->watcher->logs & LOG_TLS) {
        log_tls(connection, hello);
    }
    if (hello->server_name.len && !connection->tls_name) {
        connection->tls_name = string_copy(slice_first(hello->server_name, DNS_MAX_NAME));
    }
    if (connection_may_discover(connection)) {
        struct rule_event event = connection_event(connection);
        connection_discover(connection, &event,
                            model_is_api_name(connection->watcher->agents.policy, event.host));
    }
    if (connection->agent) {
        connection_evaluate(connection);
        if (!connection->tunnel || !slice_is(hello->server_name, connection->tunnel->host.name)) {
            connection_send_name(connection, hello->server_name);
        }
    }
    connection->session.ignores[SERVER] = true;
    connection->session.ignores[CLIENT] = !connection->agent;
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
    /* A connection whose start was not seen is older than any read. */
    event.contact = contact_with(&event, connection->session.midstream ? 1 : connection->opened_at);
    event.contact->tls_bytes += len;
    readings_commit(connection->agent);
    evaluate_event(&connection->watcher->rules, EVENT_TLS_SENT, &event);
    connection->is_suspected = event.raised_as.raised;
}
