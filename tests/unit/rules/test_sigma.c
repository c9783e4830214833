#include "base/text.h"
#include "rules/sigma/sigma.h"
#include "unit.h"

struct bench {
    struct clock clock;
    struct counters counters;
    struct sigma_set *set;
    struct sigma_scratch *scratch;
    size_t matches;
};

static void count_match(void *bench, const struct sigma_match *match) {
    ((struct bench *)bench)->matches += match->rule->level == LEVEL_MEDIUM;
}

static bool is_never_allowed(void *context, const struct rule_info *rule) {
    (void)context, (void)rule;
    return false;
}

static void bench_open(struct bench *bench, const char *rules) {
    *bench = (struct bench){.set = sigma_set_new(true)};
    bench->scratch = sigma_scratch_new(&bench->clock, &bench->counters, 64 * KIB, NULL);
    sigma_set_add(bench->set, "x", slice_of(rules));
    sigma_set_seal(bench->set);
    for (size_t i = 0; sigma_set_entry(bench->set, i); i++) {
        assert_null(sigma_set_entry(bench->set, i)->skipped);
    }
}

static void bench_close(struct bench *bench) {
    sigma_scratch_free(bench->scratch);
    sigma_set_free(bench->set);
    assert_null(bench->clock.queues);
}

static bool fires(struct bench *bench, struct sigma_event event) {
    bench->matches = 0;
    sigma_evaluate(bench->set, bench->scratch, NULL, SIGMA_CONNECTION, &event,
                   &(struct sigma_listener){bench, count_match, is_never_allowed});
    return bench->matches > 0;
}

#define ON_CONNECTIONS "logsource: {category: network_connection}, detection: "

TEST(a_rule_on_the_process_never_guesses) {
    struct process processes[] = {
        {0}, {.pid = 1, .executable = "/bin/curl"}, {.pid = 1, .executable = "/bin/sh"}};
    struct bench bench;
    bench_open(&bench,
               "{title: t, " ON_CONNECTIONS "{f: {Image|endswith: /curl}, condition: not f}}");
    for (size_t i = 0; i < COUNT_OF(processes); i++) {
        assert_int_equal(fires(&bench, (struct sigma_event){.process = &processes[i]}), i == 2);
    }
    bench_close(&bench);
}

static const char *const characters[] = {"a", "b", "\xc3\xb8", "\xe2\x82\xac", "?", "*"};
enum { LETTERS = 4, ONE = 4, RUN = 5, END = 6, LONGEST = 7 };

static void make_text(uint64_t *seed, size_t choices, size_t *numbers, char *text) {
    size_t len = 1 + random_below(seed, LONGEST - 1);
    *text = '\0';
    for (size_t i = 0; i < len; i++) {
        numbers[i] = random_below(seed, choices);
        text = stpcpy(text, characters[numbers[i]]);
    }
    numbers[len] = END;
}

static bool plainly_matches(const size_t *pattern, const size_t *text) {
    if (*pattern == RUN) {
        return plainly_matches(pattern + 1, text) ||
               (*text != END && plainly_matches(pattern, text + 1));
    }
    if (*pattern == END || *text == END) {
        return *pattern == *text;
    }
    return (*pattern == ONE || *pattern == *text) && plainly_matches(pattern + 1, text + 1);
}

TEST(wildcards_go_by_characters) {
    uint64_t seed = 1;
    size_t hits = 0;
    for (int round = 0; round < 400; round++) {
        size_t pattern[LONGEST];
        size_t numbers[LONGEST];
        char text[4 * LONGEST];
        char rule[256];
        struct bench bench;
        make_text(&seed, COUNT_OF(characters), pattern, text);
        SET_TEXT(rule,
                 "{title: t, " ON_CONNECTIONS "{s: {DestinationHostname: '%s'}, condition: s}}",
                 text);
        bench_open(&bench, rule);
        for (int i = 0; i < 100; i++) {
            make_text(&seed, LETTERS, numbers, text);
            bool is_hit = fires(&bench, (struct sigma_event){.host = slice_of(text)});
            assert_int_equal(is_hit, plainly_matches(pattern, numbers));
            hits += is_hit;
        }
        bench_close(&bench);
    }
    assert_true(hits > 1000);
}

static bool any_event_fires(struct bench *bench) {
    static const char *const hosts[] = {"", "a", "A", "b", "ab", "c"};
    bool has_fired = false;
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        for (uint16_t port = 0; port < 14; port++) {
            has_fired |= fires(bench, (struct sigma_event){.destination.port = port,
                                                           .transport = TRANSPORT_TCP,
                                                           .host = slice_of(hosts[i])});
        }
    }
    return has_fired;
}

TEST(a_rule_that_is_said_never_to_fire_does_not) {
    static const char *const searches[] = {"dst_port: 3",
                                           "dst_port: [4, 12]",
                                           "dst_port|gt: 3",
                                           "dst_port|lte: 4.5",
                                           "dst_port|startswith: 1",
                                           "dst_port: x",
                                           "Protocol: udp",
                                           "Initiated: true",
                                           "DestinationHostname: a",
                                           "DestinationHostname: [a, b]",
                                           "DestinationHostname|cased: A",
                                           "DestinationHostname|contains: b",
                                           "DestinationHostname: null"};
    static const char *const conditions[] = {
        "a and b and c",      "a and not b and not c",  "a and (b or not c)", "not (a or b) and c",
        "a and not (a or b)", "a and b or not c and a", "not 1 of them"};
    uint64_t seed = 2;
    size_t reported = 0;
    for (int round = 0; round < 2000; round++) {
        const char *chosen[3];
        char rule[512];
        struct bench bench;
        for (size_t i = 0; i < COUNT_OF(chosen); i++) {
            chosen[i] = searches[random_below(&seed, COUNT_OF(searches))];
        }
        SET_TEXT(rule, "{title: t, " ON_CONNECTIONS "{a: {%s}, b: {%s}, c: {%s}, condition: %s}}",
                 chosen[0], chosen[1], chosen[2],
                 conditions[random_below(&seed, COUNT_OF(conditions))]);
        bench_open(&bench, rule);
        if (sigma_set_entry(bench.set, 0)->never) {
            assert_false(any_event_fires(&bench));
            reported++;
        }
        bench_close(&bench);
    }
    assert_in_range(reported, 500, 1500);
}

#define PORT_RULE(port) \
    "{name: p" #port ", " ON_CONNECTIONS "{s: {dst_port: " #port "}, condition: s}}\n---\n"
#define OF_PORTS(rest) \
    PORT_RULE(0)       \
    PORT_RULE(1)       \
    PORT_RULE(2) "{title: t, correlation: {rules: [p0, p1, p2], timespan: 10s, " rest "}}"

static bool are_any(const struct sigma_event *a, const struct sigma_event *b,
                    const struct sigma_event *c) {
    (void)a, (void)b, (void)c;
    return true;
}

static bool are_distinct(const struct sigma_event *a, const struct sigma_event *b,
                         const struct sigma_event *c) {
    return (1 << a->destination.port | 1 << b->destination.port | 1 << c->destination.port) == 7;
}

static bool are_in_order(const struct sigma_event *a, const struct sigma_event *b,
                         const struct sigma_event *c) {
    return a->destination.port < b->destination.port && b->destination.port < c->destination.port;
}

TEST(a_window_fires_exactly_when_three_recent_events_fit) {
    static const struct {
        const char *rules;
        bool (*fit)(const struct sigma_event *, const struct sigma_event *,
                    const struct sigma_event *);
    } kinds[] = {{OF_PORTS("type: event_count, condition: {gte: 3}"), are_any},
                 {OF_PORTS("type: value_count, condition: {field: dst_port, gt: 2}"), are_distinct},
                 {OF_PORTS("type: temporal"), are_distinct},
                 {OF_PORTS("type: temporal_ordered"), are_in_order}};
    static struct sigma_event events[2000];
    uint64_t seed = 3;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        struct bench bench;
        size_t times = 0;
        bench_open(&bench, kinds[kind].rules);
        for (size_t c = 0, first = 0; c < COUNT_OF(events); c++) {
            bool is_due = false;
            clock_advance(&bench.clock, bench.clock.now + (int64_t)random_below(&seed, 9) * SECOND);
            events[c] = (struct sigma_event){.time = bench.clock.now,
                                             .destination.port = (uint16_t)random_below(&seed, 3)};
            while (events[c].time - events[first].time > 10 * SECOND) {
                first++;
            }
            for (size_t a = first; a < c; a++) {
                for (size_t b = a + 1; b < c; b++) {
                    is_due |= kinds[kind].fit(&events[a], &events[b], &events[c]);
                }
            }
            assert_int_equal(fires(&bench, events[c]), is_due);
            first = is_due ? c + 1 : first;
            times += is_due;
        }
        assert_true(times > 20);
        bench_close(&bench);
    }
}

TEST(many_agents_push_out_the_stalest_and_are_counted) {
    struct bench bench;
    bench_open(&bench, OF_PORTS("type: event_count, condition: {gte: 2}"));
    for (uint64_t agent = 0; agent < 1000; agent++) {
        assert_false(fires(&bench, (struct sigma_event){.agent = agent}));
    }
    assert_in_range(bench.counters.limit_correlations, 600, 900);
    assert_true(fires(&bench, (struct sigma_event){.agent = 950}));
    assert_false(fires(&bench, (struct sigma_event){.agent = 0}));
    bench_close(&bench);
}

TEST(a_flood_between_two_steps_does_not_hide_the_first) {
    struct bench bench;
    bench_open(&bench, PORT_RULE(0) PORT_RULE(1) PORT_RULE(2)
                           PORT_RULE(3) "{title: t, correlation: {type: temporal_ordered, rules: "
                                        "[p0, p1, p2, p3], timespan: 1h}}");
    for (int64_t n = 0; n < 3000; n++) {
        uint16_t port = (uint16_t)(n ? 1 + n % 2 : 0);
        assert_false(fires(&bench, (struct sigma_event){.time = n, .destination.port = port}));
    }
    assert_true(bench.counters.limit_correlations > 0);
    assert_true(fires(&bench, (struct sigma_event){.time = SECOND, .destination.port = 3}));
    bench_close(&bench);
}
