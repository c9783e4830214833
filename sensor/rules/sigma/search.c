/* Compiling one named search: maps, lists, keywords, and values under their modifiers. */
#include <stdio.h>

#include "modifiers.h"

static const char *const modifier_names[MODIFIER_COUNT] = {
    "contains", "startswith", "endswith", "all",          "cased", "neq",     "re",      "i",
    "m",        "s",          "cidr",     "exists",       "lt",    "lte",     "gt",      "gte",
    "fieldref", "windash",    "base64",   "base64offset", "utf16", "utf16le", "utf16be", "wide"};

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

struct test *field_test(struct compiler *compiler, enum operation operation, struct operand operand,
                        const struct node *value) {
    struct test *test = test_new(compiler, operation);
    test->field = operand.field;
    test->field_name = operand.name;
    test->line = value->line;
    test->is_cased = operand.modifiers & HAS(CASED);
    test->is_open_before = operand.modifiers & (HAS(CONTAINS) | HAS(ENDS_WITH));
    test->is_open_after = operand.modifiers & (HAS(CONTAINS) | HAS(STARTS_WITH));
    compiler->rule->fields |= FIELD_BIT(operand.field);
    return test;
}

static const struct field_name *find_field(struct compiler *compiler, const struct node *where,
                                           struct slice name) {
    char error[ERROR_SIZE];
    const struct field_name *found =
        field_named(compiler->rule->source, name, compiler->has_processes, error, sizeof error);
    if (!found) {
        compile_error(compiler, where, "%s", error);
    }
    return found;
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

static struct test *comparison_test(struct compiler *compiler, struct operand operand,
                                    const struct node *value) {
    struct test *test = field_test(
        compiler, operand.modifiers & (HAS(LT) | HAS(LTE)) ? OP_LESS : OP_GREATER, operand, value);
    char *end;
    test->or_equal = operand.modifiers & (HAS(LTE) | HAS(GTE));
    test->number = strtod(value->text, &end);
    return end != value->text && !*end
               ? test
               : compile_error(compiler, value, "\"%s\" is no number", value->text);
}

static struct test *presence_test(struct compiler *compiler, struct operand operand,
                                  const struct node *value) {
    bool is_wanted = false;
    if (value->is_null && operand.modifiers & ~HAS(NOT_EQUAL)) {
        return compile_error(compiler, value, "null takes no modifier");
    }
    if (!value->is_null && !node_to_bool(value, &is_wanted)) {
        return compile_error(compiler, value, "exists takes true or false");
    }
    struct test *exists = field_test(compiler, OP_EXISTS, operand, value);
    return is_wanted ? exists : test_add(test_new(compiler, OP_NOT), exists);
}

static struct test *reference_test(struct compiler *compiler, struct operand operand,
                                   const struct node *value) {
    const struct field_name *other = find_field(compiler, value, slice_of(value->text));
    if (!other || FIELD_BIT(other->field) & LIST_FIELDS) {
        return compile_error(compiler, value, "fieldref takes a field with a single value");
    }
    struct test *test = field_test(compiler, OP_OTHER_FIELD, operand, value);
    test->other_field = other->field;
    compiler->rule->fields |= FIELD_BIT(other->field);
    return test;
}

static struct test *value_test(struct compiler *compiler, struct operand operand,
                               const struct node *value) {
    if (value->kind != NODE_SCALAR) {
        return compile_error(compiler, value, "a value must be text or a number");
    }
    if (value->is_null || operand.modifiers & HAS(EXISTS)) {
        return presence_test(compiler, operand, value);
    }
    if (operand.modifiers & HAS(FIELD_REFERENCE)) {
        return reference_test(compiler, operand, value);
    }
    if (operand.modifiers & HAS(REGEX)) {
        return regex_test(compiler, field_test(compiler, OP_REGEX, operand, value), value,
                          operand.modifiers);
    }
    if (operand.modifiers & HAS(CIDR)) {
        struct test *test = field_test(compiler, OP_CIDR, operand, value);
        return network_parse(slice_of(value->text), &test->network)
                   ? test
                   : compile_error(compiler, value, "\"%s\" is no CIDR range", value->text);
    }
    return (operand.modifiers & COMPARISONS ? comparison_test : text_test)(compiler, operand,
                                                                           value);
}

/* Whether an expression has an anchor before a slash, as in ^/a or ^(?:\/a|\/b). */
static bool expects_path(const char *expression) {
    for (const char *anchor = expression; (anchor = strchr(anchor, '^')); anchor++) {
        bool is_in_class = anchor > expression && anchor[-1] == '[';
        if (!is_in_class && anchor[1 + strspn(anchor + 1, "(?:\\[")] == '/') {
            return true;
        }
    }
    return false;
}

/* Of a field with two meanings, those that this value can have been written for. */
static uint64_t meanings(const struct field_name *name, const struct node *value,
                         unsigned modifiers) {
    uint64_t first = FIELD_BIT(name->field);
    uint64_t second = FIELD_BIT(name->other);
    bool is_anchored = !(modifiers & (HAS(CONTAINS) | HAS(ENDS_WITH))) && value->text[0] != '*';
    if (!name->other || value->is_null ||
        modifiers & (HAS(EXISTS) | HAS(CIDR) | HAS(FIELD_REFERENCE) | COMPARISONS)) {
        return first;
    }
    if (name->field == FIELD_URL && modifiers & HAS(REGEX)) {
        return expects_path(value->text) ? first | second : first;
    }
    if (name->field == FIELD_URL) {
        return is_anchored && value->text[0] == '/' ? second : first;
    }
    if (name->field == FIELD_QUERY) { /* a lone * asks whether there is one */
        return value->text[strspn(value->text, "*?")] ? first | second : first;
    }
    return strchr(value->text, ':') ? first | second : first;
}

/* Without a name, the value is a keyword. */
static struct test *any_meaning_test(struct compiler *compiler, const struct field_name *name,
                                     const struct node *value, unsigned modifiers) {
    uint64_t fields =
        name ? meanings(name, value, modifiers) : log_source_keyword_fields(compiler->rule->source);
    bool is_placed = name || modifiers & (PLACEMENTS | HAS(REGEX) | HAS(CIDR));
    struct operand operand = {(enum sigma_field)__builtin_ctzll(fields), name ? name->name : NULL,
                              is_placed ? modifiers : modifiers | HAS(CONTAINS)};
    if (!(fields & (fields - 1))) {
        return value_test(compiler, operand, value);
    }
    struct test *any = test_new(compiler, OP_OR);
    for (; fields && any; fields &= fields - 1) {
        operand.field = (enum sigma_field)__builtin_ctzll(fields);
        any = test_add(any, value_test(compiler, operand, value));
    }
    return any;
}

static bool is_several(unsigned bits) {
    return bits & (bits - 1);
}

static bool go_together(unsigned modifiers) {
    unsigned kinds = modifiers & (PLACEMENTS | COMPARISONS | HAS(REGEX) | HAS(CIDR) | HAS(EXISTS));
    unsigned spellings = modifiers & (BASE64S | HAS(WINDASH) | HAS(FIELD_REFERENCE));
    unsigned widths = modifiers & UTF16S;
    return !is_several(kinds) && !is_several(spellings) && !is_several(widths) &&
           (!(modifiers & REGEX_FLAGS) || kinds == HAS(REGEX)) &&
           (!(spellings | widths) || !(kinds & ~PLACEMENTS)) &&
           (!widths || !(spellings & ~BASE64S));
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
    return go_together(*modifiers) ||
           compile_error(compiler, key, "the modifiers of \"%s\" do not go together", key->text);
}

static struct test *compile_field(struct compiler *compiler, const struct node *key,
                                  const struct node *values) {
    struct slice rest = slice_of(key->text);
    struct slice written = slice_split(&rest, '|');
    const struct field_name *name = written.len ? find_field(compiler, key, written) : NULL;
    unsigned modifiers = 0;
    if ((written.len && !name) || !read_modifiers(compiler, key, rest, &modifiers)) {
        return NULL;
    }
    size_t count = values->is_null ? 1 : node_length(values);
    struct test *test = count ? test_new(compiler, modifiers & HAS(ALL) ? OP_AND : OP_OR)
                              : compile_error(compiler, values, "an empty list of values");
    for (size_t i = 0; i < count && test; i++) {
        test = test_add(test, any_meaning_test(compiler, name, node_item(values, i), modifiers));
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
                                                   : any_meaning_test(compiler, NULL, item, 0));
    }
    return any;
}
