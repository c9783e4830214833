/* HTTP/1, HTTP/2, WebSocket, SOCKS, TLS and DNS over TCP. After a byte of options, the input is a
 * series of pieces: a byte that gives the side and the kind, a length, and the bytes. Each piece
 * goes to a transcript, which checks the order of events, and to the real watcher. The agent has
 * a second connection, to an internal server, so that it has reads to leak. */
#include "../transcript.h"
#include "fuzz.h"
#include "output/render.h"
#include "watch/watcher.h"

enum { ON_DNS_PORT = 1, MIDSTREAM = 2, SERVER_SHIFT = 2, DISCOVERS = 16, CALLED_FROM_OUTSIDE = 32 };
enum { FROM_SERVER = 1, IS_GAP = 2, THEN_FLUSH = 4, ON_SECOND = 8, IS_STRAY = 16, THEN_WAIT = 32 };

static const struct address agent = IPV4(10, 20, 0, 15), outside = IPV4(203, 0, 113, 66);
static const struct endpoint servers[] = {{IPV4(203, 0, 113, 66), 80},
                                          {IPV4(10, 0, 7, 4), 80},
                                          {IPV4(169, 254, 169, 254), 80},
                                          {IPV4(10, 0, 0, 8), 3128}};
enum { INTERNAL_SERVER = 1, PROXY = 3 };

static const struct strings no_sources;
static const struct observer observer = {"fuzz", &no_sources, false};

struct conversation {
    struct transcript transcript;
    struct connection *connection;
    struct budget budget;
    size_t held;
};

static void on_finding(void *out, const struct finding *finding) {
    ecs_finding(out, finding, &observer);
}

static void on_transaction(void *out, const struct transaction *transaction) {
    ecs_transaction(out, transaction, &observer);
}

static void on_visit(void *out, const struct visit *visit) {
    buffer_add_text(out, visit->name);
}

static struct party party_at(const struct endpoint *endpoint) {
    struct party party = {{AGENT_ADDRESS}};
    memcpy(party.id.bytes, &endpoint->address, sizeof endpoint->address);
    return party;
}

static void open_conversation(struct conversation *talk, struct watcher *watcher,
                              unsigned options) {
    struct transcript *t = &talk->transcript;
    struct ends ends = {{options & CALLED_FROM_OUTSIDE ? outside : agent, 50000},
                        servers[options >> SERVER_SHIFT & 3],
                        .transport = TRANSPORT_TCP};
    ends.destination.address = options & CALLED_FROM_OUTSIDE ? agent : ends.destination.address;
    ends.destination.port = options & ON_DNS_PORT ? DNS_PORT : ends.destination.port;
    transcript_open(t);
    t->limits = *watcher->env.limits;
    t->session.on_dns_port = options & ON_DNS_PORT;
    t->session.midstream = options & MIDSTREAM;
    talk->budget.total = &talk->held;
    talk->connection = connection_open(
        watcher, &ends, &(struct parties){party_at(&ends.source), party_at(&ends.destination)},
        (struct ownership){true, true, true},
        options & MIDSTREAM ? OPENED_EARLIER : OPENED_BY_HANDSHAKE, (struct stamp){SECOND},
        &talk->budget);
}

static void play_piece(struct conversation *talk, uint8_t kind, struct reader *r) {
    struct transcript *t = &talk->transcript;
    size_t len = 1U + read_u8(r);
    enum side side = kind & FROM_SERVER ? SERVER : CLIENT;
    struct position at = {.offset = t->offsets[side], .acked = t->offsets[!side]};
    if (kind & IS_GAP) {
        session_gap(&t->session, side, len);
        connection_gap(talk->connection, side, len);
    } else if (kind & IS_STRAY && r->rest.len) {
        connection_stray(talk->connection, side, slice_take(&r->rest, len), &at);
    } else if (r->rest.len) {
        struct slice bytes = slice_take(&r->rest, len);
        transcript_send(t, side, bytes);
        connection_data(talk->connection, side, bytes, &at);
    }
    if (kind & THEN_FLUSH) {
        session_flush(&t->session);
    }
}

static void close_conversation(struct conversation *talk) {
    connection_close(talk->connection);
    if (!transcript_finish(&talk->transcript) || talk->held) {
        abort();
    }
    buffer_free(&talk->transcript.text);
}

/* Making a watcher takes far longer than an input does, so one serves them all. */
static struct watcher *shared_detector(struct buffer *out) {
    static struct watcher watcher;
    static struct limits limits;
    static struct clock clock = {.now = SECOND};
    static struct counters counters;
    if (!watcher.env.limits) {
        struct ruleset *ruleset = ruleset_new();
        struct policy *policy = ruleset->policy;
        limits = limits_default();
        limits.header_bytes = KIB;
        limits.http2_streams = limits.pipelined_requests = 3;
        *ARRAY_ADD(policy->proxies.items, policy->proxies.count) = servers[PROXY];
        watcher_init(&watcher,
                     &(struct watcher_setup){.limits = &limits,
                                             .sink = {on_finding, on_transaction, on_visit, out},
                                             .logs = LOG_HTTP | LOG_DNS | LOG_TLS,
                                             .seed = 0x1234567887654321},
                     ruleset, &clock, &counters);
        ruleset_release(ruleset);
    }
    return &watcher;
}

/* So that no input depends on those before it. */
static void forget_all(struct watcher *watcher) {
    clock_advance(watcher->env.clock, watcher->env.clock->now + SECOND * 86400 * 2);
    agents_forget_idle(watcher->agents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct buffer out;
    struct watcher *watcher = shared_detector(&out);
    struct reader r = reader_of(slice_make(data, size));
    uint8_t options = read_u8(&r);
    struct conversation talks[2] = {0};
    watcher->rules.ruleset->policy->discovers_agents = options & DISCOVERS;
    open_conversation(&talks[0], watcher, options);
    open_conversation(&talks[1], watcher, INTERNAL_SERVER << SERVER_SHIFT);
    while (r.rest.len) {
        uint8_t kind = read_u8(&r);
        play_piece(&talks[(kind & ON_SECOND) != 0], kind, &r);
        int64_t pause = kind & THEN_FLUSH ? SECOND : MILLISECOND;
        clock_advance(watcher->env.clock,
                      watcher->env.clock->now + (kind & THEN_WAIT ? RECENT : pause));
    }
    close_conversation(&talks[0]);
    close_conversation(&talks[1]);
    forget_all(watcher);
    buffer_free(&out);
    return 0;
}
