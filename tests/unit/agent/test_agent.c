#include "agent/arrivals.h"
#include "agent/dns_answers.h"
#include "agent/reading.h"
#include "agent/send/outbound.h"
#include "one_agent.h"

static enum grade grade_of_sending(struct agent *agent, struct slice text) {
    struct receiver stranger = {SLICE("drop.example")};
    struct outbound *outbound =
        outbound_new(agent, &stranger, CARRIER_BODY, (struct codings){0}, NULL);
    outbound_add(outbound, text, (struct stamp){0});
    outbound_search(outbound, true);
    const struct leak *leak = outbound_new_leak(outbound);
    enum grade grade = leak ? leak_grade(leak) : GRADE_NONE;
    outbound_free(outbound);
    return grade;
}

TEST(a_reply_that_is_still_arriving_is_found_in_what_its_agent_sends) {
    struct one_agent one;
    struct agent *agent = one_agent_start(&one);
    struct agent *other = agent_acquire(one.agents, &(struct agent_id){AGENT_HOST});
    struct buffer request = {0};
    struct origin *origin = origin_new(&(struct target){.zone = ZONE_METADATA}, NO_BYTES, NO_BYTES);
    struct reading *reading = reading_new(agent, origin, &request, (struct codings){0}, NULL);
    reading_add(reading, SLICE("{\"password\": \"q8ZrT3vXw1Lp\", "), (struct stamp){0});
    assert_int_equal(grade_of_sending(agent, SLICE("x=q8ZrT3vXw1Lp")), GRADE_METADATA_CREDENTIAL);
    assert_int_equal(grade_of_sending(other, SLICE("x=q8ZrT3vXw1Lp")), GRADE_NONE);
    reading_free(reading);
    agent_release(other);
    one_agent_finish(&one);
}

TEST(a_page_comes_back_whole_from_any_pieces_and_takes_little_more_room) {
    static uint8_t text[20000];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof text; i++) {
        text[i] = (uint8_t)random_below(&seed, 256);
    }
    for (size_t longest = 1; longest < sizeof text; longest *= 5) {
        struct one_agent one;
        struct agent *agent = one_agent_start(&one);
        struct arrival *arrival = NULL;
        struct buffer scratch = {0};
        arrival_open(agent, &(struct arrival_source){.kind = ARRIVAL_PAGE}, &arrival);
        for (size_t end = sizeof text / 2, at = 0; end <= sizeof text; end *= 2) {
            size_t before = agent->arrival_bytes;
            for (size_t len; at < end; at += len) {
                len = size_min(1 + random_below(&seed, longest), end - at);
                arrival_add(arrival, slice_make(text + at, len));
            }
            assert_in_range(agent->arrival_bytes - before, sizeof text / 2, sizeof text * 3 / 4);
            assert_true(slice_equal(arrival_text(arrival, &agent->allowance, &scratch),
                                    slice_make(text, end)));
        }
        one_agent_finish(&one);
    }
}

TEST(a_name_is_rebound_if_it_resolves_outside_and_then_inside) {
    struct one_agent one;
    struct agent *agent = one_agent_start(&one);
    struct dns_message answer = {
        .question_count = 1, .address_count = 1, .questions = {{"a.b", 3}}};
    const struct address addresses[] = {IPV4(10, 0, 0, 1), IPV4(203, 0, 113, 1), IPV4(10, 0, 0, 1)};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        answer.addresses[0] = addresses[i];
        dns_answers_learn(one.agents, agent, &answer);
        assert_int_equal(name_was_rebound(agent, SLICE("A.b.")), i == 2);
    }
    one_agent_finish(&one);
}

TEST(each_owner_has_its_own_state_until_the_size_changes) {
    static const char owners[2];
    struct one_agent one;
    struct agent *agent = one_agent_start(&one);
    *(int *)agent_state(agent, owners, sizeof(int)) = 1;
    *(int *)agent_state(agent, owners + 1, sizeof(int)) = 2;
    assert_int_equal(*(int *)agent_state(agent, owners, sizeof(int)), 1);
    assert_int_equal(*(int *)agent_state(agent, owners, 2 * sizeof(int)), 0);
    assert_int_equal(*(int *)agent_state(agent, owners + 1, sizeof(int)), 2);
    one_agent_finish(&one);
}
