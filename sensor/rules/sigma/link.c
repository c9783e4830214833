/* Once all files are read: joining each correlation to the rules and fields that it names. */
#include "base/table.h"
#include "base/text.h"
#include "correlation.h"

enum { DEEPEST = 16 };

struct linker {
    struct sigma_rule **rules;
    size_t count;
    bool has_processes;
    struct correlations linked;
};

static bool refuse(struct sigma_rule *rule, size_t line, const char *reason) {
    sigma_rule_set_line(rule, line);
    sigma_rule_skip(rule, reason);
    return false;
}

static bool refuse_step(struct sigma_rule *rule, const struct step *step, const char *fault) {
    char reason[ERROR_SIZE];
    SET_TEXT(reason, "the rule \"%.80s\" %s", step->reference, fault);
    return refuse(rule, step->line, reason);
}

/* A name need only be unique in its file. Returns how many rules fit best. */
static size_t find_rule(const struct linker *linker, const struct sigma_rule *from,
                        struct step *step) {
    size_t found = 0;
    int best = 0;
    for (size_t i = 0; i < linker->count; i++) {
        struct sigma_rule *rule = linker->rules[i];
        bool has_id = strcmp(rule->entry.info.id, step->reference) == 0;
        if (!has_id && (!rule->name || strcmp(rule->name, step->reference) != 0)) {
            continue;
        }
        int fit =
            has_id ? 3 + !rule->entry.skipped : 1 + (strcmp(rule->file_name, from->file_name) == 0);
        found = fit > best ? 1 : found + (fit == best);
        step->rule = fit > best ? rule : step->rule;
        best = fit > best ? fit : best;
    }
    return found;
}

static unsigned sources_of(const struct sigma_rule *rule) {
    return rule->correlation ? rule->correlation->sources : 1U << rule->source;
}

static bool link_keys(const struct linker *linker, struct sigma_rule *rule, struct step *step) {
    char error[ERROR_SIZE];
    for (struct key *key = step->keys; key < step->keys + MOST_KEYS && key->name; key++) {
        for (unsigned sources = sources_of(step->rule); sources; sources &= sources - 1) {
            const struct field_name *name =
                field_named((enum log_source)__builtin_ctz(sources), slice_of(key->name),
                            linker->has_processes, error, sizeof error);
            if (!name) {
                return refuse(rule, key->line, error);
            }
            key->field = name->field;
        }
    }
    return true;
}

static void link_rule(struct linker *linker, struct sigma_rule *rule, int depth);

static bool link_step(struct linker *linker, struct sigma_rule *rule, struct step *step,
                      int depth) {
    size_t found = find_rule(linker, rule, step);
    if (found != 1) {
        return refuse_step(rule, step, found ? "is one of several of that name" : "is not loaded");
    }
    const struct correlation *inner = step->rule->correlation;
    if (inner && (inner->state == LINKING || depth == DEEPEST)) {
        return refuse_step(rule, step, "leads in a circle, or too deep");
    }
    link_rule(linker, step->rule, depth + 1);
    if (step->rule->entry.skipped) {
        return refuse_step(rule, step, "was skipped");
    }
    if (inner && inner->is_judged_at_end) {
        return refuse_step(rule, step, "has lt, lte, eq or neq, so it cannot be counted in turn");
    }
    return link_keys(linker, rule, step);
}

static uint64_t fingerprint_of(const struct sigma_rule *rule) {
    const struct correlation *correlation = rule->correlation;
    const uint64_t numbers[] = {correlation->type,
                                (uint64_t)correlation->span,
                                correlation->least,
                                correlation->most,
                                correlation->unwanted,
                                correlation->is_judged_at_end,
                                correlation->group_key_count,
                                correlation->percentile};
    uint64_t hash = hash_bytes(slice_of(rule->entry.info.id), HASH_OBJECT(numbers, 0));
    for (size_t i = 0; i < correlation->step_count; i++) {
        hash = hash_bytes(slice_of(correlation->steps[i].reference), hash);
        for (size_t k = 0; k < correlation->key_count; k++) {
            hash = HASH_OBJECT(correlation->steps[i].keys[k].field, hash);
        }
    }
    return hash;
}

/* Whether all that a step counts is the same throughout a group. */
static bool counts_one_value(const struct correlation *correlation, const struct step *step) {
    uint64_t fixed = 0;
    uint64_t counted = 0;
    for (size_t k = 0; k < correlation->key_count; k++) {
        *(k < correlation->group_key_count ? &fixed : &counted) |= FIELD_BIT(step->keys[k].field);
    }
    return counted && !(counted & ~(fixed & ~LIST_FIELDS));
}

static void check_count(struct sigma_rule *rule) {
    const struct correlation *correlation = rule->correlation;
    const struct step *dead = NULL;
    size_t live = 0;
    bool has_one_value = true;
    for (size_t i = 0; i < correlation->step_count; i++) {
        const struct step *step = &correlation->steps[i];
        dead = step->rule->entry.never ? step : dead;
        live += !step->rule->entry.never;
        has_one_value &= counts_one_value(correlation, step);
    }
    bool is_temporal = correlation->type >= TEMPORAL;
    if (correlation->least > correlation->most ||
        (is_temporal && correlation->least > correlation->step_count)) {
        sigma_rule_never_fires(rule, correlation->condition_line,
                               "no count meets the condition; counting starts with a first event");
    } else if (dead && live < (is_temporal ? correlation->least : 1)) {
        sigma_rule_never_fires(rule, dead->line, "nor can the rule \"%.80s\"", dead->reference);
    } else if (has_one_value && !correlation_measures(correlation) && correlation->least > 1) {
        sigma_rule_never_fires(rule, correlation->condition_line,
                               "it counts the values of a field that it groups by");
    }
}

static void link_rule(struct linker *linker, struct sigma_rule *rule, int depth) {
    struct correlation *correlation = rule->correlation;
    if (!correlation || rule->entry.skipped || correlation->state != UNLINKED) {
        return;
    }
    correlation->state = LINKING;
    for (size_t i = 0; i < correlation->step_count && !rule->entry.skipped; i++) {
        struct step *step = &correlation->steps[i];
        if (link_step(linker, rule, step, depth)) {
            correlation->sources |= sources_of(step->rule);
        }
    }
    correlation->state = LINKED;
    if (!rule->entry.skipped) {
        correlation->fingerprint = fingerprint_of(rule);
        check_count(rule);
        *ARRAY_ADD(linker->linked.rules, linker->linked.count) = rule;
    }
}

/* A rule waits for the reply if a correlation takes a field from that. */
static void mark_steps(const struct sigma_rule *rule) {
    const struct correlation *correlation = rule->correlation;
    for (size_t i = 0; i < correlation->step_count; i++) {
        const struct step *step = &correlation->steps[i];
        struct sigma_rule *counted = step->rule;
        counted->entry.is_silent =
            !correlation->generates && (counted->entry.is_silent || !counted->is_counted);
        counted->is_counted = true;
        counted->fields |= rule->fields;
        for (size_t k = 0; k < correlation->key_count; k++) {
            counted->fields |= FIELD_BIT(step->keys[k].field) & ~PROCESS_FIELDS;
        }
    }
}

struct correlations correlations_link(struct sigma_rule **rules, size_t count, bool has_processes) {
    struct linker linker = {rules, count, has_processes};
    for (size_t i = 0; i < count; i++) {
        link_rule(&linker, rules[i], 0);
    }
    for (size_t i = linker.linked.count; i > 0; i--) {
        mark_steps(linker.linked.rules[i - 1]);
    }
    return linker.linked;
}
