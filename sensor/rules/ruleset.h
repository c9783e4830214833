/* All that a reload replaces: the policy, the settings of the built-in rules, and the Sigma rules.
 * It does not change once it is in use, so threads share it. */
#pragma once

#include "rule.h"
#include "rules/sigma/sigma.h"

#define X(name) RULE_NUMBER_##name,
enum { EGRET_RULES(X) RULE_COUNT };
#undef X

struct ruleset {
    struct counted counted;
    struct policy *policy;
    struct rule_setting settings[RULE_COUNT];
    struct sigma_set *sigma; /* NULL without rules */
};

/* With an empty policy, and every rule as it is by default. */
struct ruleset *ruleset_new(void);

/* Each takes NULL too. */
static inline struct ruleset *ruleset_retain(struct ruleset *ruleset) {
    counted_retain(ruleset ? &ruleset->counted : NULL);
    return ruleset;
}

static inline void ruleset_release(struct ruleset *ruleset) {
    counted_release(ruleset ? &ruleset->counted : NULL);
}

/* A built-in rule's place in `settings`; RULE_COUNT if there is none of this id. */
size_t rule_number(const char *id);
struct search_options ruleset_search_options(const struct ruleset *ruleset);
