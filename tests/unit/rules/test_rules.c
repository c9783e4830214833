#include "one_agent.h"
#include "rules/evaluate.h"

static void write_down(void *text, const struct finding *finding) {
    buffer_printf(text, "%s:%s ", finding->rule->id, level_name(finding->level));
}

TEST(a_rule_goes_by_its_own_level_and_options) {
    struct one_agent one;
    struct buffer text = {0};
    struct reporter reporter;
    struct evaluator rules = {ruleset_new()};
    struct rule_event event = {&reporter, one_agent_start(&one)};
    struct rule_setting *scan = &rules.ruleset->settings[rule_number("internal-scan")];
    scan->options[0] = 2;
    scan->info.level = LEVEL_LOW;
    reporter_init(&reporter, &one.env, (struct finding_sink){write_down, .context = &text});
    for (uint16_t port = 1; port <= 3; port++) {
        struct route route = {1, {{{IPV4(10, 0, 0, 1), port}, .zone = ZONE_INTERNAL}}};
        assert_true(evaluate_access(&rules, &event, &route).raised);
    }
    assert_string_equal(buffer_string(&text), "internal-access:medium internal-scan:low ");
    reporter_finish(&reporter);
    one_agent_finish(&one);
    ruleset_release(rules.ruleset);
    buffer_free(&text);
}
