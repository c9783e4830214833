#include "console/entries.h"
#include "output/ecs.h"
#include "state/queries.h"
#include "unit.h"

static const struct strings no_sources;
static const struct observer observer = {"web-1", &no_sources};

static struct state *state_in_memory(void) {
    static const struct state_settings settings = {.days = 1};
    return state_start(&(struct state_setup){&settings, &observer, 10000, NEVER});
}

static struct buffer leak_as_json(void) {
    static const struct rule_info rule = {"exfil-chain", "A leak"};
    struct finding finding = {&rule, LEVEL_CRITICAL, "ab", "cd", {"host"}, .message = "It left"};
    struct buffer json = {0};
    finding.stamp.time = 1772000000 * SECOND;
    finding.ends.transport = TRANSPORT_TCP;
    SET_TEXT(finding.chain.origin, "10.0.7.4:80");
    ecs_finding(&json, &finding, &observer);
    return json;
}

/* Fails if the state finds anything in it damaged. */
static struct buffer list_incidents(struct state *state) {
    struct buffer out = {0};
    struct problem problem;
    struct query query = {.until = INT64_MAX, .limit = 100, .most_bytes = MIB};
    state_catch_up(state);
    query_incidents(state_read_begin(state), &query, &(struct json){.out = &out});
    assert_true(state_read_end(state, &problem));
    return out;
}

TEST(a_finding_keeps_its_verdict_and_is_stored_once) {
    struct state *state = state_in_memory();
    struct buffer json = leak_as_json();
    struct problem problem;
    assert_true(entry_take_finding(state, buffer_slice(&json), &problem));
    assert_true(entry_take_finding(state, buffer_slice(&json), &problem));
    struct buffer list = list_incidents(state);
    assert_non_null(strstr(buffer_string(&list), "\"agent\":\"host on web-1\""));
    assert_non_null(strstr(buffer_string(&list), "\"verdict\":\"proved\""));
    assert_non_null(strstr(buffer_string(&list), "\"finding_count\":1,"));
    buffer_free(&list);
    buffer_free(&json);
    state_free(state);
}

TEST(a_damaged_entry_is_refused_or_stored_but_never_damages_the_state) {
    enum { TRIES = 2000 };
    struct state *state = state_in_memory();
    struct buffer json = leak_as_json();
    struct problem problem;
    uint64_t seed = 1;
    size_t taken = 0;
    for (size_t i = 0; i < TRIES; i++) {
        uint8_t *byte = &json.data[random_below(&seed, json.len)];
        uint8_t before = *byte;
        *byte = (uint8_t)random_below(&seed, 256);
        taken += entry_take_finding(state, buffer_slice(&json), &problem);
        *byte = before;
    }
    assert_in_range(taken, 1, TRIES / 2);
    struct buffer list = list_incidents(state);
    buffer_free(&list);
    buffer_free(&json);
    state_free(state);
}
