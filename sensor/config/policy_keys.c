/* The keys that make up the policy, which SIGHUP reloads. */
#include "keys.h"

static struct ruleset *ruleset_at(void *value) {
    return *(struct ruleset **)value;
}

static struct policy *policy_at(void *value) {
    return ruleset_at(value)->policy;
}

#define WORKLOAD_KEY(type, name, member) \
    { name, read_strings, offsetof(type, workload.member) }
#define WORKLOAD_KEYS(type)                                                       \
    WORKLOAD_KEY(type, "namespace", namespaces), WORKLOAD_KEY(type, "pod", pods), \
        WORKLOAD_KEY(type, "label", labels), WORKLOAD_KEY(type, "image", images), \
        WORKLOAD_KEY(type, "container_name", container_names)

static bool check_labels(const struct reading_place *at, const struct node *entry) {
    const struct node *labels = node_get(entry, "label");
    for (size_t i = 0; labels && i < node_length(labels); i++) {
        const struct node *label = node_item(labels, i);
        if (!strchr(label->text, '=')) {
            return BAD_VALUE(at, label, "give a label as key=value, or as \"%s=*\"", label->text);
        }
    }
    return true;
}

static bool read_selector(const struct reading_place *at, const struct node *node,
                          struct policy *policy) {
    static const struct key keys[] = {
        {"process", read_string, offsetof(struct selector, executable)},
        {"command_line", read_string, offsetof(struct selector, command_line)},
        {"user", read_string, offsetof(struct selector, user)},
        {"container", read_string, offsetof(struct selector, container)},
        WORKLOAD_KEYS(struct selector),
        {0},
    };
    if (!node->count) {
        return BAD_VALUE(at, node,
                         "an empty selector would match every process; give it a key such as "
                         "`process` or `namespace`");
    }
    return read_keys(at, node, keys, ARRAY_ADD(policy->selectors, policy->selector_count)) &&
           check_labels(at, node);
}

bool read_agents(const struct reading_place *at, const struct node *node, const struct key *key,
                 void *value) {
    struct policy *policy = policy_at(value);
    for (size_t i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        if (slice_is(slice_of(item->text), "auto")) {
            policy->discovers_agents = true;
        } else if (item->kind == NODE_MAP ? !read_selector(at, item, policy)
                                          : !require_scalar(at, item) ||
                                                !read_networks(at, item, key, &policy->agents)) {
            return false;
        }
    }
    return true;
}

static bool is_in_earlier_entry(const struct policy *policy, const struct network *network) {
    for (size_t i = 0; i + 1 < policy->same_agent_count; i++) {
        for (size_t n = 0; n < policy->same_agent[i].count; n++) {
            if (network_overlaps(&policy->same_agent[i].items[n], network)) {
                return true;
            }
        }
    }
    return false;
}

bool read_same_agent(const struct reading_place *at, const struct node *node, const struct key *key,
                     void *value) {
    enum { MOST_ADDRESSES = 1024 }; /* each packet is compared with them all */
    struct policy *policy = policy_at(value);
    size_t total = 0;
    for (size_t i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        if (item->kind != NODE_LIST || !item->count) {
            return BAD_VALUE(
                at, item,
                "give a list of addresses for each agent, as in [[10.0.0.5, \"fd00::5\"]]");
        }
        if ((total += item->count) > MOST_ADDRESSES) {
            return BAD_VALUE(at, item, "more than %d addresses; use CIDR ranges", MOST_ADDRESSES);
        }
        struct networks *entry = ARRAY_ADD(policy->same_agent, policy->same_agent_count);
        if (!read_networks(at, item, key, entry)) {
            return false;
        }
        for (size_t n = 0; n < entry->count; n++) {
            if (is_in_earlier_entry(policy, &entry->items[n])) {
                return BAD_VALUE(at, item->items[n],
                                 "\"%s\" overlaps an earlier agent; join the two lists",
                                 item->items[n]->text);
            }
        }
    }
    return true;
}

bool read_internal(const struct reading_place *at, const struct node *node, const struct key *key,
                   void *value) {
    return read_networks(at, node, key, &policy_at(value)->internal);
}

bool read_metadata_endpoints(const struct reading_place *at, const struct node *node,
                             const struct key *key, void *value) {
    return read_endpoints(at, node, key, &policy_at(value)->metadata_endpoints);
}

bool read_proxies(const struct reading_place *at, const struct node *node, const struct key *key,
                  void *value) {
    return read_endpoints(at, node, key, &policy_at(value)->proxies);
}

bool read_model_apis(const struct reading_place *at, const struct node *node, const struct key *key,
                     void *value) {
    return read_strings(at, node, key, &policy_at(value)->model_apis);
}

bool read_own_domains(const struct reading_place *at, const struct node *node,
                      const struct key *key, void *value) {
    for (size_t i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        struct slice name = slice_of(item->text);
        if (slice_find_any(name, "@/: ") < name.len) {
            return BAD_VALUE(at, item, "give a domain alone, such as corp.example");
        }
    }
    return read_strings(at, node, key, &policy_at(value)->own_domains);
}

static bool read_digest(const struct reading_place *at, const struct node *node,
                        const struct key *key, void *value) {
    struct slice digits = slice_of(node->text);
    bool is_valid = digits.len == 2 * (size_t)KEY_DIGEST_SIZE;
    (void)key;
    for (size_t i = 0; is_valid && i < KEY_DIGEST_SIZE; i++) {
        uint64_t byte = 0;
        is_valid = slice_to_number(slice_take(&digits, 2), 16, &byte);
        ((uint8_t *)value)[i] = (uint8_t)byte;
    }
    /* The value is not repeated, since it may be the key itself. */
    return is_valid ||
           BAD_VALUE(at, node,
                     "give the key's SHA-256 as 64 hex digits: printf %%s \"$KEY\" | sha256sum");
}

bool read_model_accounts(const struct reading_place *at, const struct node *node,
                         const struct key *key, void *value) {
    static const struct key keys[] = {
        {"host", read_string, offsetof(struct model_account, host)},
        {"sha256", read_digest, offsetof(struct model_account, sha256)},
        {0},
    };
    struct policy *policy = policy_at(value);
    (void)key;
    for (size_t i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        struct model_account *account =
            ARRAY_ADD(policy->model_accounts, policy->model_account_count);
        if (!read_keys(at, item, keys, account)) {
            return false;
        }
        if (!account->host || !node_get(item, "sha256")) {
            return BAD_VALUE(at, item, "an account needs both `host` and `sha256`");
        }
    }
    return true;
}

static bool read_ports(const struct reading_place *at, const struct node *node,
                       const struct key *key, void *value) {
    struct allow_entry *entry = value;
    (void)key;
    for (size_t i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        if (!port_parse(slice_of(item->text), ARRAY_ADD(entry->ports, entry->port_count))) {
            return BAD_VALUE(at, item, "\"%s\" is not a port from 1 to 65535", item->text);
        }
    }
    return true;
}

static bool read_opposite(const struct reading_place *at, const struct node *node,
                          const struct key *key, void *value) {
    bool is_valid = read_flag(at, node, key, value);
    *(bool *)value = !*(bool *)value;
    return is_valid;
}

/* A key without a value would match everything, and so silence more than was meant. */
static bool check_entry(const struct reading_place *at, const struct node *node) {
    size_t conditions = 0;
    for (size_t i = 0; node->kind == NODE_MAP && i < node->count; i += 2) {
        const char *name = node->items[i]->text;
        if (node_length(node->items[i + 1]) == 0) {
            return BAD_VALUE(at, node->items[i], "\"%s\" has no value; give it one or leave it out",
                             name);
        }
        conditions += strcmp(name, "rules") != 0 && strcmp(name, "remember") != 0 &&
                      strcmp(name, "sanction") != 0;
    }
    return conditions ||
           BAD_VALUE(at, node,
                     "this entry would allow everything; give it a key such as `to` or `host`");
}

bool read_allow(const struct reading_place *at, const struct node *node, const struct key *key,
                void *value) {
    static const struct key keys[] = {
        {"to", read_networks, offsetof(struct allow_entry, to)},
        {"from", read_networks, offsetof(struct allow_entry, from)},
        {"port", read_ports, 0},
        {"host", read_strings, offsetof(struct allow_entry, hosts)},
        {"path", read_strings, offsetof(struct allow_entry, paths)},
        {"user_agent", read_strings, offsetof(struct allow_entry, user_agents)},
        {"process", read_strings, offsetof(struct allow_entry, processes)},
        {"container", read_strings, offsetof(struct allow_entry, containers)},
        {"recipient", read_strings, offsetof(struct allow_entry, recipients)},
        {"rules", read_strings, offsetof(struct allow_entry, rules)},
        {"remember", read_opposite, offsetof(struct allow_entry, forgets)},
        {"sanction", read_opposite, offsetof(struct allow_entry, never_sanctions)},
        WORKLOAD_KEYS(struct allow_entry),
        {0},
    };
    struct policy *policy = policy_at(value);
    (void)key;
    for (size_t i = 0; i < node_length(node); i++) {
        if (!read_keys(at, node_item(node, i), keys,
                       ARRAY_ADD(policy->allow, policy->allow_count)) ||
            !check_entry(at, node_item(node, i)) || !check_labels(at, node_item(node, i))) {
            return false;
        }
    }
    return true;
}

static bool unknown_rule(const struct reading_place *at, const struct ruleset *ruleset,
                         const struct node *name) {
    const char *nearest = NULL;
    for (size_t i = 0; i < RULE_COUNT; i++) {
        keep_nearest(name->text, ruleset->settings[i].info.id, &nearest);
    }
    return BAD_VALUE(at, name, "unknown rule \"%s\"; did you mean \"%s\"?", name->text, nearest);
}

static bool rule_exists(const struct ruleset *ruleset, const char *id) {
    const struct sigma_entry *entry;
    for (size_t i = 0; ruleset->sigma && (entry = sigma_set_entry(ruleset->sigma, i)); i++) {
        if (strcmp(entry->info.id, id) == 0) {
            return true;
        }
    }
    return rule_number(id) < RULE_COUNT;
}

bool check_allowed_rules(const struct reading_place *at, const struct node *allow,
                         const struct ruleset *ruleset) {
    for (size_t i = 0; allow && i < node_length(allow); i++) {
        const struct node *names = node_get(node_item(allow, i), "rules");
        for (size_t n = 0; names && n < node_length(names); n++) {
            if (!rule_exists(ruleset, node_item(names, n)->text)) {
                return unknown_rule(at, ruleset, node_item(names, n));
            }
        }
    }
    return true;
}

bool read_level(const struct reading_place *at, const struct node *node, enum level *level) {
    int choice = read_choice(at, node,
                             NAMES(level_name(LEVEL_LOW), level_name(LEVEL_MEDIUM),
                                   level_name(LEVEL_HIGH), level_name(LEVEL_CRITICAL)));
    *level = (enum level)choice;
    return choice >= 0;
}

static bool read_rule_level(const struct reading_place *at, const struct node *node,
                            const struct key *key, void *value) {
    (void)key;
    return read_level(at, node, value);
}

static bool read_rule(const struct reading_place *at, const struct node *node,
                      struct rule_setting *setting) {
    enum { COMMON_KEYS = 2 };
    struct key keys[COMMON_KEYS + MOST_RULE_OPTIONS + 1] = {
        {"enabled", read_opposite, offsetof(struct rule_setting, disabled)},
        {"level", read_rule_level, offsetof(struct rule_setting, info.level)}};
    for (size_t i = 0; i < MOST_RULE_OPTIONS; i++) {
        const struct rule_option *option = &setting->rule->options[i];
        keys[COMMON_KEYS + i] =
            (struct key){option->name, read_number,
                         offsetof(struct rule_setting, options) + i * sizeof *setting->options,
                         option->least, option->most};
    }
    return read_keys(at, node, keys, setting);
}

bool read_rules(const struct reading_place *at, const struct node *node, const struct key *key,
                void *value) {
    (void)key;
    if (node->kind != NODE_MAP && !node->is_null) {
        return BAD_VALUE(at, node,
                         "expected rules with their settings, such as `hex-exfil: {level: high}`");
    }
    for (size_t i = 0; i < node->count; i += 2) {
        size_t number = rule_number(node->items[i]->text);
        if (number == RULE_COUNT) {
            return unknown_rule(at, ruleset_at(value), node->items[i]);
        }
        if (!read_rule(&(struct reading_place){at->file, node->items[i]->text, at->problem},
                       node->items[i + 1], &ruleset_at(value)->settings[number])) {
            return false;
        }
    }
    return true;
}
