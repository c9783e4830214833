#include "config/settings.h"
#include "unit.h"

TEST(flags_fill_in_the_options_of_each_layer) {
    char *argv[] = {"egret", "-r", "x", "--agents", "10.0.0.0/8,auto", "--status", "9", NULL};
    struct settings settings;
    struct problem problem;
    assert_true(settings_load(&settings, COUNT_OF(argv) - 1, argv, &problem));
    assert_true(settings.ruleset->policy->discovers_agents);
    assert_true(policy_lists_agent(settings.ruleset->policy, &(struct address)IPV4(10, 1, 2, 3)));
    assert_string_equal(settings.status.listen, "9");
    settings_free(&settings);
}
