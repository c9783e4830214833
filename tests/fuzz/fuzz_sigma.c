/* YAML, and the Sigma compiler and evaluator. */
#include "fuzz.h"
#include "rules/sigma/sigma.h"

static void on_match(void *context, const struct rule_info *rule) {
    *(size_t *)context += strlen(rule->id) + strlen(rule->name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct dns_message dns = {.address_count = 2};
    static const struct process process = {.pid = 1, .executable = "/usr/bin/python3"};
    struct slice text = slice_make(data, size);
    struct sigma_event event = {
        .process = &process, .target = SLICE("/a.b?c"), .query = slice_last(text, 80), .dns = &dns};
    struct counters counters = {0};
    struct sigma_set *set = sigma_set_new(true);
    struct sigma_scratch *scratch = sigma_scratch_new();
    struct pattern_matcher *matcher = pattern_matcher_new(&counters);
    size_t total = 0;
    sigma_set_add(set, "fuzz", text);
    sigma_set_seal(set);
    for (enum sigma_category category = 0; category < SIGMA_CATEGORY_COUNT; category++) {
        sigma_evaluate(set, scratch, matcher, category, &event, on_match, &total);
    }
    pattern_matcher_free(matcher);
    sigma_scratch_free(scratch);
    sigma_set_free(set);
    return 0;
}
