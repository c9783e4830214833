#include "policy/allow.h"
#include "policy/allow_pattern.h"
#include "policy/cloud.h"
#include "unit.h"

static enum zone zone_of(const char *text) {
    struct endpoint endpoint;
    assert_true(endpoint_parse(slice_of(text), &endpoint));
    return policy_target(&(struct policy){0}, &endpoint).zone;
}

TEST(a_zone_depends_on_the_unwrapped_address_and_the_port) {
    assert_int_equal(zone_of("169.254.169.254:80"), ZONE_METADATA);
    assert_int_equal(zone_of("[::ffff:169.254.169.254]:80"), ZONE_METADATA);
    assert_int_equal(zone_of("169.254.169.254:81"), ZONE_INTERNAL);
    assert_int_equal(zone_of("203.0.113.1:80"), ZONE_EXTERNAL);
}

TEST(an_entry_without_rules_spares_those_that_must_be_named) {
    struct allow_entry entry = {.hosts = {(char *[]){"*.example"}, 1}};
    struct policy policy = {.allow = &entry, .allow_count = 1};
    struct attempt attempt = {&(struct address){0}, &(struct target){0}, SLICE("a.example.")};
    struct rule_info usual = {"usual"};
    struct rule_info grave = {"grave", .must_be_named = true};
    assert_true(policy_allows(&policy, &usual, &attempt) && policy_sanctions(&policy, &attempt));
    assert_false(policy_allows(&policy, &grave, &attempt));
    entry.rules = (struct strings){(char *[]){"grave"}, 1};
    assert_true(policy_allows(&policy, &grave, &attempt));
    assert_false(policy_allows(&policy, &usual, &attempt) || policy_sanctions(&policy, &attempt));
}

TEST(a_model_path_counts_under_a_plain_prefix_only) {
    assert_true(model_is_call(SLICE("POST"), SLICE("/team/llm/chat/completions")));
    assert_false(model_is_call(SLICE("POST"), SLICE("/secrets;/chat/completions")));
    assert_false(model_is_call(SLICE("GET"), SLICE("/chat/completions")));
}

TEST(a_pattern_without_masks_or_escapes_is_a_glob) {
    uint64_t seed = 1;
    for (size_t round = 0; round < 20000; round++) {
        char pattern[8] = "";
        char text[8] = "";
        seed = hash_words(seed, round, 19);
        for (size_t i = 0; i < 7; i++) {
            pattern[i] = "aB**/[\\"[seed >> 3 * i & 7];
            text[i] = "aabA/[\\"[seed >> (3 * i + 32) & 7];
        }
        assert_int_equal(allow_pattern_matches(pattern, slice_of(text), true),
                         *text ? slice_glob(slice_of(text), pattern) : !*pattern);
    }
}

TEST(a_mask_stands_for_so_many_characters) {
    assert_true(allow_pattern_matches("/[3 characters masked]/\\x2a", SLICE("/abc/*"), true));
    assert_false(allow_pattern_matches("/[3 characters masked]/\\x2a", SLICE("/abc/d"), true));
    assert_false(allow_pattern_matches("/[3 characters masked]", SLICE("/ab"), true));
    assert_false(allow_pattern_matches("/[3 characters masked]", SLICE("/a/b"), true));
    assert_true(allow_pattern_matches("*[3 characters masked]", SLICE("/a/b"), false));
}
