/* Who is an agent, what is inside, and what is allowed. A policy does not change once it is in use:
 * a reload makes a new one. */
#pragma once

#include "egret/finding.h"
#include "scan/secret_index.h"
#include "selector.h"
#include "target.h"

struct networks {
    struct network *items;
    size_t count;
};

struct endpoints {
    struct endpoint *items;
    size_t count;
};

/* It matches when every key that it has does; a key with several values, when one of them does. */
struct allow_entry {
    struct networks from, to;
    uint16_t *ports;
    size_t port_count;
    struct strings hosts, paths, user_agents, processes, containers, recipients, rules;
    struct workload_selector workload;
    bool forgets;         /* remember: false */
    bool never_sanctions; /* sanction: false */
};

enum { KEY_DIGEST_SIZE = 32 };

/* A key of the agents' own at a model API. */
struct model_account {
    char *host;
    uint8_t sha256[KEY_DIGEST_SIZE];
};

/* What an evidence file says of itself, beyond the settings that it gives. */
struct comment {
    bool is_heeded; /* so the settings are the file's, and nobody vouches for them */
    bool has_tunnels;
    int64_t usual_memory;     /* how long a read would last without them */
    struct strings receivers; /* addresses and names that it calls sanctioned */
};

struct policy {
    struct comment comment;
    struct networks agents, internal;
    struct networks *same_agent; /* none is empty, and no two overlap */
    size_t same_agent_count;
    bool discovers_agents;
    struct selector *selectors;
    size_t selector_count;
    struct endpoints metadata_endpoints, proxies;
    struct strings model_apis, own_domains;
    struct model_account *model_accounts;
    size_t model_account_count;
    struct allow_entry *allow;
    size_t allow_count;
    struct secret_index *secrets;
};

struct policy *policy_new(void);
void policy_free(struct policy *policy);
void policy_clear_agents(struct policy *policy);

static inline bool policy_trusts_no_client(const struct policy *policy) {
    return policy->comment.is_heeded ||
           (!policy->agents.count && !policy->discovers_agents && !policy->selector_count);
}

/* Whether the address alone can rule out that a host is an agent. */
static inline bool policy_knows_all_agents(const struct policy *policy) {
    return policy->agents.count && !policy->comment.is_heeded && !policy->discovers_agents &&
           !policy->selector_count;
}

/* What is inside without any configuration. */
extern const struct network internal_ranges[];
extern const size_t internal_range_count;

/* Also if they hold the IPv4 address that this one wraps. */
bool networks_hold(const struct networks *networks, const struct address *address);
bool policy_lists_agent(const struct policy *policy, const struct address *address);
bool policy_selects(const struct policy *policy, const struct candidate *candidate);
bool policy_is_internal(const struct policy *policy, const struct address *address);
/* Whether an evidence file calls this receiver sanctioned. */
bool policy_comment_names(const struct policy *policy, const struct target *target,
                          struct slice host);
bool policy_is_proxy(const struct policy *policy, const struct endpoint *endpoint);
struct target policy_target(const struct policy *policy, const struct endpoint *endpoint);
