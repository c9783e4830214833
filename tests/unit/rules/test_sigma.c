#include "rules/sigma/sigma.h"
#include "unit.h"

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
