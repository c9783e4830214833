/* Matching the `allow` entries. */
#pragma once

#include "policy.h"

/* What allow entries are matched against. Unknown text is empty, and matches only "". */
struct attempt {
    const struct address *agent;
    const struct target *target;
    struct slice host, path, user_agent;
    const struct process *process;           /* may be NULL */
    const struct workload_source *workloads; /* likewise */
    uint32_t container;
    struct slice recipient; /* of a tool call */
};

/* What an entry's `host` is matched against. */
static inline struct slice attempt_host(const struct attempt *attempt) {
    const char *asked = attempt->target->name;
    return name_without_root(asked ? slice_of(asked) : attempt->host);
}

/* `path` is as it was sent. */
bool allow_path_matches(const char *pattern, const struct target *target, struct slice path);

bool policy_allows(const struct policy *policy, const struct rule_info *rule,
                   const struct attempt *attempt);
/* Whether an entry vouches for the receiver itself, and not just for one rule or one sender. */
bool policy_sanctions(const struct policy *policy, const struct attempt *attempt);
bool policy_forgets(const struct policy *policy, const struct attempt *attempt);

/* Whether an entry has the attempt's recipient, and is not just for one rule. */
bool policy_vouches_for_recipient(const struct policy *policy, const struct attempt *attempt);
/* Whether an entry sanctions this host's name, at whatever address and port. */
bool policy_sanctions_name(const struct policy *policy, const struct attempt *attempt);
