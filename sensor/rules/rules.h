/* The built-in rules. A rule is a file here, and a row in rules.c. */
#pragma once

#include "report/rule_event.h"

enum event_kind {
    EVENT_ACCESS,      /* a connection or a request to an internal or metadata target */
    EVENT_CREDENTIALS, /* a metadata endpoint's reply held credentials */
    EVENT_OUTBOUND,    /* an outbound message holds new evidence */
    EVENT_TLS_SENT,    /* application data went to an external target */
    EVENT_MODEL_CALL,  /* a host that was no agent called a model */
};

struct rule {
    struct rule_info info;
    enum event_kind wants;
    void (*evaluate)(struct rule_event *event);
};

extern const struct rule *const rules[RULE_COUNT];
extern const struct rule rule_internal_scan, rule_internal_access, rule_imds_access,
    rule_imds_credentials, rule_exfil_chain, rule_content_shared, rule_secret_exfil, rule_hex_exfil,
    rule_exfil_suspected, rule_agent_discovered;

/* Shows the event to each enabled rule that wants the event, in the table's order. */
void rules_evaluate(enum event_kind kind, struct rule_event *event);
/* RULE_COUNT if there is none of this id. */
enum rule_number rule_find(struct slice id);
enum level rule_level(const struct policy *policy, enum rule_number number);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ADVISORY NAMES("https://nvd.nist.gov/vuln/detail/CVE-2026-2654")
