/* Sigma rules as the rest of egret meets them: a rule event in, findings out. */
#pragma once

#include "rules/evaluate.h"

struct sigma_scratch *sigma_scratch_for(const struct env *env);

static inline bool wants_sigma(const struct evaluator *rules, enum sigma_category category) {
    return rules->ruleset->sigma && sigma_has_rules(rules->ruleset->sigma, category);
}

/* Adds to `fields` those that the event knows, and reports the rules of this category that match.
 */
void evaluate_sigma(const struct evaluator *rules, struct rule_event *event,
                    enum sigma_category category, struct sigma_event *fields);
