#include "base/yaml.h"
#include "host/procfs.h"
#include "report/mask.h"
#include "rules/sigma/sigma.h"
#include "unit.h"
#include "watch/watcher.h"

TEST(tokens_are_masked_and_words_are_not) {
    struct limits limits = limits_default();
    struct counters counters = {0};
    struct clock clock = {0};
    struct policy *policy = policy_new();
    struct detector detector;
    char out[SHOWN_SIZE];
    detector_init(&detector, &(struct detector_setup){.limits = &limits}, policy, &clock,
                  &counters);
    struct agent *agent = agent_acquire(&detector, &(struct agent_id){0});
    mask_path(agent, SLICE("/computeMetadata/v1/service-accounts/Zk3vQ9xLm2Tw7RpA"), UNSUSPECTED,
              out, sizeof out);
    assert_string_equal(out, "/computeMetadata/v1/service-accounts/[16 characters masked]");
    mask_query(agent, SLICE("page=2&pw=abc&q=some+longer+text"), UNSUSPECTED, out, sizeof out);
    assert_string_equal(out, "page=2&pw=[3 characters masked]&q=[16 characters masked]");
    mask_words(agent, SLICE("run --token abc KEY=de x://u:fg@h"), UNSUSPECTED, out, sizeof out);
    assert_string_equal(out, "run --token [3 characters masked] KEY=[2 characters masked] x://u:[2 "
                             "characters masked]@h");
    agent_release(agent);
    detector_finish(&detector);
    policy_release(policy);
}

static void count_match(void *count, const struct rule_info *rule) {
    *(int *)count += rule->level == LEVEL_MEDIUM;
}

TEST(a_rule_on_the_process_never_guesses) {
    struct sigma_set *set = sigma_set_new(true);
    struct sigma_scratch *scratch = sigma_scratch_new();
    struct process processes[] = {
        {0}, {.pid = 1, .executable = "/bin/curl"}, {.pid = 1, .executable = "/bin/sh"}};
    sigma_set_add(set, "x",
                  SLICE("{title: t, logsource: {category: network_connection}, detection: {f: "
                        "{Image|endswith: /curl}, condition: not f}}"));
    sigma_set_seal(set);
    for (size_t i = 0; i < COUNT_OF(processes); i++) {
        int count = 0;
        sigma_evaluate(set, scratch, NULL, SIGMA_CONNECTION,
                       &(struct sigma_event){.process = &processes[i]}, count_match, &count);
        assert_int_equal(count, i == 2);
    }
    sigma_scratch_free(scratch);
    sigma_set_free(set);
}

TEST(yaml_aliases_work_but_not_in_circles) {
    struct yaml yaml;
    assert_true(yaml_tree_parse(SLICE("a: &x [1]\nb: *x"), &yaml));
    assert_string_equal(node_item(node_get(yaml.documents[0], "b"), 0)->text, "1");
    yaml_tree_free(&yaml);
    assert_false(yaml_tree_parse(SLICE("\na: &x [*x]"), &yaml));
    assert_int_equal(yaml.error_line, 2);
    yaml_tree_free(&yaml);
}

TEST(a_container_is_known_by_its_cgroup) {
    struct process process = {0};
    container_of_cgroups(SLICE("0::/user.slice/session-0123456789abcdef.scope\n"), &process);
    assert_string_equal(process.container, "");
    container_of_cgroups(
        SLICE(
            "0::/crio-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope/x\n"),
        &process);
    assert_int_equal(strlen(process.container), 64);
}

SUITE(test_detect, CASE(tokens_are_masked_and_words_are_not),
      CASE(a_rule_on_the_process_never_guesses), CASE(yaml_aliases_work_but_not_in_circles),
      CASE(a_container_is_known_by_its_cgroup))
