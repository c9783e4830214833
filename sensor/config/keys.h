/* Reading YAML maps by tables of keys, with errors that give file, line and remedy. Flags go
 * through the same readers, so a value means the same in both places. */
#pragma once

#include "base/yaml.h"
#include "settings.h"

struct reading_place {
    const char *file; /* NULL for a flag */
    const char *key;
    struct problem *problem;
};

struct key;
typedef bool value_reader(const struct reading_place *at, const struct node *node,
                          const struct key *key, void *value);

/* A table of them ends with an empty row. */
struct key {
    const char *name;
    value_reader *read;
    size_t offset;
    size_t least, most;      /* of a number */
    const struct key *inner; /* of a section */
};

void value_error(const struct reading_place *at, const struct node *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define BAD_VALUE(...) (value_error(__VA_ARGS__), false)

/* Keeps in `*nearest` whichever of it and `name` is spelled more like `word`. */
void keep_nearest(const char *word, const char *name, const char **nearest);

bool read_keys(const struct reading_place *at, const struct node *map, const struct key *keys,
               void *base);
/* Returns the word's place among `choices`, which end with NULL; or -1. */
int read_choice(const struct reading_place *at, const struct node *node,
                const char *const *choices);
bool require_scalar(const struct reading_place *at, const struct node *node);

value_reader read_section, read_string, read_strings, read_number, read_flag, read_networks,
    read_endpoints;

/* policy_keys.c; `value` points to the pointer to the ruleset. */
value_reader read_agents, read_same_agent, read_internal, read_metadata_endpoints, read_proxies,
    read_model_apis, read_own_domains, read_model_accounts, read_allow, read_rules;
/* secret_keys.c; `value` is the same. */
value_reader read_secret_formats;
/* Once Sigma rules are loaded: whether every rule that an allow entry names exists. */
bool check_allowed_rules(const struct reading_place *at, const struct node *allow,
                         const struct ruleset *ruleset);
bool read_level(const struct reading_place *at, const struct node *node, enum level *level);

/* delivery_keys.c */
extern const struct key redis_keys[], syslog_keys[], webhook_keys[];
typedef void path_visitor(const char *context, char **path);
void set_delivery_defaults(struct settings *settings);
void visit_delivery_paths(struct settings *settings, path_visitor *visit, const char *context);
bool read_delivery_environment(struct settings *settings, struct problem *problem);
bool check_deliveries(const struct settings *settings, struct problem *problem);
void free_delivery_settings(struct settings *settings);

/* evidence_keys.c */
extern const struct key evidence_keys[];
/* If the one file to read is evidence, and nothing else is configured, takes the settings in it. */
bool evidence_apply_settings(struct settings *settings, struct problem *problem);

/* settings.c */
extern const struct key settings_keys[];
/* options.c: applies the flags. With `finds_config` it only looks for the file and the action. */
bool options_apply(struct settings *settings, int argc, char **argv, bool finds_config,
                   struct problem *problem);
