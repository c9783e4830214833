/* Looks for traffic whose cost outgrows its size. It goes by the processor's time and not by
 * egret's own units, since the fault to find is work that nobody charged for.
 *
 * The input is a series of pieces: a byte that gives the connection and the side, how often the
 * piece is repeated, a length, and the bytes. */
#include <stdio.h>
#include <time.h>

#include "fuzz.h"
#include "watch/watcher.h"

enum {
    FROM_SERVER = 1,
    CONNECTION_SHIFT = 1,
    CONNECTIONS = 4,
    IS_GAP = 8,
    THEN_WAIT = 16,
    IS_LONG = 32
};
enum { PACKET_OVERHEAD = 70, MOST_WIRE_BYTES = 256 * 1024 };
/* Nanoseconds: what the allowance grants, times what sanitizers and coverage add. */
enum { CREDIT = 2000000, PER_BYTE = 500, SLOWDOWN = 100 };

/* The fuzzer keeps an input that reaches a new slot, so it climbs towards the bound. */
__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t shares_of_bound[32];

static const struct ends all_ends[CONNECTIONS] = {
    {{IPV4(10, 20, 0, 15), 50000}, {IPV4(203, 0, 113, 66), 80}},
    {{IPV4(10, 20, 0, 15), 50001}, {IPV4(10, 0, 7, 4), 80}},
    {{IPV4(10, 20, 0, 15), 50002}, {IPV4(169, 254, 169, 254), 80}},
    {{IPV4(203, 0, 113, 66), 50003}, {IPV4(10, 20, 0, 15), 80}},
};

static void ignore_finding(void *context, const struct finding *finding) {
    (void)context;
    (void)finding;
}

static struct watcher *shared_watcher(void) {
    static struct watcher watcher;
    static struct limits limits;
    static struct clock clock = {.now = SECOND};
    static struct counters counters;
    if (!watcher.env.limits) {
        struct ruleset *ruleset = ruleset_new();
        limits = limits_default();
        limits.work_credit = CREDIT;
        watcher_init(&watcher,
                     &(struct watcher_setup){&limits, {ignore_finding}, .seed = 0x1234567887654321},
                     ruleset, &clock, &counters);
        ruleset_release(ruleset);
    }
    return &watcher;
}

static struct party party_at(const struct endpoint *endpoint) {
    struct party party = {{AGENT_ADDRESS}};
    memcpy(party.id.bytes, &endpoint->address, sizeof endpoint->address);
    return party;
}

static size_t play_piece(struct connection **connections, struct clock *clock, struct reader *r) {
    uint8_t kind = read_u8(r);
    size_t times = read_u8(r);
    size_t len = 1U + (kind & IS_LONG ? read_be16(r) : read_u8(r));
    struct slice bytes = slice_take(&r->rest, len);
    struct connection *connection = connections[(kind >> CONNECTION_SHIFT) % CONNECTIONS];
    enum side side = kind & FROM_SERVER ? SERVER : CLIENT;
    size_t wire_bytes = 0;
    for (size_t i = 0; i <= times * times / 16 && bytes.len && wire_bytes < MOST_WIRE_BYTES; i++) {
        if (kind & IS_GAP) {
            connection_gap(connection, side, len);
        }
        connection_data(connection, side, bytes,
                        &(struct position){{clock->now}, .acked = INT64_MAX});
        clock_advance(clock, clock->now + (kind & THEN_WAIT ? SECOND : 1));
        wire_bytes += PACKET_OVERHEAD + bytes.len;
    }
    return wire_bytes;
}

static uint64_t processor_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The time taken, in thousandths of the bound. */
static uint64_t measure(struct watcher *watcher, struct slice input) {
    struct connection *connections[CONNECTIONS];
    size_t held = 0;
    size_t wire_bytes = 0;
    struct budget budget = {.total = &held};
    int64_t first_time = watcher->env.clock->now;
    uint64_t start = processor_time();
    for (size_t i = 0; i < CONNECTIONS; i++) {
        const struct ends *ends = &all_ends[i];
        connections[i] = connection_open(
            watcher, ends, &(struct parties){party_at(&ends->source), party_at(&ends->destination)},
            (struct ownership){true, true, true}, OPENED_BY_HANDSHAKE, (struct stamp){first_time},
            &budget);
    }
    for (struct reader r = reader_of(input); r.rest.len && wire_bytes < MOST_WIRE_BYTES;) {
        wire_bytes += play_piece(connections, watcher->env.clock, &r);
    }
    for (size_t i = 0; i < CONNECTIONS; i++) {
        connection_close(connections[i]);
    }
    uint64_t taken = processor_time() - start;
    uint64_t credits = 2 + (uint64_t)((watcher->env.clock->now - first_time) / (50 * SECOND));
    clock_advance(watcher->env.clock, watcher->env.clock->now + 2 * DAY);
    agents_forget_idle(watcher->agents);
    return taken * 1000 / (SLOWDOWN * (credits * CREDIT + wire_bytes * PER_BYTE));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint64_t share = measure(shared_watcher(), slice_make(data, size));
    if (share >= 1000) { /* the first use of a library may have set it up */
        share = measure(shared_watcher(), slice_make(data, size));
    }
    if (share >= 1000) {
        fprintf(stderr, "this took %" PRIu64 " thousandths of its bound\n", share);
        abort();
    }
    shares_of_bound[share * COUNT_OF(shares_of_bound) / 1000] = 1;
    return 0;
}
