/* The log sources and fields that egret has: their names, and their values in an event. */
#pragma once

#include "sigma.h"

enum log_source {
    SOURCE_PROXY,
    SOURCE_WEBSERVER,
    SOURCE_ZEEK_HTTP,
    SOURCE_DNS,
    SOURCE_DNS_QUERY,
    SOURCE_ZEEK_DNS,
    SOURCE_CONNECTION,
    SOURCE_FIREWALL,
    SOURCE_TOOL_CALL,
    SOURCE_COUNT
};

/* In five runs, by what they are made from: a request, DNS, a process, a call, the two ends. */
enum sigma_field {
    FIELD_NONE,
    FIELD_URL,
    FIELD_TARGET, /* path and query */
    FIELD_PATH,
    FIELD_QUERY,
    FIELD_EXTENSION,
    FIELD_METHOD,
    FIELD_AUTHORITY, /* the Host header */
    FIELD_HOST_HEADER,
    FIELD_USER_AGENT,
    FIELD_REFERRER,
    FIELD_COOKIE,
    FIELD_VERSION,
    FIELD_VERSION_NUMBER,
    FIELD_HEADER_NAMES,
    FIELD_BODY_LEN,
    FIELD_STATUS,
    FIELD_REPLY_LEN,
    FIELD_REPLY_TYPE,
    FIELD_LOG_LINE,
    FIELD_DNS_NAME,
    FIELD_DNS_SITE,
    FIELD_DNS_TYPE,
    FIELD_DNS_TYPE_NUMBER,
    FIELD_DNS_ID,
    FIELD_DNS_Z,
    FIELD_DNS_CODE,
    FIELD_DNS_CODE_NUMBER,
    FIELD_DNS_STATUS,
    FIELD_DNS_REJECTED,
    FIELD_DNS_ANSWER,
    FIELD_DNS_RESULTS,
    FIELD_IMAGE,
    FIELD_COMMAND_LINE,
    FIELD_USER,
    FIELD_PID,

    FIELD_TOOL,
    FIELD_ARGUMENT_NAMES,
    FIELD_ARGUMENTS,
    FIELD_RECIPIENTS,
    FIELD_HOST, /* the name that was asked for */
    FIELD_SOURCE_IP,
    FIELD_SOURCE_PORT,
    FIELD_SOURCE_IS_V6,
    FIELD_DESTINATION_IP,
    FIELD_DESTINATION_PORT,
    FIELD_DESTINATION_IS_V6,
    FIELD_PROTOCOL,
    FIELD_INITIATED,
    FIELD_ACTION,
    FIELD_BLOCKED,
    FIELD_COUNT
};

#define FIELD_BIT(field) ((uint64_t)1 << (field))
#define FIELD_RUN(first, last) (2 * FIELD_BIT(last) - FIELD_BIT(first))
#define REQUEST_FIELDS FIELD_RUN(FIELD_URL, FIELD_LOG_LINE)
#define REPLY_FIELDS FIELD_RUN(FIELD_STATUS, FIELD_LOG_LINE)
#define DNS_FIELDS FIELD_RUN(FIELD_DNS_NAME, FIELD_DNS_RESULTS)
#define ANSWER_FIELDS FIELD_RUN(FIELD_DNS_CODE, FIELD_DNS_RESULTS)
#define PROCESS_FIELDS FIELD_RUN(FIELD_IMAGE, FIELD_PID)
#define CALL_FIELDS FIELD_RUN(FIELD_TOOL, FIELD_RECIPIENTS)
#define ADDRESS_FIELDS (FIELD_BIT(FIELD_SOURCE_IP) | FIELD_BIT(FIELD_DESTINATION_IP))
/* Their value is a list, and a test holds if it does for any item. */
#define LIST_FIELDS                                                                              \
    (FIELD_BIT(FIELD_HEADER_NAMES) | FIELD_BIT(FIELD_REPLY_TYPE) | FIELD_BIT(FIELD_DNS_ANSWER) | \
     FIELD_BIT(FIELD_ACTION) | FIELD_RUN(FIELD_ARGUMENT_NAMES, FIELD_RECIPIENTS))

/* Firewalls differ in their words, so `action` has them all. */
#define ACTIONS_THAT_PASS "accept accepted allow allowed forward pass permit"
#define ACTIONS_THAT_BLOCK "block blocked denied deny drop dropped reject"

struct field_name {
    const char *name;
    unsigned sources; /* bits */
    enum sigma_field field;
    enum sigma_field other; /* a second meaning, where published rules have two */
};

/* SOURCE_COUNT if egret has no such events. */
enum log_source log_source_of(const struct node *logsource);
enum sigma_category log_source_category(enum log_source source, uint64_t fields);
/* The fields that a keyword is looked for in, as bits. */
uint64_t log_source_keyword_fields(enum log_source source);
/* NULL, with the reason in `error`, if rules of this source cannot use it. */
const struct field_name *field_named(enum log_source source, struct slice name, bool has_processes,
                                     char *error, size_t error_size);

/* One event's fields, each made when first asked for. */
struct field_values {
    const struct sigma_event *event;
    uint64_t known;
    struct slice values[FIELD_COUNT];
    struct buffer rooms[FIELD_COUNT];
};

/* Not the same as an empty value, which points somewhere. */
#define ABSENT ((struct slice){NULL, 0})

struct slice field_value(struct field_values *fields, enum sigma_field field);

/* Takes the next of a field's values from a copy of it. */
static inline struct slice field_take(enum sigma_field field, struct slice *values) {
    return FIELD_BIT(field) & LIST_FIELDS ? sigma_list_take(values)
                                          : slice_take(values, values->len);
}
