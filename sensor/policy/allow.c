#include "allow.h"

#include "egret/url.h"

static bool text_matches(const struct strings *patterns, struct slice text) {
    for (size_t i = 0; i < patterns->count && text.len; i++) {
        if (slice_glob(text, patterns->items[i])) {
            return true;
        }
    }
    return patterns->count == 0;
}

/* A path that climbs with ".." is not what it seems to start with, so no pattern vouches for it. */
static bool path_matches(const struct strings *patterns, struct slice path) {
    if (!patterns->count) {
        return true;
    }
    struct buffer plain = {0};
    percent_decode(path, &plain);
    bool matches =
        !slice_contains(buffer_slice(&plain), "..") && text_matches(patterns, buffer_slice(&plain));
    buffer_free(&plain);
    return matches;
}

static bool port_matches(const struct allow_entry *entry, uint16_t port) {
    for (size_t i = 0; i < entry->port_count; i++) {
        if (entry->ports[i] == port) {
            return true;
        }
    }
    return entry->port_count == 0;
}

static bool sender_matches(const struct workload_selector *selector,
                           const struct attempt *attempt) {
    struct workload workload;
    return workload_selector_is_empty(selector) ||
           (workload_describe(attempt->workloads, attempt->container, &workload) &&
            workload_matches(selector, &workload, false));
}

static bool entry_matches(const struct allow_entry *entry, const struct attempt *attempt) {
    const struct target *target = attempt->target;
    struct slice host = name_without_root(target->name ? slice_of(target->name) : attempt->host);
    return port_matches(entry, target->endpoint.port) &&
           (!entry->to.count ||
            (target->has_address && networks_hold(&entry->to, &target->endpoint.address))) &&
           (!entry->from.count || networks_hold(&entry->from, attempt->agent)) &&
           text_matches(&entry->hosts, host) &&
           text_matches(&entry->user_agents, attempt->user_agent) &&
           text_matches(&entry->processes,
                        slice_of(attempt->process ? attempt->process->executable : NULL)) &&
           path_matches(&entry->paths, attempt->path) && sender_matches(&entry->workload, attempt);
}

static bool names_rule(const struct allow_entry *entry, const char *rule_id) {
    for (size_t i = 0; i < entry->rules.count; i++) {
        if (strcmp(entry->rules.items[i], rule_id) == 0) {
            return true;
        }
    }
    return false;
}

static bool covers_rule(const struct allow_entry *entry, const struct rule_info *rule) {
    return entry->rules.count ? names_rule(entry, rule->id) : !rule->must_be_named;
}

bool policy_allows(const struct policy *policy, const struct rule_info *rule,
                   const struct attempt *attempt) {
    for (size_t i = 0; i < policy->allow_count; i++) {
        if (entry_matches(&policy->allow[i], attempt) && covers_rule(&policy->allow[i], rule)) {
            return true;
        }
    }
    return false;
}

bool policy_sanctions(const struct policy *policy, const struct attempt *attempt) {
    for (size_t i = 0; i < policy->allow_count; i++) {
        const struct allow_entry *entry = &policy->allow[i];
        if ((entry->to.count || entry->hosts.count) &&
            (!entry->rules.count || names_rule(entry, "content-shared")) &&
            entry_matches(entry, attempt)) {
            return true;
        }
    }
    return false;
}

bool policy_forgets(const struct policy *policy, const struct attempt *attempt) {
    for (size_t i = 0; i < policy->allow_count; i++) {
        if (policy->allow[i].forgets && entry_matches(&policy->allow[i], attempt)) {
            return true;
        }
    }
    return false;
}
