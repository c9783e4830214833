/* Sigma rules (specification 2.1) of the categories proxy, dns and network_connection. */
#pragma once

#include "base/pattern.h"
#include "base/yaml.h"
#include "egret/finding.h"

/* A dns rule that looks at answers is judged on the reply; any other on the query. */
enum sigma_category {
    SIGMA_PROXY,
    SIGMA_DNS,
    SIGMA_DNS_ANSWER,
    SIGMA_CONNECTION,
    SIGMA_CATEGORY_COUNT
};

/* What a rule's fields are made from. Unknown text is empty. */
struct sigma_event {
    struct endpoint source, destination;
    bool has_destination_address;
    uint8_t transport;
    const struct process *process;
    struct slice host, authority, method, target, path, query, version, user_agent, referrer,
        cookie;
    int status;
    bool is_decrypted;
    struct slice dns_name;
    uint16_t dns_type;
    const struct dns_message *dns;
};

/* A rule that was read, whether or not it can be evaluated. */
struct sigma_entry {
    struct rule_info info;
    char *place;   /* file:line */
    char *skipped; /* why, or NULL if it is in use */
};

struct sigma_set;
struct sigma_scratch; /* one for each thread */

struct sigma_set *sigma_set_new(bool has_processes);
/* Adds the rules of one YAML text. Nothing fails: what cannot be used becomes a skipped entry. */
void sigma_set_add(struct sigma_set *set, const char *file_name, struct slice text);
/* After the last addition. The set is immutable from then on. */
void sigma_set_seal(struct sigma_set *set);
void sigma_set_free(struct sigma_set *set);

/* NULL past the last. */
const struct sigma_entry *sigma_set_entry(const struct sigma_set *set, size_t index);
bool sigma_has_rules(const struct sigma_set *set, enum sigma_category category);

struct sigma_scratch *sigma_scratch_new(void);
void sigma_scratch_free(struct sigma_scratch *scratch);

typedef void sigma_match_handler(void *context, const struct rule_info *rule);
void sigma_evaluate(const struct sigma_set *set, struct sigma_scratch *scratch,
                    struct pattern_matcher *matcher, enum sigma_category category,
                    const struct sigma_event *event, sigma_match_handler *matched, void *context);
