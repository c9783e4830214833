/* A compiled Sigma rule: a tree of tests on fields. */
#pragma once

#include "fields.h"

enum operation {
    OP_AND,
    OP_OR,
    OP_NOT,
    OP_WILDCARD,
    OP_REGEX,
    OP_CIDR,
    OP_EXISTS,
    OP_OTHER_FIELD,
    OP_LESS,
    OP_GREATER
};
/* In a wildcard pattern, beside the bytes. */
enum { ANY_RUN = 256, ANY_CHARACTER, ANY_DASH };

struct test {
    enum operation operation;
    struct test **children; /* a named search is shared by all that refer to it */
    size_t child_count;
    size_t weight; /* of the tree below, with shared parts counted each time */
    enum sigma_field field, other_field;
    const char *field_name; /* as the rule has it; NULL for a keyword */
    size_t line;
    bool is_cased;
    bool is_open_before, is_open_after; /* the value may have more there */
    uint16_t *symbols;                  /* in lower case unless it is cased */
    size_t symbol_count;
    struct pattern *regex;
    struct network network;
    double number;
    bool or_equal;
};

struct sigma_rule {
    struct sigma_entry entry;
    const char *file_name;
    const char *name; /* by which a correlation may refer to it; or NULL */
    size_t number;    /* its place in the set */
    enum log_source source;
    struct test *root;               /* NULL in a correlation */
    struct correlation *correlation; /* NULL in any other */
    uint64_t fields;     /* that it tests, or that a correlation takes from its events */
    bool is_counted;     /* by a correlation */
    struct test **tests; /* all, to be freed */
    size_t test_count;
    char **strings;
    size_t string_count;
    const char **techniques, **references;
};

enum { ERROR_SIZE = 256 };

struct compiler {
    struct sigma_rule *rule;
    bool has_processes;
    struct named_search {
        const char *name;
        struct test *test;
    } * searches;
    size_t search_count;
    size_t error_line;
    char error[ERROR_SIZE];
};

/* Each of these gives NULL, with the compiler's error set, for what egret cannot evaluate. */
struct test *compile_error(struct compiler *compiler, const struct node *where, const char *format,
                           ...) __attribute__((format(printf, 3, 4)));
struct test *compile_search(struct compiler *compiler, const struct node *search);
struct test *compile_condition(struct compiler *compiler, const struct node *condition);
/* Notes in the compiled rule's entry if no well-formed traffic can fire it. */
void check_can_fire(const struct compiler *compiler, const struct node *condition);

struct test *test_new(struct compiler *compiler, enum operation operation);
/* Returns the parent, or NULL if either is NULL. */
struct test *test_add(struct test *parent, struct test *child);

/* Always gives a rule: a skipped one if need be. */
struct sigma_rule *sigma_rule_compile(const char *file_name, const struct node *document,
                                      bool has_processes);
struct sigma_rule *sigma_rule_skipped(const char *file_name, size_t line, const char *reason);
/* A copy that lasts as long as the rule. */
char *sigma_rule_own(struct sigma_rule *rule, struct slice text);
void sigma_rule_set_line(struct sigma_rule *rule, size_t line);
void sigma_rule_skip(struct sigma_rule *rule, const char *reason);
void sigma_rule_never_fires(struct sigma_rule *rule, size_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void sigma_rule_free(struct sigma_rule *rule);

/* For a test of one value against a constant. */
bool value_matches(const struct test *test, struct slice value, struct pattern_matcher *matcher);
bool test_holds(const struct test *test, struct field_values *fields,
                struct pattern_matcher *matcher);
