#include "policy.h"

#include "base/buffer.h"
#include "cloud.h"

struct policy *policy_new(void) {
    struct policy *policy = allocate(sizeof *policy);
    policy->secrets = secret_index_new();
    return policy;
}

static void allow_entry_free(struct allow_entry *entry) {
    free(entry->from.items);
    free(entry->to.items);
    free(entry->ports);
    strings_free(&entry->hosts);
    strings_free(&entry->paths);
    strings_free(&entry->user_agents);
    strings_free(&entry->processes);
    strings_free(&entry->containers);
    strings_free(&entry->recipients);
    strings_free(&entry->rules);
    workload_selector_free(&entry->workload);
}

void policy_clear_agents(struct policy *policy) {
    for (size_t i = 0; i < policy->selector_count; i++) {
        selector_free(&policy->selectors[i]);
    }
    free(policy->selectors);
    free(policy->agents.items);
    policy->selectors = NULL;
    policy->selector_count = 0;
    policy->agents = (struct networks){0};
    policy->discovers_agents = false;
}

void policy_free(struct policy *policy) {
    for (size_t i = 0; i < policy->allow_count; i++) {
        allow_entry_free(&policy->allow[i]);
    }
    for (size_t i = 0; i < policy->same_agent_count; i++) {
        free(policy->same_agent[i].items);
    }
    free(policy->same_agent);
    policy_clear_agents(policy);
    free(policy->allow);
    free(policy->internal.items);
    free(policy->metadata_endpoints.items);
    free(policy->proxies.items);
    strings_free(&policy->comment.receivers);
    strings_free(&policy->model_apis);
    strings_free(&policy->own_domains);
    for (size_t i = 0; i < policy->model_account_count; i++) {
        free(policy->model_accounts[i].host);
    }
    free(policy->model_accounts);
    secret_index_free(policy->secrets);
    free(policy);
}

/* It goes through all: which end of a packet is in a network is hard for a processor to guess. */
static bool networks_contain(const struct network *networks, size_t count,
                             const struct address *address) {
    bool is_found = false;
    for (size_t i = 0; i < count; i++) {
        is_found |= network_contains(&networks[i], address);
    }
    return is_found;
}

static bool endpoints_contain(const struct endpoints *endpoints, const struct endpoint *endpoint) {
    for (size_t i = 0; i < endpoints->count; i++) {
        if (endpoint_equal(&endpoints->items[i], endpoint)) {
            return true;
        }
    }
    return false;
}

static __attribute__((noinline)) bool networks_contain_unwrapped(const struct networks *networks,
                                                                 const struct address *address) {
    struct address inner = address_unwrap(address);
    return networks_contain(networks->items, networks->count, &inner);
}

static ALWAYS_INLINE bool networks_contain_either_form(const struct networks *networks,
                                                       const struct address *address) {
    return (!address_is_v4(address) && networks_contain_unwrapped(networks, address)) ||
           networks_contain(networks->items, networks->count, address);
}

bool networks_hold(const struct networks *networks, const struct address *address) {
    return networks_contain_either_form(networks, address);
}

bool policy_lists_agent(const struct policy *policy, const struct address *address) {
    return networks_contain_either_form(&policy->agents, address);
}

bool policy_selects(const struct policy *policy, const struct candidate *candidate) {
    for (size_t i = 0; i < policy->selector_count; i++) {
        if (selector_matches(&policy->selectors[i], candidate)) {
            return true;
        }
    }
    return false;
}

const struct network internal_ranges[] = {
    {IPV4(10, 0, 0, 0), 96 + 8},
    {IPV4(172, 16, 0, 0), 96 + 12},
    {IPV4(192, 168, 0, 0), 96 + 16},
    {IPV4(127, 0, 0, 0), 96 + 8},
    {IPV4(169, 254, 0, 0), 96 + 16},
    {IPV4(100, 64, 0, 0), 96 + 10},
    {IPV4(0, 0, 0, 0), 96 + 8},
    {{{0}}, 127}, /* :: and ::1 */
    {{{0xfc}}, 7},
    {{{0xfe, 0x80}}, 10},
};
const size_t internal_range_count = COUNT_OF(internal_ranges);

bool policy_is_internal(const struct policy *policy, const struct address *address) {
    struct address inner = address_unwrap(address);
    return networks_contain(internal_ranges, internal_range_count, &inner) ||
           networks_contain_either_form(&policy->internal, address);
}

bool policy_is_proxy(const struct policy *policy, const struct endpoint *endpoint) {
    return endpoints_contain(&policy->proxies, endpoint);
}

struct target policy_target(const struct policy *policy, const struct endpoint *endpoint) {
    struct target target = {.endpoint = {address_unwrap(&endpoint->address), endpoint->port},
                            .has_address = true};
    if (cloud_is_metadata(&target.endpoint) ||
        endpoints_contain(&policy->metadata_endpoints, &target.endpoint)) {
        target.zone = ZONE_METADATA;
    } else if (policy_is_internal(policy, &endpoint->address)) {
        target.zone = ZONE_INTERNAL;
    }
    if (policy->comment.is_heeded && target.zone != ZONE_EXTERNAL &&
        !cloud_is_metadata(&target.endpoint)) {
        target.may_be_outside =
            !networks_contain(internal_ranges, internal_range_count, &target.endpoint.address);
        target.is_claimed = target.may_be_outside || target.zone == ZONE_METADATA;
    }
    return target;
}

bool policy_comment_names(const struct policy *policy, const struct target *target,
                          struct slice host) {
    for (size_t i = 0; i < policy->comment.receivers.count; i++) {
        char address[ADDRESS_TEXT_SIZE];
        const char *receiver = policy->comment.receivers.items[i];
        if (target->has_address
                ? strcmp(receiver, address_format(&target->endpoint.address, address)) == 0
                : slice_is(host, receiver)) {
            return true;
        }
    }
    return false;
}
