/* Sigma rules (specification 2.1) on requests, DNS, connections and tool calls, and their
 * correlations. */
#pragma once

#include "base/pattern.h"
#include "base/timer.h"
#include "base/yaml.h"
#include "egret/finding.h"

/* The kinds of event. A rule on DNS that looks at answers is judged on the reply; any other on the
 * query. */
enum sigma_category {
    SIGMA_PROXY,
    SIGMA_WEBSERVER,
    SIGMA_DNS,
    SIGMA_DNS_ANSWER,
    SIGMA_CONNECTION,
    SIGMA_FIREWALL,
    SIGMA_TOOL_CALL,
    SIGMA_CATEGORY_COUNT
};

/* Several texts in one, each behind its length. An item is what is added between these two. */
size_t sigma_list_open(struct buffer *list);
void sigma_list_close(struct buffer *list, size_t opened);
void sigma_list_add(struct buffer *list, struct slice item);
struct slice sigma_list_take(struct slice *list);

struct sigma_request {
    struct slice target, version;
    struct slice headers; /* a list of names and values in turn */
    struct slice reply_type;
    int64_t body_len, reply_len; /* as declared; negative if unknown */
};

struct sigma_call {
    struct slice tool;
    struct slice names, values, recipients; /* lists; the first two are of its arguments */
};

/* A request whose reply is slow is judged in two parts. */
enum sigma_part { SIGMA_ALL_RULES, SIGMA_RULES_ON_REQUEST, SIGMA_RULES_ON_REPLY };

/* What a rule's fields are made from. Unknown text is empty. */
struct sigma_event {
    uint64_t agent; /* a seeded hash */
    int64_t time;
    struct endpoint source, destination;
    bool has_destination_address;
    bool is_served; /* the agent is the destination */
    uint8_t transport;
    enum outcome outcome;
    const struct process *process;
    struct slice host, method, path, query;
    int status;
    bool is_decrypted;
    const struct sigma_request *request; /* NULL unless it is HTTP */
    enum sigma_part part;
    const struct dns_message *dns; /* NULL unless it is DNS */
    const struct dns_question *question;
    uint16_t query_flags;
    const struct sigma_call *call; /* NULL unless it is a tool call */
};

/* A rule that was read, whether or not it can be evaluated. */
struct sigma_entry {
    struct rule_info info;
    char *place;    /* file:line */
    char *skipped;  /* why, or NULL if it is in use */
    char *never;    /* why well-formed traffic cannot fire it, though it is in use; or NULL */
    bool is_silent; /* its matches only go to correlations */
};

struct sigma_set;

struct sigma_set *sigma_set_new(bool has_processes);
/* Adds the rules of one YAML text. Nothing fails: what cannot be used becomes a skipped entry. */
void sigma_set_add(struct sigma_set *set, const char *file_name, struct slice text);
/* After the last addition. The set is immutable from then on. */
void sigma_set_seal(struct sigma_set *set);
void sigma_set_free(struct sigma_set *set);

/* NULL past the last. */
const struct sigma_entry *sigma_set_entry(const struct sigma_set *set, size_t index);
bool sigma_has_rules(const struct sigma_set *set, enum sigma_category category);

struct sigma_match {
    const struct rule_info *rule;
    /* Only for a correlation: */
    const char *timespan;
    const char *unit; /* of the count, in the singular */
    size_t count;
    uint64_t group;
    bool is_measure; /* so its unit has no plural */
};

/* A window that could only be judged at its end, as one with "fewer than" is. */
struct sigma_closed_window {
    uint64_t correlation, group;
    size_t count;
    const void *witness; /* what `remember` wrote when it opened */
};

typedef void sigma_close_handler(const struct sigma_closed_window *window);
/* False if the count is not what the correlation asks for, or the set no longer has that. */
bool sigma_window_matches(const struct sigma_set *set, const struct sigma_closed_window *window,
                          struct sigma_match *match);

/* One for each thread. It holds the correlations' windows, up to `most_bytes`; they outlast a set.
 */
struct sigma_scratch;
struct sigma_scratch *sigma_scratch_new(struct clock *clock, struct counters *counters,
                                        size_t most_bytes, sigma_close_handler *closed);
void sigma_scratch_free(struct sigma_scratch *scratch);

struct sigma_listener {
    void *context;
    void (*matched)(void *context, const struct sigma_match *match);
    /* An event that is allowed for a correlation, or for the rule that it matched, is not counted.
     */
    bool (*is_allowed)(void *context, const struct rule_info *rule);
    void (*remember)(void *context, struct buffer *witness);
};

/* Returns how many earlier events the correlations have looked at. */
size_t sigma_evaluate(const struct sigma_set *set, struct sigma_scratch *scratch,
                      struct pattern_matcher *matcher, enum sigma_category category,
                      const struct sigma_event *event, const struct sigma_listener *listener);
