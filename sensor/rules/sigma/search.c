/* Compiling one named search: maps, lists, keywords, and values under their modifiers. */
#include <stdio.h>

#include "tree.h"

enum modifier {
    CONTAINS,
    STARTS_WITH,
    ENDS_WITH,
    ALL,
    CASED,
    NOT_EQUAL,
    REGEX,
    REGEX_I,
    REGEX_M,
    REGEX_S,
    CIDR,
    EXISTS,
    LT,
    LTE,
    GT,
    GTE,
    MODIFIER_COUNT
};

static const char *const modifier_names[MODIFIER_COUNT] = {
    "contains", "startswith", "endswith", "all",    "cased", "neq", "re", "i",
    "m",        "s",          "cidr",     "exists", "lt",    "lte", "gt", "gte"};

#define HAS(modifier) (1U << (modifier))
#define PLACEMENTS (HAS(CONTAINS) | HAS(STARTS_WITH) | HAS(ENDS_WITH))
#define COMPARISONS (HAS(LT) | HAS(LTE) | HAS(GT) | HAS(GTE))
#define REGEX_FLAGS (HAS(REGEX_I) | HAS(REGEX_M) | HAS(REGEX_S))

struct test *compile_error(struct compiler *compiler, const struct node *where, const char *format,
                           ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!compiler->error[0]) {
        vsnprintf(compiler->error, sizeof compiler->error, format, arguments);
        compiler->error_line = where->line;
    }
    va_end(arguments);
    return NULL;
}

struct test *test_new(struct compiler *compiler, enum operation operation) {
    struct test *test = *ARRAY_ADD(compiler->rule->tests, compiler->rule->test_count) =
        allocate(sizeof *test);
    test->operation = operation;
    test->weight = 1;
    return test;
}

struct test *test_add(struct test *parent, struct test *child) {
    if (!parent || !child) {
        return NULL;
    }
    *ARRAY_ADD(parent->children, parent->child_count) = child;
    parent->weight += child->weight;
    return parent;
}

static struct test *field_test(struct compiler *compiler, enum operation operation,
                               enum sigma_field field) {
    struct test *test = test_new(compiler, operation);
    test->field = field;
    compiler->rule->fields |= FIELD_BIT(field);
    return test;
}

static void add_symbol(struct test *test, int symbol) {
    if (symbol != ANY_RUN || !test->symbol_count ||
        test->symbols[test->symbol_count - 1] != ANY_RUN) {
        *ARRAY_ADD(test->symbols, test->symbol_count) =
            (uint16_t)(test->is_cased ? symbol : to_lower(symbol));
    }
}

/* \*, \? and \\ are those characters; before anything else a backslash is itself. */
static struct test *wildcard_test(struct test *test, const char *text, unsigned modifiers) {
    test->is_cased = modifiers & HAS(CASED);
    if (modifiers & (HAS(CONTAINS) | HAS(ENDS_WITH))) {
        add_symbol(test, ANY_RUN);
    }
    for (const char *c = text; *c; c++) {
        if (*c == '\\' && is_one_of(c[1], "*?\\")) {
            add_symbol(test, *++c);
        } else if (*c == '*' || *c == '?') {
            add_symbol(test, *c == '*' ? ANY_RUN : ANY_BYTE);
        } else {
            add_symbol(test, (uint8_t)*c);
        }
    }
    if (modifiers & (HAS(CONTAINS) | HAS(STARTS_WITH))) {
        add_symbol(test, ANY_RUN);
    }
    return test;
}

static struct test *regex_test(struct compiler *compiler, struct test *test,
                               const struct node *value, unsigned modifiers) {
    char error[128];
    unsigned flags = (modifiers & HAS(REGEX_I) ? PATTERN_NO_CASE : 0) |
                     (modifiers & HAS(REGEX_M) ? PATTERN_MULTILINE : 0) |
                     (modifiers & HAS(REGEX_S) ? PATTERN_DOT_ALL : 0);
    test->regex = pattern_new(slice_of(value->text), flags, error, sizeof error);
    return test->regex ? test : compile_error(compiler, value, "bad regular expression: %s", error);
}

static struct test *comparison_test(struct compiler *compiler, enum sigma_field field,
                                    const struct node *value, unsigned modifiers) {
    struct test *test =
        field_test(compiler, modifiers & (HAS(LT) | HAS(LTE)) ? OP_LESS : OP_GREATER, field);
    char *end;
    test->or_equal = modifiers & (HAS(LTE) | HAS(GTE));
    test->number = strtod(value->text, &end);
    return end != value->text && !*end
               ? test
               : compile_error(compiler, value, "\"%s\" is no number", value->text);
}

static struct test *presence_test(struct compiler *compiler, enum sigma_field field,
                                  bool is_wanted) {
    struct test *exists = field_test(compiler, OP_EXISTS, field);
    return is_wanted ? exists : test_add(test_new(compiler, OP_NOT), exists);
}

static struct test *value_test(struct compiler *compiler, enum sigma_field field,
                               const struct node *value, unsigned modifiers) {
    bool is_wanted;
    if (value->kind != NODE_SCALAR) {
        return compile_error(compiler, value, "a value must be text or a number");
    }
    if (value->is_null) {
        return modifiers & ~HAS(NOT_EQUAL)
                   ? compile_error(compiler, value, "null takes no modifier")
                   : presence_test(compiler, field, false);
    }
    if (modifiers & HAS(EXISTS)) {
        return node_to_bool(value, &is_wanted)
                   ? presence_test(compiler, field, is_wanted)
                   : compile_error(compiler, value, "exists takes true or false");
    }
    if (modifiers & HAS(REGEX)) {
        return regex_test(compiler, field_test(compiler, OP_REGEX, field), value, modifiers);
    }
    if (modifiers & HAS(CIDR)) {
        struct test *test = field_test(compiler, OP_CIDR, field);
        return network_parse(slice_of(value->text), &test->network)
                   ? test
                   : compile_error(compiler, value, "\"%s\" is no CIDR range", value->text);
    }
    if (modifiers & COMPARISONS) {
        return comparison_test(compiler, field, value, modifiers);
    }
    return wildcard_test(field_test(compiler, OP_WILDCARD, field), value->text, modifiers);
}

static struct test *keyword_test(struct compiler *compiler, const struct node *value,
                                 unsigned modifiers) {
    struct test *any = test_new(compiler, OP_OR);
    bool is_placed = modifiers & (PLACEMENTS | HAS(REGEX) | HAS(CIDR));
    for (uint32_t fields = sigma_keyword_fields(compiler->rule->category); fields && any;
         fields &= fields - 1) {
        any = test_add(any, value_test(compiler, (enum sigma_field)__builtin_ctz(fields), value,
                                       is_placed ? modifiers : modifiers | HAS(CONTAINS)));
    }
    return any;
}

static bool read_modifiers(struct compiler *compiler, const struct node *key, struct slice names,
                           unsigned *modifiers) {
    while (names.len) {
        struct slice name = slice_split(&names, '|');
        unsigned found = 0;
        while (found < MODIFIER_COUNT && !slice_is(name, modifier_names[found])) {
            found++;
        }
        if (found == MODIFIER_COUNT) {
            return compile_error(compiler, key, "the modifier \"%.*s\" is not supported",
                                 (int)size_min(name.len, 40), name.data);
        }
        *modifiers |= HAS(found);
    }
    unsigned kinds = *modifiers & (PLACEMENTS | COMPARISONS | HAS(REGEX) | HAS(CIDR) | HAS(EXISTS));
    if (kinds & (kinds - 1) || (*modifiers & REGEX_FLAGS && kinds != HAS(REGEX))) {
        return compile_error(compiler, key, "the modifiers of \"%s\" do not go together",
                             key->text);
    }
    return true;
}

static struct test *compile_field(struct compiler *compiler, const struct node *key,
                                  const struct node *values) {
    struct slice rest = slice_of(key->text);
    struct slice name = slice_split(&rest, '|');
    enum sigma_field field = sigma_field_named(compiler->rule->category, name);
    unsigned modifiers = 0;
    if (name.len && field == FIELD_COUNT) {
        return compile_error(compiler, key, "egret has no field \"%.*s\" in this category",
                             (int)size_min(name.len, 60), name.data);
    }
    if (name.len && FIELD_BIT(field) & PROCESS_FIELDS && !compiler->has_processes) {
        return compile_error(compiler, key, "the field \"%.*s\" needs --processes", (int)name.len,
                             name.data);
    }
    if (!read_modifiers(compiler, key, rest, &modifiers)) {
        return NULL;
    }
    size_t count = values->is_null ? 1 : node_length(values);
    struct test *test = count ? test_new(compiler, modifiers & HAS(ALL) ? OP_AND : OP_OR)
                              : compile_error(compiler, values, "an empty list of values");
    for (size_t i = 0; i < count && test; i++) {
        const struct node *value = node_item(values, i);
        test = test_add(test, name.len ? value_test(compiler, field, value, modifiers)
                                       : keyword_test(compiler, value, modifiers));
    }
    return modifiers & HAS(NOT_EQUAL) ? test_add(test_new(compiler, OP_NOT), test) : test;
}

static struct test *compile_map(struct compiler *compiler, const struct node *map) {
    struct test *all =
        map->count ? test_new(compiler, OP_AND) : compile_error(compiler, map, "an empty search");
    for (size_t i = 0; i < map->count && all; i += 2) {
        all = test_add(all, compile_field(compiler, map->items[i], map->items[i + 1]));
    }
    return all;
}

struct test *compile_search(struct compiler *compiler, const struct node *search) {
    struct test *any = node_length(search) ? test_new(compiler, OP_OR)
                                           : compile_error(compiler, search, "an empty search");
    for (size_t i = 0; i < node_length(search) && any; i++) {
        const struct node *item = node_item(search, i);
        any = test_add(any, item->kind == NODE_MAP ? compile_map(compiler, item)
                                                   : keyword_test(compiler, item, 0));
    }
    return any;
}
