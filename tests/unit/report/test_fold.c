#include "one_agent.h"
#include "report/report.h"

static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    describe_start(event, finding);
}

static void write_down(void *text, const struct finding *finding) {
    buffer_printf(text, "%s+%zu ", finding->target, finding->fold.repeats);
}

TEST(repeats_fold_by_target_into_one_closing_record) {
    struct one_agent one;
    struct buffer text = {0};
    struct reporter reporter;
    struct rule_event event = {&reporter, one_agent_start(&one)};
    reporter_init(&reporter, &one.env, (struct finding_sink){write_down, .context = &text});
    for (size_t i = 0; i < 4; i++) {
        event.target = &(struct target){{IPV4(10, 0, 0, 1), i == 1 ? 81 : 80}};
        report(&event, &(struct finding_draft){&(struct rule_info){"x"}, describe});
    }
    clock_advance(&one.clock, one.clock.now + RECENT);
    assert_string_equal(buffer_string(&text), "10.0.0.1:80+0 10.0.0.1:81+0 10.0.0.1:80+2 ");
    reporter_finish(&reporter);
    one_agent_finish(&one);
    buffer_free(&text);
}
