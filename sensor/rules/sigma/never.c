/* Finding the rules that no well-formed traffic can fire.
 *
 * The condition is worked out in three values, from what is known of each field: first as it is,
 * then for each value that the rule names for one field, then with one search holding and failing.
 * If it is false in every case of one such split, it is false. Not every such rule is found. */
#include "base/text.h"
#include "tree.h"

enum incident_verdict { NO, MAYBE, YES };
enum { MOST_WORK = 1000000, LONGEST_VALUE = 256 };

struct shape {
    const char *is;       /* in words, for the message */
    const char *values;   /* all that it can be, between spaces */
    const char *alphabet; /* all its bytes are among these */
    const char *foreign;  /* none is among these */
    uint64_t most;        /* of a number */
    bool is_always_there;
};

#define NUMBER(largest, always) \
    { "is a number up to " #largest, .alphabet = "0123456789", .most = (largest), (always) }
#define TRUTH(always) \
    { "is true or false", "true false", .is_always_there = (always) }
#define ADDRESS(always)                                                   \
    {                                                                     \
        "is one address; a range needs |cidr",                            \
            .alphabet = "0123456789abcdef.:", .is_always_there = (always) \
    }
#define HOST(always)                                                                     \
    {                                                                                    \
        "is a bare name, without scheme, path or final dot", .foreign = "/ ",            \
                                                             .is_always_there = (always) \
    }

static const struct shape shapes[FIELD_COUNT] = {
    [FIELD_URL] = {"starts with a scheme or a slash; a part needs |contains"},
    [FIELD_PATH] = {"is a path from its first slash on, without the query", .foreign = "?"},
    [FIELD_EXTENSION] = {"has no dot", .foreign = "./"},
    [FIELD_METHOD] = {"is one word", .foreign = " ,/", .is_always_there = true},
    [FIELD_AUTHORITY] = HOST(false),
    [FIELD_HOST_HEADER] = HOST(false),
    [FIELD_HOST] = HOST(false),
    [FIELD_VERSION] = {"is like HTTP/1.1 or HTTP/2", "HTTP/0.9 HTTP/1.0 HTTP/1.1 HTTP/2"},
    [FIELD_VERSION_NUMBER] = {"is like 1.1 or 2", "0.9 1.0 1.1 2"},
    [FIELD_STATUS] = NUMBER(999, false),
    [FIELD_DNS_NAME] = {"is a bare name, without a final dot", .is_always_there = true},
    [FIELD_DNS_TYPE] = {"is a common type's name, or else a number", .is_always_there = true},
    [FIELD_DNS_TYPE_NUMBER] = NUMBER(65535, true),
    [FIELD_DNS_Z] = NUMBER(7, true),
    [FIELD_DNS_CODE] =
        {"is a name such as NXDOMAIN, or a number from 6 on",
         "NOERROR FORMERR SERVFAIL NXDOMAIN NOTIMP REFUSED 6 7 8 9 10 11 12 13 14 15",
         .is_always_there = true},
    [FIELD_DNS_CODE_NUMBER] = NUMBER(15, true),
    [FIELD_DNS_STATUS] = NUMBER(9501, true),
    [FIELD_DNS_REJECTED] = TRUTH(true),
    [FIELD_IMAGE] = {"is a Linux path", .foreign = "\\"},
    [FIELD_SOURCE_IP] = ADDRESS(true),
    [FIELD_SOURCE_PORT] = NUMBER(65535, true),
    [FIELD_SOURCE_IS_V6] = TRUTH(true),
    [FIELD_DESTINATION_IP] = ADDRESS(false),
    [FIELD_DESTINATION_PORT] = NUMBER(65535, true),
    [FIELD_DESTINATION_IS_V6] = TRUTH(false),
    [FIELD_PROTOCOL] = {"is tcp or udp", "tcp udp", .is_always_there = true},
    [FIELD_INITIATED] = {"is always true: only what an agent opens is judged", "true",
                         .is_always_there = true},
    [FIELD_ACTION] = {"is a word such as accept or drop", ACTIONS_THAT_PASS " " ACTIONS_THAT_BLOCK},
    [FIELD_BLOCKED] = TRUTH(false),
};

struct check {
    const struct sigma_rule *rule;
    size_t work;
    /* What is supposed: a search's verdict, or one field's value. */
    const struct test *search;
    enum incident_verdict verdict;
    enum sigma_field field;
    struct slice value;
    bool is_unnamed; /* the value is none that the rule names in full */
};

static const struct shape *shape_of(const struct check *check, enum sigma_field field) {
    static const struct shape tcp = {"is always tcp here; the category firewall has UDP", "tcp",
                                     .is_always_there = true};
    return field == FIELD_PROTOCOL && check->rule->source == SOURCE_CONNECTION ? &tcp
                                                                               : &shapes[field];
}

/* The value of a pattern that has no wildcard. */
static struct slice literal_of(const struct test *test, uint8_t room[LONGEST_VALUE]) {
    if (test->operation != OP_WILDCARD || test->symbol_count > LONGEST_VALUE) {
        return ABSENT;
    }
    for (size_t i = 0; i < test->symbol_count; i++) {
        if (test->symbols[i] >= ANY_RUN) {
            return ABSENT;
        }
        room[i] = (uint8_t)test->symbols[i];
    }
    return slice_make(room, test->symbol_count);
}

/* As in example.com/path: a slash before any colon or wildcard. */
static bool lacks_scheme(const struct test *test) {
    size_t at = 0;
    while (at < test->symbol_count && test->symbols[at] < ANY_RUN &&
           !is_one_of(test->symbols[at], ":/")) {
        at++;
    }
    return at == test->symbol_count || test->symbols[at] == '/';
}

static bool can_be_type(const struct test *test) {
    bool has_letter = false;
    uint8_t room[LONGEST_VALUE];
    uint64_t number;
    if (slice_to_number(literal_of(test, room), 10, &number)) {
        return number <= UINT16_MAX && !dns_type_name((uint16_t)number);
    }
    for (size_t i = 0; i < test->symbol_count; i++) {
        has_letter |= test->symbols[i] < ANY_RUN && !is_digit(test->symbols[i]);
    }
    for (uint16_t type = 0; type <= UINT8_MAX; type++) {
        if (dns_type_name(type) && value_matches(test, slice_of(dns_type_name(type)), NULL)) {
            return true;
        }
    }
    return !has_letter;
}

static bool fits_shape(const struct test *test, const struct shape *shape) {
    int first = test->symbol_count ? test->symbols[0] : 0;
    int last = test->symbol_count ? test->symbols[test->symbol_count - 1] : 0;
    for (size_t i = 0; i < test->symbol_count; i++) {
        int byte = to_lower(test->symbols[i]);
        if (byte < ANY_RUN && ((shape->alphabet && !is_one_of(byte, shape->alphabet)) ||
                               (shape->foreign && is_one_of(byte, shape->foreign)))) {
            return false;
        }
    }
    switch (test->field) {
    case FIELD_URL:
        return !lacks_scheme(test);
    case FIELD_PATH:
        return first >= ANY_RUN || first == '/' || first == '*';
    case FIELD_HOST:
    case FIELD_HOST_HEADER:
    case FIELD_DNS_NAME:
        return last != '.';
    case FIELD_DNS_TYPE:
        return can_be_type(test);
    default:
        return true;
    }
}

static enum incident_verdict verdict_by_shape(const struct test *test, const struct shape *shape) {
    if (test->operation == OP_EXISTS) {
        return shape->is_always_there ? YES : MAYBE;
    }
    if (test->operation != OP_WILDCARD) {
        return MAYBE;
    }
    bool can_hold = !shape->values && fits_shape(test, shape);
    bool can_fail = !shape->values || !shape->is_always_there;
    for (struct slice values = slice_of(shape->values); values.len;) {
        *(value_matches(test, slice_split(&values, ' '), NULL) ? &can_hold : &can_fail) = true;
    }
    if (!can_hold) {
        return NO;
    }
    return can_fail ? MAYBE : YES;
}

static enum incident_verdict verdict_of_leaf(const struct check *check, const struct test *test) {
    const struct shape *shape = shape_of(check, test->field);
    enum incident_verdict verdict = verdict_by_shape(test, shape);
    uint8_t room[LONGEST_VALUE];
    if (verdict != MAYBE || test->field != check->field) {
        return verdict;
    }
    bool is_literal = literal_of(test, room).data != NULL;
    if (test->operation == OP_EXISTS || !check->value.data) {
        return check->value.data ? YES : NO;
    }
    if (check->is_unnamed) {
        return is_literal ? NO : MAYBE;
    }
    /* A text stands for its spellings in any case, and a number for those around it. */
    if (test->operation == OP_REGEX || test->operation == OP_OTHER_FIELD || test->is_cased ||
        (shape->most && test->operation == OP_WILDCARD && !is_literal)) {
        return MAYBE;
    }
    return value_matches(test, check->value, NULL) ? YES : NO;
}

static enum incident_verdict verdict_of(struct check *check, const struct test *test) {
    check->work += 1 + test->symbol_count / 8;
    if (check->work > MOST_WORK) {
        return MAYBE;
    }
    if (test == check->search) {
        return check->verdict;
    }
    if (test->operation == OP_NOT) {
        return YES - verdict_of(check, test->children[0]);
    }
    if (test->operation != OP_AND && test->operation != OP_OR) {
        return verdict_of_leaf(check, test);
    }
    enum incident_verdict decisive = test->operation == OP_OR ? YES : NO;
    enum incident_verdict all = YES - decisive;
    for (size_t i = 0; i < test->child_count && all != decisive; i++) {
        enum incident_verdict one = verdict_of(check, test->children[i]);
        all = one == YES - decisive ? all : one;
    }
    return all;
}

/* A leaf that gives the test its verdict. */
static const struct test *find_cause(struct check *check, const struct test *test,
                                     enum incident_verdict verdict) {
    verdict = test->operation == OP_NOT ? YES - verdict : verdict;
    for (size_t i = 0; i < test->child_count; i++) {
        check->work = 0;
        if (verdict_of(check, test->children[i]) == verdict) {
            return find_cause(check, test->children[i], verdict);
        }
    }
    return test;
}

static bool can_fire(struct check *check) {
    return verdict_of(check, check->rule->root) != NO;
}

static bool can_fire_with(struct check *check, struct slice value, bool is_unnamed) {
    check->value = value;
    check->is_unnamed = is_unnamed;
    bool fires = can_fire(check);
    check->value = ABSENT; /* it was only borrowed */
    return fires;
}

static bool can_fire_near(struct check *check, double number) {
    uint64_t most = shapes[check->field].most;
    uint64_t middle = number > 0 ? most : 0;
    middle = number > 0 && number < (double)most ? (uint64_t)number : middle;
    for (uint64_t near = size_less(middle, 1); near <= size_min(middle + 1, most); near++) {
        char text[24];
        SET_TEXT(text, "%zu", (size_t)near);
        if (can_fire_with(check, slice_of(text), false)) {
            return true;
        }
    }
    return false;
}

static bool can_fire_as_in(struct check *check, const struct test *test) {
    uint8_t room[LONGEST_VALUE];
    struct slice literal = literal_of(test, room);
    uint64_t number;
    if (shapes[check->field].most) {
        return can_fire_near(check,
                             slice_to_number(literal, 10, &number) ? (double)number : test->number);
    }
    return literal.data && can_fire_with(check, literal, false);
}

/* The rule's last test of the field, if no value of it fires the rule. */
static const struct test *find_conflict(struct check *check, enum sigma_field field) {
    const struct test *last = NULL;
    check->field = field;
    if ((!shapes[field].is_always_there && can_fire_with(check, ABSENT, false)) ||
        (!shapes[field].most && can_fire_with(check, NO_BYTES, true))) {
        return NULL;
    }
    for (size_t i = 0; i < check->rule->test_count; i++) {
        const struct test *test = check->rule->tests[i];
        if (test->field == field && can_fire_as_in(check, test)) {
            return NULL;
        }
        last = test->field == field ? test : last;
    }
    return last;
}

static const char *name_of(const struct test *test) {
    return test->field_name ? test->field_name : "the text of a keyword";
}

static bool check_shapes(struct sigma_rule *rule) {
    struct check check = {rule};
    if (can_fire(&check)) {
        return true;
    }
    const struct test *cause = find_cause(&check, rule->root, NO);
    sigma_rule_never_fires(rule, cause->line, "%s %s", name_of(cause),
                           cause->operation == OP_EXISTS ? "is never absent"
                                                         : shape_of(&check, cause->field)->is);
    return false;
}

static bool check_fields(struct sigma_rule *rule) {
    struct check check = {rule};
    for (uint64_t fields = rule->fields & ~LIST_FIELDS; fields; fields &= fields - 1) {
        const struct test *test = find_conflict(&check, (enum sigma_field)__builtin_ctzll(fields));
        if (test) {
            sigma_rule_never_fires(rule, test->line, "no single value of %s meets the condition",
                                   name_of(test));
            return false;
        }
    }
    return true;
}

void check_can_fire(const struct compiler *compiler, const struct node *condition) {
    struct sigma_rule *rule = compiler->rule;
    struct check check = {rule};
    if (!check_shapes(rule) || !check_fields(rule)) {
        return;
    }
    for (size_t i = 0; i < compiler->search_count; i++) {
        check.search = compiler->searches[i].test;
        check.verdict = YES;
        bool fires_with_it = can_fire(&check);
        check.verdict = NO;
        if (!fires_with_it && !can_fire(&check)) {
            sigma_rule_never_fires(rule, condition->line,
                                   "the condition needs \"%.60s\" both to hold and to fail",
                                   compiler->searches[i].name);
            return;
        }
    }
}
