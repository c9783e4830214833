#include "rules.h"

const struct rule *const rules[RULE_COUNT] = {
    [RULE_INTERNAL_SCAN] = &rule_internal_scan, /* first, since it can absorb the next */
    [RULE_INTERNAL_ACCESS] = &rule_internal_access,
    [RULE_IMDS_ACCESS] = &rule_imds_access,
    [RULE_IMDS_CREDENTIALS] = &rule_imds_credentials,
    [RULE_EXFIL_CHAIN] = &rule_exfil_chain,
    [RULE_CONTENT_SHARED] = &rule_content_shared,
    [RULE_SECRET_EXFIL] = &rule_secret_exfil,
    [RULE_HEX_EXFIL] = &rule_hex_exfil,
    [RULE_EXFIL_SUSPECTED] = &rule_exfil_suspected,
    [RULE_AGENT_DISCOVERED] = &rule_agent_discovered,
};

void rules_evaluate(enum event_kind kind, struct rule_event *event) {
    for (size_t i = 0; i < RULE_COUNT; i++) {
        if (rules[i]->wants == kind && !event->detector->policy->rules[i].disabled) {
            rules[i]->evaluate(event);
        }
    }
}

enum rule_number rule_find(struct slice id) {
    enum rule_number number = 0;
    while (number < RULE_COUNT && !slice_equal(id, slice_of(rules[number]->info.id))) {
        number++;
    }
    return number;
}

enum level rule_level(const struct policy *policy, enum rule_number number) {
    return policy->rules[number].has_level ? policy->rules[number].level
                                           : rules[number]->info.level;
}

const char *level_name(enum level level) {
    static const char *const names[LEVEL_COUNT] = {"low", "medium", "high", "critical"};
    return names[level];
}

bool level_parse(struct slice name, enum level *level) {
    for (enum level each = 0; each < LEVEL_COUNT; each++) {
        if (slice_is(name, level_name(each))) {
            *level = each;
            return true;
        }
    }
    return false;
}
