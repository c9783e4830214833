#include "report/agent_label.h"
#include "state/queries.h"
#include "state/state.h"
#include "unit.h"

typedef void list_query(struct database *database, struct query *query, struct json *json);

static struct state *state_in_memory(size_t findings) {
    static const struct state_settings settings = {.days = 1};
    static const struct strings sources;
    static const struct observer observer = {"test", &sources};
    return state_start(&(struct state_setup){&settings, &observer, findings, FILE_PATIENCE});
}

/* Its message is "<N> " and the words, and it is an incident of its own. */
static void add(struct state *state, size_t number, enum level level, const char *words) {
    static const struct rule_info rule = {"rule"};
    struct finding finding = {&rule, level, .agent = {"agent"}, .stamp.time = (int64_t)number + 1};
    SET_TEXT(finding.message, "<%zu> %s", number, words);
    event_id_make(slice_of(finding.message), finding.id);
    memcpy(finding.incident, finding.id, EVENT_ID_SIZE);
    state_finding(state, &finding);
}

static struct buffer ask(struct state *state, list_query *run, struct query *query) {
    struct buffer out = {0};
    struct problem problem;
    query->until = INT64_MAX;
    query->most_bytes = query->most_bytes ? query->most_bytes : MIB;
    state_catch_up(state);
    run(state_read_begin(state), query, &(struct json){.out = &out});
    assert_true(state_read_end(state, &problem));
    return out;
}

static void assert_finds(struct state *state, struct query *query, const char *expected) {
    struct buffer out = ask(state, query_findings, query);
    char numbers[64] = "";
    for (const char *at = buffer_string(&out); (at = strchr(at, '<')); at++) {
        ADD_TEXT(numbers, "%.*s", (int)strcspn(at, " "), at);
    }
    assert_string_equal(numbers, expected);
    buffer_free(&out);
}

TEST(a_flood_does_not_push_a_critical_finding_off_the_status_page) {
    struct state *state = state_in_memory(3);
    for (size_t i = 0; i < 9; i++) {
        add(state, i, i ? LEVEL_MEDIUM : LEVEL_CRITICAL, "");
    }
    assert_finds(state, &(struct query){.limit = 10}, "<8><7><0>");
    state_free(state);
}

TEST(a_page_ends_at_its_bytes_and_its_cursor_outlives_the_finding_it_names) {
    struct state *state = state_in_memory(3);
    struct query query = {.limit = 10, .most_bytes = 2};
    for (size_t i = 0; i < 3; i++) {
        add(state, i, i ? LEVEL_LOW : LEVEL_HIGH, "");
    }
    assert_finds(state, &query, "<2>");
    assert_true(query.has_more);
    add(state, 3, LEVEL_LOW, "");
    add(state, 4, LEVEL_LOW, "");
    assert_finds(state, &(struct query){.limit = 10, .cursor = query.cursor}, "<0>");
    state_free(state);
}

TEST(a_search_of_many_findings_is_whole_or_says_that_it_is_not) {
    static const struct {
        const char *text;
        enum level level;
        const char *found;
        bool is_partial;
    } cases[] = {
        {"Y \"RARE", LEVEL_LOW, "<0>", false},
        {"absent", LEVEL_LOW, "", false},
        {"common", LEVEL_LOW, "<20100><20099>", true},
        {"common", LEVEL_HIGH, "<0>", false},
        {"y ", LEVEL_LOW, "", true},
        {"y ", LEVEL_HIGH, "<0>", false},
    };
    struct state *state = state_in_memory(30000);
    for (size_t i = 0; i <= 20100; i++) {
        add(state, i, i ? LEVEL_LOW : LEVEL_HIGH, i ? "common" : "common, very \"rare\"");
    }
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct query query = {cases[i].level, .text = cases[i].text, .limit = 2};
        assert_finds(state, &query, cases[i].found);
        assert_int_equal(query.is_partial, cases[i].is_partial);
    }
    assert_finds(state, &(struct query){.cursor = {3}, .limit = 2}, "<1><0>");
    state_free(state);
}

TEST(two_workloads_at_one_address_are_two_agents) {
    struct state *state = state_in_memory(1);
    struct visit visit = {VISIT_OUTSIDE, IPV4(10, 0, 0, 1)};
    for (uint8_t i = 0; i < 2; i++) {
        agent_label_make(&(struct agent_id){AGENT_WORKLOAD, .bytes = {i}},
                         &(struct workload_names){.container_name = "web"}, &visit.label);
        SET_TEXT(visit.name, "host-%u.example", i);
        state_visit(state, &visit);
    }
    struct buffer all = ask(state, query_profiles, &(struct query){.text = "WEB"});
    assert_non_null(strstr(buffer_string(&all), "\"total\":2,"));
    struct buffer one = {0};
    struct problem problem;
    assert_true(query_profile(state_read_begin(state), &(struct query){.agent_id = visit.label.key},
                              &(struct json){.out = &one}));
    assert_true(state_read_end(state, &problem));
    assert_non_null(strstr(buffer_string(&one), "host-1.example"));
    assert_null(strstr(buffer_string(&one), "host-0.example"));
    buffer_free(&all);
    buffer_free(&one);
    state_free(state);
}
