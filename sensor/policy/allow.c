#include "allow.h"

#include "allow_pattern.h"
#include "cloud.h"
#include "egret/url.h"

static bool text_matches(const struct strings *patterns, struct slice text) {
    for (size_t i = 0; i < patterns->count; i++) {
        if (allow_pattern_matches(patterns->items[i], text, false)) {
            return true;
        }
    }
    return patterns->count == 0;
}

bool allow_path_matches(const char *pattern, const struct target *target, struct slice path) {
    struct buffer plain = {0};
    percent_decode(path, &plain);
    /* A path that climbs is not what it seems to start with, so it must be spelled out. */
    bool is_vague = !strstr(pattern, "..") || strchr(pattern, '*');
    bool matches =
        !(is_vague && slice_contains(buffer_slice(&plain), "..")) &&
        allow_pattern_matches(pattern, buffer_slice(&plain), target->zone != ZONE_EXTERNAL);
    buffer_free(&plain);
    return matches;
}

static bool path_matches(const struct strings *patterns, const struct attempt *attempt) {
    for (size_t i = 0; i < patterns->count; i++) {
        if (allow_path_matches(patterns->items[i], attempt->target, attempt->path)) {
            return true;
        }
    }
    return patterns->count == 0;
}

/* On any port but that of DNS, which some clouds serve there. */
static bool is_at_metadata_address(const struct target *target) {
    const struct address *address = &target->endpoint.address;
    bool is_there = target->zone == ZONE_METADATA;
    bool may_be =
        target->has_address && target->endpoint.port != DNS_PORT && !address_is_loopback(address);
    struct endpoint service;
    for (size_t i = 0; may_be && !is_there && cloud_metadata_endpoint(i, &service); i++) {
        is_there = address_equal(&service.address, address);
    }
    return is_there;
}

static bool names_metadata(const char *pattern, const struct target *target) {
    struct address address;
    if (address_parse(slice_of(pattern), &address)) {
        return address_equal(&address, &target->endpoint.address);
    }
    return cloud_address_of_name(pattern, &address) && !address_is_loopback(&address);
}

/* Anyone can put an allowed name in the Host header of a request to the metadata service. */
static bool host_matches(const struct allow_entry *entry, const struct attempt *attempt) {
    for (size_t i = 0; i < entry->hosts.count; i++) {
        const char *pattern = entry->hosts.items[i];
        if (allow_pattern_matches(pattern, attempt_host(attempt), false) &&
            (entry->to.count || !is_at_metadata_address(attempt->target) ||
             names_metadata(pattern, attempt->target))) {
            return true;
        }
    }
    return entry->hosts.count == 0;
}

static bool port_matches(const struct allow_entry *entry, uint16_t port) {
    for (size_t i = 0; i < entry->port_count; i++) {
        if (entry->ports[i] == port) {
            return true;
        }
    }
    return entry->port_count == 0;
}

static bool workload_is_named(const struct allow_entry *entry, const struct attempt *attempt) {
    struct workload workload;
    bool names_none = workload_selector_is_empty(&entry->workload);
    if (names_none && !entry->containers.count) {
        return true;
    }
    if (!workload_describe(attempt->workloads, attempt->container, &workload)) {
        return names_none && !attempt->container && text_matches(&entry->containers, NO_BYTES);
    }
    return text_matches(&entry->containers, slice_of(workload.names.container_id)) &&
           workload_matches(&entry->workload, &workload, false);
}

static bool entry_matches(const struct allow_entry *entry, const struct attempt *attempt) {
    const struct target *target = attempt->target;
    return port_matches(entry, target->endpoint.port) &&
           (!entry->to.count ||
            (target->has_address && networks_hold(&entry->to, &target->endpoint.address))) &&
           (!entry->from.count || networks_hold(&entry->from, attempt->agent)) &&
           host_matches(entry, attempt) && text_matches(&entry->recipients, attempt->recipient) &&
           text_matches(&entry->user_agents, attempt->user_agent) &&
           text_matches(&entry->processes,
                        slice_of(attempt->process ? attempt->process->executable : NULL)) &&
           path_matches(&entry->paths, attempt) && workload_is_named(entry, attempt);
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

static bool may_sanction(const struct allow_entry *entry) {
    return !entry->never_sanctions && (!entry->rules.count || names_rule(entry, "content-shared"));
}

bool policy_vouches_for_recipient(const struct policy *policy, const struct attempt *attempt) {
    for (size_t i = 0; i < policy->allow_count; i++) {
        const struct allow_entry *entry = &policy->allow[i];
        if (entry->recipients.count && may_sanction(entry) && entry_matches(entry, attempt)) {
            return true;
        }
    }
    return false;
}

bool policy_sanctions_name(const struct policy *policy, const struct attempt *attempt) {
    for (size_t i = 0; i < policy->allow_count; i++) {
        struct allow_entry entry = policy->allow[i];
        entry.to.count *= !entry.hosts.count;
        entry.port_count = 0;
        if ((entry.hosts.count || entry.to.count) && may_sanction(&entry) &&
            entry_matches(&entry, attempt)) {
            return true;
        }
    }
    return false;
}

bool policy_sanctions(const struct policy *policy, const struct attempt *attempt) {
    for (size_t i = 0; i < policy->allow_count; i++) {
        const struct allow_entry *entry = &policy->allow[i];
        if ((entry->to.count || entry->hosts.count) && may_sanction(entry) &&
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
