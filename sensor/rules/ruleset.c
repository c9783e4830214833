#include "ruleset.h"

#define X(name) &rule_##name,
static const struct rule *const rules[RULE_COUNT] = {EGRET_RULES(X)};
#undef X

static void ruleset_free(struct counted *counted) {
    struct ruleset *ruleset = CONTAINER_OF(counted, struct ruleset, counted);
    policy_free(ruleset->policy);
    sigma_set_free(ruleset->sigma);
    free(ruleset);
}

struct ruleset *ruleset_new(void) {
    struct ruleset *ruleset = allocate(sizeof *ruleset);
    atomic_init(&ruleset->counted.references, 1);
    ruleset->counted.free = ruleset_free;
    ruleset->policy = policy_new();
    for (size_t i = 0; i < RULE_COUNT; i++) {
        ruleset->settings[i] = (struct rule_setting){rules[i], rules[i]->info};
        for (size_t n = 0; n < MOST_RULE_OPTIONS; n++) {
            ruleset->settings[i].options[n] = rules[i]->options[n].usual;
        }
    }
    return ruleset;
}

size_t rule_number(const char *id) {
    size_t number = 0;
    while (number < RULE_COUNT && strcmp(id, rules[number]->info.id) != 0) {
        number++;
    }
    return number;
}

struct search_options ruleset_search_options(const struct ruleset *ruleset) {
    struct search_options search = {0};
    for (size_t i = 0; i < RULE_COUNT; i++) {
        if (rules[i]->direct_search) {
            rules[i]->direct_search(&ruleset->settings[i], &search);
        }
    }
    return search;
}
