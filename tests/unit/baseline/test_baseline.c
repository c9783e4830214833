#include "baseline/baseline.h"
#include "report/visits.h"
#include "unit.h"

TEST(a_baseline_allows_what_was_seen_and_keeps_the_options_of_rules) {
    struct baseline_study *study = baseline_new();
    struct ruleset *ruleset = ruleset_new();
    struct buffer out = {0};
    ruleset->settings[rule_number("hex-exfil")].options[0] = 64;
    baseline_need(study, &(struct need_seen){
                             {VISIT_INTERNAL, IPV4(10, 20, 0, 1), {IPV4(10, 0, 0, 1), 80}, true},
                             .is_narrow = true});
    baseline_write(study, BASELINE_YAML, ruleset, &out);
    assert_true(slice_contains(buffer_slice(&out), "\n  - {to: \"10.0.0.1\""));
    assert_true(slice_contains(buffer_slice(&out), "min_digits: 64}"));
    baseline_free(study);
    ruleset_release(ruleset);
    buffer_free(&out);
}
