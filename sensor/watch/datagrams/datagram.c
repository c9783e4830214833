#include "datagram.h"

#include "agent/reading.h"
#include "quic.h"
#include "tunnel_watch.h"
#include "watch/sigma_events.h"

/* A mirror's copy follows within this. */
#define DUPLICATE_WINDOW (10 * MILLISECOND)
/* Joined text is searched when it is this long, which bounds the memory of a run. */
#define LONGEST_JOINED (6 * KIB)
/* Compressed data looks like ciphertext, so this much of either is searched before giving up. */
#define OPAQUE_TRIAL (16 * KIB)
enum { MOST_RUNS = 1024, HEADERS_SIZE = 28, SHORTEST_OPAQUE = 24 };

/* What one agent is sending to one host, on any port. */
struct run {
    struct table_node node;
    struct timer wait, idle;
    struct watcher *watcher;
    struct agent *agent; /* a reference */
    struct ends ends;    /* of the latest datagram, as are the next two */
    struct target target;
    struct receiver receiver;
    char address[ADDRESS_TEXT_SIZE];
    struct outbound *joined; /* NULL while there is nothing to join to */
    size_t opaque_bytes;
    uint64_t last_hash;
    int64_t last_at;
};

/* Multicast and broadcast stay on the site, though no internal range holds them. */
static bool is_for_many(const struct address *address) {
    static const struct address broadcast = IPV4(255, 255, 255, 255);
    return address_is_v4(address)
               ? address->bytes[12] >> 4 == 0xe || address_equal(address, &broadcast)
               : address->bytes[0] == 0xff;
}

bool datagram_leaves(const struct policy *policy, const struct endpoint *destination) {
    return !is_for_many(&destination->address) &&
           policy_target(policy, destination).zone == ZONE_EXTERNAL;
}

/* In ciphertext the top bits are as coin tosses. In text, encoded or under a one-byte XOR, they are
 * lopsided, or alike for 16 bytes on end. */
static bool is_opaque(struct slice payload) {
    const uint64_t tops = 0x8080808080808080;
    struct reader r = reader_of(payload);
    int64_t lead = 0; /* of ones over zeros */
    uint64_t previous = 1;
    while (r.rest.len >= sizeof tops) {
        uint64_t bits = read_be64(&r) & tops;
        if (bits == previous && (bits == 0 || bits == tops)) {
            return false;
        }
        previous = bits;
        lead += 2 * (int64_t)((bits >> 7) * (tops >> 7) >> 56) - 8;
    }
    return payload.len >= SHORTEST_OPAQUE && (size_t)(lead * lead) <= 16 * payload.len;
}

static bool starts_archive(struct slice payload) {
    static const char *const magics[] = {"\x1f\x8b\x08", "\x78\x9c",    "\x78\xda", "\x78\x01",
                                         "BZh",          "\xfd\x37zXZ", "PK\3\4"};
    for (size_t i = 0; i < COUNT_OF(magics); i++) {
        if (slice_starts(payload, magics[i])) {
            return true;
        }
    }
    return false;
}

static void report_news(const struct run *run, struct outbound *outbound) {
    struct rule_event event = {
        &run->watcher->reporter,  run->agent,          run->ends, &run->target,
        .stamp = outbound->stamp, .outbound = outbound};
    if (outbound_has_news(outbound)) {
        evaluate_outbound(&run->watcher->rules, &event, &(struct route){1, {run->target}});
    }
    if (agent_has_unread(run->agent)) {
        evaluate_unread(&run->watcher->rules, &event);
    }
}

/* After a finding the joining starts afresh, so that one leak does not hide the next. */
static void search_joined(struct run *run, bool is_final) {
    timer_stop(&run->wait);
    if (!run->joined) {
        return;
    }
    outbound_search(run->joined, is_final);
    bool has_news = outbound_has_news(run->joined);
    report_news(run, run->joined);
    if (is_final || has_news) {
        outbound_free(run->joined);
        run->joined = NULL;
    }
}

static void wait_expire(struct timer *timer) {
    search_joined(CONTAINER_OF(timer, struct run, wait), false);
}

static void idle_expire(struct timer *timer) {
    struct run *run = CONTAINER_OF(timer, struct run, idle);
    search_joined(run, true);
    table_remove(&run->watcher->datagram_runs, &run->node);
    agent_release(run->agent);
    free(run);
}

void datagrams_init(struct watcher *watcher, int64_t wait) {
    timer_queue_init(&watcher->datagram_waits, watcher->env.clock, wait, wait_expire);
    timer_queue_init(&watcher->datagram_idles, watcher->env.clock, RECENT, idle_expire);
}

void datagrams_finish(struct watcher *watcher) {
    timer_queue_expire_all(&watcher->datagram_idles);
    table_free(&watcher->datagram_runs);
}

static struct run *run_of(struct watcher *watcher, const struct rule_event *event) {
    const struct address *address = &event->target->endpoint.address;
    uint64_t key = HASH_OBJECT(*address, event->agent->node.hash + event->ends.transport);
    struct table_node *node = table_find(&watcher->datagram_runs, key);
    struct run *run = node ? CONTAINER_OF(node, struct run, node) : NULL;
    if (!run) {
        if (watcher->datagram_runs.count >=
            size_min(1 + watcher->env.limits->names / 128, MOST_RUNS)) {
            watcher->env.counters->limit_pieces +=
                timer_queue_expire_first(&watcher->datagram_idles);
        }
        run = allocate(sizeof *run);
        run->watcher = watcher;
        run->agent = agent_acquire(watcher->agents, &event->agent->id);
        address_format(address, run->address);
        table_insert(&watcher->datagram_runs, &run->node, key);
    }
    timer_renew(&run->idle, &watcher->datagram_idles);
    return run;
}

/* What is allowed on one port is not joined to what is not allowed on another. */
static void aim(struct run *run, const struct rule_event *event) {
    struct receiver receiver =
        receiver_identify(run->agent, (struct receiver_clues){event_attempt(event),
                                                              &(struct route){1, {*event->target}},
                                                              event_now(event)});
    if (receiver.is_allowed != run->receiver.is_allowed) {
        search_joined(run, true);
    }
    run->receiver = receiver;
    run->receiver.name = slice_of(run->address);
    run->ends = event->ends;
    run->target = *event->target;
}

static bool is_duplicate(struct run *run, const struct rule_event *event, struct slice payload) {
    uint64_t hash = hash_bytes(payload, run->node.hash + event->ends.destination.port);
    bool is_same = hash == run->last_hash && event_now(event) - run->last_at <= DUPLICATE_WINDOW;
    run->last_hash = hash;
    run->last_at = is_same ? run->last_at : event_now(event);
    return is_same;
}

static enum carrier carrier_of(const struct run *run) {
    return transport_is_icmp(run->ends.transport) ? CARRIER_ICMP : CARRIER_UDP;
}

/* True if it held something. */
static bool search_alone(struct run *run, struct slice payload, struct stamp stamp) {
    struct outbound alone = {{run->agent, &run->receiver}, stamp};
    readings_commit(run->agent);
    outbound_search_field(&alone, (struct field){payload, carrier_of(run)});
    bool has_news = outbound_has_news(&alone);
    report_news(run, &alone);
    tally_release(&alone.tally);
    return has_news;
}

static void join(struct run *run, struct slice payload, struct stamp stamp) {
    if (!run->joined) {
        run->joined =
            outbound_new(run->agent, &run->receiver, carrier_of(run), (struct codings){0}, NULL);
    }
    outbound_add(run->joined, payload, stamp);
    timer_start_unless_running(&run->wait, &run->watcher->datagram_waits);
    if (run->joined->body.text.len >= LONGEST_JOINED) {
        search_joined(run, false);
    }
}

static bool is_on_trial(struct run *run, struct slice payload) {
    bool is_unpacking = run->joined && run->joined->archive;
    run->opaque_bytes = starts_archive(payload) ? 0 : run->opaque_bytes + payload.len;
    return is_unpacking || run->opaque_bytes <= OPAQUE_TRIAL;
}

static void search(struct watcher *watcher, const struct rule_event *event, struct slice payload,
                   bool is_quic) {
    bool opaque = is_opaque(payload);
    struct run *run = opaque && is_quic ? NULL : run_of(watcher, event);
    watcher->env.counters->datagrams++;
    if (!run || (opaque && !is_on_trial(run, payload))) {
        watcher->env.counters->datagrams_opaque++;
    } else if (!is_duplicate(run, event, payload)) {
        aim(run, event);
        if (search_alone(run, payload, event->stamp)) {
            search_joined(run, true);
        } else {
            join(run, payload, event->stamp);
        }
    }
}

/* The far end of a tunnel answers with data of its own; between two hosts inside, the requests are
 * enough to tell. */
static bool may_be_tunnel(const struct ends *ends, bool leaves) {
    uint8_t reply = ends->transport == TRANSPORT_ICMP ? ECHO_REPLY : ECHO_REPLY_V6;
    return is_echo_request(ends->transport, ends->icmp_type) ||
           (leaves && transport_is_icmp(ends->transport) && ends->icmp_type == reply);
}

void watcher_datagram(struct watcher *watcher, const struct ends *ends, const struct party *client,
                      struct ownership ownership, struct stamp stamp, struct slice payload) {
    struct target peer = policy_target(watcher->env.policy, &ends->destination);
    struct rule_event event = {&watcher->reporter, .ends = *ends, .target = &peer, .stamp = stamp};
    bool leaves = peer.zone == ZONE_EXTERNAL && !is_for_many(&ends->destination.address);
    bool is_on_dns_port = ends->source.port == DNS_PORT || ends->destination.port == DNS_PORT;
    if (is_on_dns_port && !(leaves && ownership.source)) {
        return; /* every thread sees these */
    }
    event.agent = ownership.source ? watcher_datagram_agent(watcher, client) : NULL;
    work_earn(event.agent ? &event.agent->allowance : &watcher->strangers, watcher->env.limits,
              HEADERS_SIZE + payload.len, watcher->env.clock->now);
    bool is_quic = ends->transport == TRANSPORT_UDP && !is_on_dns_port &&
                   quic_datagram(watcher, &event, client, ownership, payload);
    if (event.agent && leaves && payload.len) {
        search(watcher, &event, payload, is_quic);
    }
    if (event.agent && may_be_tunnel(ends, leaves)) {
        tunnel_watch_echo(watcher, event, payload);
    }
    if (sigma_is_loaded(watcher) && !is_on_dns_port) {
        sigma_watch_datagram(watcher, event, ownership);
    }
    agent_release(event.agent);
}
