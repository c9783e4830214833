/* A compiled Sigma rule: a tree of tests on fields. */
#pragma once

#include "sigma.h"

enum sigma_field {
    FIELD_URL,
    FIELD_PATH,
    FIELD_QUERY,
    FIELD_EXTENSION,
    FIELD_METHOD,
    FIELD_HOST,
    FIELD_USER_AGENT,
    FIELD_REFERRER,
    FIELD_COOKIE,
    FIELD_VERSION,
    FIELD_STATUS,
    FIELD_DNS_NAME,
    FIELD_DNS_TYPE,
    FIELD_DNS_CODE,
    FIELD_DNS_ANSWER,
    FIELD_SOURCE_IP,
    FIELD_SOURCE_PORT,
    FIELD_SOURCE_IS_V6,
    FIELD_DESTINATION_IP,
    FIELD_DESTINATION_PORT,
    FIELD_DESTINATION_IS_V6,
    FIELD_PROTOCOL,
    FIELD_INITIATED,
    FIELD_IMAGE,
    FIELD_COMMAND_LINE,
    FIELD_USER,
    FIELD_PID,
    FIELD_COUNT
};

#define FIELD_BIT(field) ((uint32_t)1 << (field))
#define PROCESS_FIELDS                                                                \
    (FIELD_BIT(FIELD_IMAGE) | FIELD_BIT(FIELD_COMMAND_LINE) | FIELD_BIT(FIELD_USER) | \
     FIELD_BIT(FIELD_PID))

/* FIELD_COUNT if the category has no field of that name. */
enum sigma_field sigma_field_named(enum sigma_category category, struct slice name);
/* The fields that a keyword is looked for in, as bits. */
uint32_t sigma_keyword_fields(enum sigma_category category);
/* Empty if it has no value. It may point into `room`. Several values are parted by NULs. */
struct slice sigma_field_value(enum sigma_field field, const struct sigma_event *event,
                               struct buffer *room);

enum operation {
    OP_AND,
    OP_OR,
    OP_NOT,
    OP_WILDCARD,
    OP_REGEX,
    OP_CIDR,
    OP_EXISTS,
    OP_LESS,
    OP_GREATER
};
/* In a wildcard pattern, beside the bytes. */
enum { ANY_RUN = 256, ANY_BYTE };

struct test {
    enum operation operation;
    struct test **children; /* a named search is shared by all that refer to it */
    size_t child_count;
    size_t weight; /* of the tree below, with shared parts counted each time */
    enum sigma_field field;
    bool is_cased;
    uint16_t *symbols; /* in lower case unless it is cased */
    size_t symbol_count;
    struct pattern *regex;
    struct network network;
    double number;
    bool or_equal;
};

struct sigma_rule {
    struct sigma_entry entry;
    enum sigma_category category;
    struct test *root;
    uint32_t fields;
    struct test **tests; /* all, to be freed */
    size_t test_count;
    char **strings;
    size_t string_count;
    const char **techniques, **references;
};

struct compiler {
    struct sigma_rule *rule;
    bool has_processes;
    struct named_search {
        const char *name;
        struct test *test;
    } * searches;
    size_t search_count;
    size_t error_line;
    char error[256];
};

/* Each of these gives NULL, with the compiler's error set, for what egret cannot evaluate. */
struct test *compile_error(struct compiler *compiler, const struct node *where, const char *format,
                           ...) __attribute__((format(printf, 3, 4)));
struct test *compile_search(struct compiler *compiler, const struct node *search);
struct test *compile_condition(struct compiler *compiler, const struct node *condition);

struct test *test_new(struct compiler *compiler, enum operation operation);
/* Returns the parent, or NULL if either is NULL. */
struct test *test_add(struct test *parent, struct test *child);

/* Always gives a rule: a skipped one if need be. */
struct sigma_rule *sigma_rule_compile(const char *file_name, const struct node *document,
                                      bool has_processes);
struct sigma_rule *sigma_rule_skipped(const char *file_name, size_t line, const char *reason);
void sigma_rule_skip(struct sigma_rule *rule, const char *reason);
void sigma_rule_free(struct sigma_rule *rule);

/* One event's fields, each made when first asked for. */
struct field_values {
    const struct sigma_event *event;
    uint32_t known;
    struct slice values[FIELD_COUNT];
    struct buffer rooms[FIELD_COUNT];
};

struct slice field_value(struct field_values *fields, enum sigma_field field);
bool test_holds(const struct test *test, struct field_values *fields,
                struct pattern_matcher *matcher);
