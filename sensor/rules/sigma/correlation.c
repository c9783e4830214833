/* Compiling the `correlation` section of one document. */
#include "correlation.h"

enum { LONGEST_DAYS = 30 };

static const struct node *require(struct compiler *compiler, const struct node *section,
                                  const char *key) {
    const struct node *node = node_get(section, key);
    if (!node || !node_length(node)) {
        compile_error(compiler, section, "its correlation has no %s", key);
        return NULL;
    }
    return node;
}

static size_t find_word(const char *text, const char *const *words, size_t count) {
    size_t found = 0;
    while (found < count && !slice_is(slice_of(text), words[found])) {
        found++;
    }
    return found;
}

/* A misspelt group-by would otherwise count everything together. */
static bool check_keys(struct compiler *compiler, const struct node *section) {
    static const char *const keys[] = {"type",      "rules",   "group-by", "timespan",
                                       "condition", "aliases", "generate"};
    for (size_t i = 0; section->kind == NODE_MAP && i < section->count; i += 2) {
        const struct node *key = section->items[i];
        size_t found = find_word(key->text, keys, COUNT_OF(keys));
        if (found == COUNT_OF(keys) || strcmp(key->text, keys[found]) != 0) {
            return compile_error(compiler, key, "a correlation has no key \"%s\"", key->text);
        }
    }
    return true;
}

static bool read_type(struct compiler *compiler, const struct node *type) {
    static const char *const types[TYPE_COUNT] = {
        "event_count",      "value_count", "value_sum",       "value_avg",
        "value_percentile", "temporal",    "temporal_ordered"};
    struct correlation *correlation = compiler->rule->correlation;
    if (!type) {
        return false;
    }
    correlation->type = (enum correlation_type)find_word(type->text, types, TYPE_COUNT);
    return correlation->type != TYPE_COUNT ||
           compile_error(compiler, type, "the correlation type \"%s\" is not supported",
                         type->text);
}

static bool read_timespan(struct compiler *compiler, const struct node *timespan) {
    static const int64_t units[] = {SECOND, 60 * SECOND, HOUR, DAY};
    struct correlation *correlation = compiler->rule->correlation;
    uint64_t number;
    if (!timespan) {
        return false;
    }
    struct slice text = slice_of(timespan->text);
    size_t unit = slice_find_byte(SLICE("smhd"), slice_at(text, text.len - 1));
    if (unit == COUNT_OF(units) || !slice_to_number(slice_first(text, text.len - 1), 10, &number) ||
        !number || number > (uint64_t)(LONGEST_DAYS * DAY / units[unit])) {
        return compile_error(compiler, timespan,
                             "a timespan is like 90s, 5m, 1h or 2d, from 1s to %dd", LONGEST_DAYS);
    }
    correlation->span = (int64_t)number * units[unit];
    correlation->timespan = sigma_rule_own(compiler->rule, text);
    return true;
}

static bool read_steps(struct compiler *compiler, const struct node *rules) {
    struct correlation *correlation = compiler->rule->correlation;
    if (!rules || node_length(rules) > MOST_STEPS) {
        return rules && compile_error(compiler, rules, "it refers to over %d rules", MOST_STEPS);
    }
    for (size_t i = 0; i < node_length(rules); i++) {
        const struct node *item = node_item(rules, i);
        correlation->steps[correlation->step_count++] =
            (struct step){sigma_rule_own(compiler->rule, slice_of(item->text)), item->line};
    }
    return true;
}

/* Gives each step the field of this name, or the one that an alias has for it. */
static bool read_key(struct compiler *compiler, const struct node *name,
                     const struct node *aliases) {
    struct correlation *correlation = compiler->rule->correlation;
    const struct node *alias = node_get(aliases, name->text);
    if (correlation->key_count == MOST_KEYS) {
        return compile_error(compiler, name, "it groups by and counts over %d fields", MOST_KEYS);
    }
    for (size_t i = 0; i < correlation->step_count; i++) {
        struct step *step = &correlation->steps[i];
        const struct node *field = alias ? node_get(alias, step->reference) : name;
        if (!field) {
            return compile_error(compiler, alias, "the alias \"%s\" has no field for \"%s\"",
                                 name->text, step->reference);
        }
        step->keys[correlation->key_count] =
            (struct key){sigma_rule_own(compiler->rule, slice_of(field->text)), field->line};
    }
    correlation->key_count++;
    return true;
}

static bool read_keys(struct compiler *compiler, const struct node *names,
                      const struct node *aliases) {
    for (size_t i = 0; names && i < node_length(names); i++) {
        if (!read_key(compiler, node_item(names, i), aliases)) {
            return false;
        }
    }
    return true;
}

static bool read_bound(struct compiler *compiler, const struct node *key,
                       const struct node *value) {
    enum { GT, GTE, LT, LTE, EQ, NEQ, BOUND_COUNT };
    static const char *const bounds[BOUND_COUNT] = {"gt", "gte", "lt", "lte", "eq", "neq"};
    struct correlation *correlation = compiler->rule->correlation;
    size_t bound = find_word(key->text, bounds, BOUND_COUNT);
    uint64_t number;
    if (bound == BOUND_COUNT) {
        return compile_error(compiler, key, "expected gt, gte, lt, lte, eq or neq, not \"%s\"",
                             key->text);
    }
    size_t most = correlation_measures(correlation) ? LARGEST_MEASURE : MOST_COUNTED;
    if (!slice_to_number(slice_of(value->text), 10, &number) || number > most) {
        return compile_error(compiler, value, "a count is a whole number up to %zu", most);
    }
    if (bound == GT || bound == GTE || bound == EQ) {
        correlation->least = size_max(correlation->least, number + (bound == GT));
    }
    if (bound == LT || bound == LTE || bound == EQ) {
        correlation->most = size_min(correlation->most, size_less(number, bound == LT));
    }
    correlation->unwanted = bound == NEQ ? number : correlation->unwanted;
    correlation->is_judged_at_end |= bound != GT && bound != GTE;
    return true;
}

static bool read_percentile(struct compiler *compiler, const struct node *condition) {
    struct correlation *correlation = compiler->rule->correlation;
    const struct node *node = node_get(condition, "percentile");
    uint64_t number = 0;
    bool is_sound = node && slice_to_number(slice_of(node->text), 10, &number) && number <= 100;
    correlation->percentile = number;
    return (correlation->type == VALUE_PERCENTILE ? is_sound : !node) ||
           compile_error(compiler, condition,
                         "value_percentile needs a percentile from 0 to 100, and no other has one");
}

static bool read_condition(struct compiler *compiler, const struct node *section) {
    struct correlation *correlation = compiler->rule->correlation;
    const struct node *condition = node_get(section, "condition");
    const struct node *field = node_get(condition, "field");
    correlation->condition_line = (condition ? condition : section)->line;
    correlation->least = !condition ? correlation->step_count : !correlation_measures(correlation);
    correlation->unwanted = SIZE_MAX;
    correlation->is_judged_at_end =
        correlation->type == VALUE_AVERAGE || correlation->type == VALUE_PERCENTILE;
    correlation->most = SIZE_MAX;
    if (!condition) {
        return correlation->type >= TEMPORAL || require(compiler, section, "condition");
    }
    if (correlation->type == TEMPORAL_ORDERED) {
        return compile_error(compiler, condition, "temporal_ordered takes no condition");
    }
    if (condition->kind != NODE_MAP || condition->count <= (field ? 2U : 0U)) {
        return compile_error(compiler, condition, "expected a condition such as {gte: 10}");
    }
    if ((correlation->type == VALUE_COUNT || correlation_measures(correlation)) !=
        (field && node_length(field))) {
        return compile_error(
            compiler, condition,
            "value_count needs a field, as do the other value_ types, and no other has one");
    }
    for (size_t i = 0; i < condition->count; i += 2) {
        if (strcmp(condition->items[i]->text, "field") != 0 &&
            strcmp(condition->items[i]->text, "percentile") != 0 &&
            !read_bound(compiler, condition->items[i], condition->items[i + 1])) {
            return false;
        }
    }
    return read_percentile(compiler, condition) &&
           read_keys(compiler, field, node_get(section, "aliases"));
}

static bool read_generate(struct compiler *compiler, const struct node *generate) {
    return !generate || node_to_bool(generate, &compiler->rule->correlation->generates) ||
           compile_error(compiler, generate, "generate takes true or false");
}

bool compile_correlation(struct compiler *compiler, const struct node *document) {
    const struct node *section = node_get(document, "correlation");
    struct correlation *correlation = compiler->rule->correlation = allocate(sizeof *correlation);
    if (!check_keys(compiler, section) ||
        !read_type(compiler, require(compiler, section, "type")) ||
        !read_steps(compiler, require(compiler, section, "rules")) ||
        !read_timespan(compiler, require(compiler, section, "timespan")) ||
        !read_keys(compiler, node_get(section, "group-by"), node_get(section, "aliases"))) {
        return false;
    }
    correlation->group_key_count = correlation->key_count;
    /* The specification has `generate` beside the section, and pySigma inside it. */
    return read_condition(compiler, section) &&
           read_generate(compiler, node_get(document, "generate")) &&
           read_generate(compiler, node_get(section, "generate"));
}
