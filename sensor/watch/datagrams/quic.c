#include "quic.h"

#include "report/visits.h"
#include "watch/connections/tls.h"
#include "watch/transfers/transfer.h"

#define HELLO_WAIT (2 * SECOND)
enum {
    MOST_HELLOS = 1024,
    MOST_FLOWS = 16384,
};
/* A header and a tag; a packet that is little more than that only acknowledges. */
enum { PACKET_OVERHEAD = 32, SMALLEST_WITH_DATA = 64, LONG_HEADER = 0x80 };

struct quic_flow {
    char name[DNS_MAX_NAME + 1];
    int64_t opened_at;
    bool is_suspected;
};

void quic_init(struct watcher *watcher) {
    uint64_t *evictions = &watcher->env.counters->limit_names;
    size_t names = watcher->env.limits->names;
    cache_init(&watcher->quic_hellos, watcher->env.clock, HELLO_WAIT, sizeof(struct quic_hello),
               size_min(1 + names / 128, MOST_HELLOS), evictions);
    cache_init(&watcher->quic_flows, watcher->env.clock, 2 * RECENT, sizeof(struct quic_flow),
               size_min(1 + names / 8, MOST_FLOWS), evictions);
}

static uint64_t key_of(const struct watcher *watcher, const struct ends *ends) {
    uint64_t ports =
        (uint64_t)ends->tenant << 32 | (uint32_t)ends->source.port << 16 | ends->destination.port;
    return HASH_OBJECT(ends->source.address,
                       HASH_OBJECT(ends->destination.address, watcher->env.seed + ports));
}

static void use_hello(struct watcher *watcher, struct rule_event *event, const struct party *client,
                      struct ownership ownership, const struct tls_hello *hello) {
    const struct route route = {1, {*event->target}};
    event->host = hello->server_name;
    watcher->env.counters->tls_hellos += ownership.counting;
    if (ownership.counting) {
        log_hello(watcher, &event->ends, event->stamp, hello);
    }
    if (!event->agent && ownership.source && watcher->env.policy->discovers_agents &&
        model_is_api_name(watcher->env.policy, event->host)) {
        evaluate_discovery(&watcher->rules, event, agent_acquire(watcher->agents, &client->id));
    }
    if (event->agent) {
        struct rule_event contact = *event;
        watcher->env.clock_lag = event->stamp.time - watcher->env.clock->now;
        count_verdict(watcher, NULL, event, TLS_QUIC);
        report_contacts(&contact, &route, watcher->env.clock->now);
    }
    if (event->agent && route_leaves(&route)) {
        transfer_name(&watcher->rules, *event, &route, hello->server_name, CARRIER_HOST,
                      event->stamp);
    }
}

bool quic_datagram(struct watcher *watcher, struct rule_event *event, const struct party *client,
                   struct ownership ownership, struct slice payload) {
    uint64_t key = key_of(watcher, &event->ends);
    struct quic_flow *flow = cache_find(&watcher->quic_flows, key);
    struct allowance *allowance = event->agent ? &event->agent->allowance : &watcher->strangers;
    struct rule_event as_quic = *event;
    struct tls_hello hello;
    as_quic.protocol = "quic";
    if (!flow && quic_is_initial(payload) && work_spend(allowance, PRICE_FINDING) &&
        quic_hello_add(cache_touch(&watcher->quic_hellos, key), payload, &hello)) {
        flow = cache_touch(&watcher->quic_flows, key);
        flow->opened_at = watcher->env.clock->now;
        slice_to_string(hello.server_name, flow->name, sizeof flow->name);
        use_hello(watcher, &as_quic, client, ownership, &hello);
        event->agent = as_quic.agent;
    } else if (flow && event->agent && !flow->is_suspected &&
               event->target->zone == ZONE_EXTERNAL && payload.len >= SMALLEST_WITH_DATA &&
               !(slice_at(payload, 0) & LONG_HEADER)) {
        as_quic.host = slice_of(flow->name);
        flow->is_suspected =
            report_closed_send(watcher, &as_quic, flow->opened_at, payload.len - PACKET_OVERHEAD);
    }
    return flow != NULL;
}
