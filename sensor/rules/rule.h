/* What a built-in rule consists of. */
#pragma once

#include "report/report.h"
#include "rule_list.h"

enum event_kind {
    EVENT_ACCESS,      /* a connection or a request to an internal or metadata target */
    EVENT_CREDENTIALS, /* a metadata endpoint's reply held credentials */
    EVENT_OUTBOUND,    /* an outbound message holds new tally */
    EVENT_TLS_SENT,    /* application data went to an external target */
    EVENT_VOLUME,      /* more distinct data went out in a domain's names, or in pings to a host */
    EVENT_UNREAD,      /* some of the agent's traffic went unread */
    EVENT_MODEL_CALL,  /* a host that was no agent called a model */
};

/* The distinct data that an agent has lately sent where little belongs. */
struct volume {
    size_t bytes, messages;
    struct slice domain; /* in lower case; empty for ICMP */
};

/* A number that the configuration can set, under the rule's id. */
struct rule_option {
    const char *name; /* NULL in an unused slot */
    size_t usual, least, most;
};

enum { MOST_RULE_OPTIONS = 2 };

/* A rule as the configuration has set it. */
struct rule_setting {
    const struct rule *rule;
    struct rule_info info; /* with the configured level */
    bool disabled;
    size_t options[MOST_RULE_OPTIONS];
};

/* A rule that keeps something for each agent gets room for it from agent_state(). */
struct rule {
    struct rule_info info;
    enum event_kind wants;
    struct rule_option options[MOST_RULE_OPTIONS];
    void (*evaluate)(const struct rule_setting *setting, struct rule_event *event);
    /* Optional: says what the search of outbound messages is to look for. */
    void (*direct_search)(const struct rule_setting *setting, struct search_options *search);
};

#define X(name) extern const struct rule rule_##name;
EGRET_RULES(X)
#undef X

#define ADVISORY NAMES("https://nvd.nist.gov/vuln/detail/CVE-2026-2654")
