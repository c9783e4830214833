/* Handing an event's matches to the correlations: its group in each, and what is counted of it. */
#include "windows.h"

#define NAME_FIELDS                                                                     \
    (FIELD_BIT(FIELD_HOST) | FIELD_BIT(FIELD_HOST_HEADER) | FIELD_BIT(FIELD_DNS_NAME) | \
     FIELD_BIT(FIELD_DNS_SITE))

/* Each value of a list is counted by itself, up to so many in one event. */
enum { MOST_VALUES = 64 };

void matching_add(struct matching *matching, const struct sigma_rule *rule,
                  const struct sigma_match *match) {
    const struct sigma_listener *listener = matching->listener;
    if (!rule->entry.is_silent) {
        listener->matched(listener->context, match);
    }
    if (rule->is_counted && !listener->is_allowed(listener->context, match->rule)) {
        rule_bits_add(matching->counted, rule->number);
        matching->is_counted = true;
    }
}

static struct sigma_match match_of(const struct sigma_rule *rule, size_t count, uint64_t group) {
    static const char *const units[TYPE_COUNT] = {
        "event", "distinct value", "in sum", "on average", "at its percentile", "rule", "step"};
    const struct correlation *correlation = rule->correlation;
    return (struct sigma_match){&rule->entry.info,
                                correlation->timespan,
                                units[correlation->type],
                                count,
                                group,
                                correlation_measures(correlation)};
}

/* A name is the same in any case, and resolvers vary that on purpose. */
static uint64_t hash_value(enum sigma_field field, struct slice value, uint64_t seed) {
    uint8_t lower[DNS_MAX_NAME];
    return hash_bytes(
        FIELD_BIT(field) & NAME_FIELDS ? slice_to_lower(value, lower, sizeof lower) : value, seed);
}

/* False if the event lacks one of the fields. */
static bool hash_keys(struct field_values *fields, const struct key *keys, size_t count,
                      uint64_t *hash) {
    for (size_t i = 0; i < count; i++) {
        struct slice value = field_value(fields, keys[i].field);
        if (!value.data) {
            return false;
        }
        *hash = hash_value(keys[i].field, value, *hash);
    }
    return true;
}

static bool find_group(const struct matching *matching, const struct correlation *correlation,
                       const struct step *step, uint64_t *group) {
    size_t number = step->rule->number;
    *group = HASH_OBJECT(correlation->fingerprint, matching->fields->event->agent);
    return matching->counted->words[number / 64] >> number % 64 & 1 &&
           hash_keys(matching->fields, step->keys, correlation->group_key_count, group);
}

static bool add_values(struct matching *matching, const struct correlation *correlation,
                       const struct step *step, uint64_t group) {
    const struct key *last = &step->keys[correlation->key_count - 1];
    const struct key *first = &step->keys[correlation->group_key_count];
    struct slice values = field_value(matching->fields, last->field);
    uint64_t seed = group;
    bool has_more =
        values.data && hash_keys(matching->fields, first, (size_t)(last - first), &seed);
    for (size_t i = 0; has_more && i<MOST_VALUES; i++, has_more = values.len> 0) {
        struct mark mark = {matching->fields->event->time,
                            hash_value(last->field, field_take(last->field, &values), seed)};
        if (windows_add(matching, correlation, group, mark)) {
            return true;
        }
    }
    matching->windows->counters->limit_correlations += has_more;
    return false;
}

static bool add_number(struct matching *matching, const struct correlation *correlation,
                       const struct step *step, uint64_t group) {
    struct slice value =
        field_value(matching->fields, step->keys[correlation->key_count - 1].field);
    uint64_t number;
    return value.data && slice_to_number(value, 10, &number) &&
           windows_add(
               matching, correlation, group,
               (struct mark){matching->fields->event->time, size_min(number, LARGEST_MEASURE)});
}

/* `steps` are those that the event fits, as bits. It is one event, however many they are. */
static bool add_event(struct matching *matching, const struct correlation *correlation,
                      uint64_t steps, uint64_t group) {
    int64_t time = matching->fields->event->time;
    if (correlation->type == EVENT_COUNT || correlation->type == TEMPORAL_ORDERED) {
        return windows_add(matching, correlation, group, (struct mark){time, steps});
    }
    if (correlation_measures(correlation)) {
        return add_number(matching, correlation, &correlation->steps[__builtin_ctzll(steps)],
                          group);
    }
    for (; steps; steps &= steps - 1) {
        size_t step = (size_t)__builtin_ctzll(steps);
        if (correlation->type == TEMPORAL
                ? windows_add(matching, correlation, group, (struct mark){time, step})
                : add_values(matching, correlation, &correlation->steps[step], group)) {
            return true;
        }
    }
    return false;
}

static void count_in(const struct sigma_rule *rule, struct matching *matching) {
    const struct correlation *correlation = rule->correlation;
    const struct sigma_listener *listener = matching->listener;
    uint64_t groups[MOST_STEPS] = {0}; /* aliases can put one event into several */
    uint64_t left = 0;
    for (size_t i = 0; i < correlation->step_count; i++) {
        left |= (uint64_t)find_group(matching, correlation, &correlation->steps[i], &groups[i])
                << i;
    }
    if (left && listener->is_allowed(listener->context, &rule->entry.info)) {
        return;
    }
    while (left) {
        uint64_t group = groups[__builtin_ctzll(left)];
        uint64_t steps = 0;
        for (size_t i = 0; i < correlation->step_count; i++) {
            steps |= left & (uint64_t)(groups[i] == group) << i;
        }
        left &= ~steps;
        if (add_event(matching, correlation, steps, group)) {
            struct sigma_match match = match_of(
                rule, correlation->type == VALUE_SUM ? matching->sum : correlation->least, group);
            matching_add(matching, rule, &match);
        }
    }
}

void correlations_count(const struct correlations *correlations, struct matching *matching) {
    for (size_t i = 0; i < correlations->count; i++) {
        count_in(correlations->rules[i], matching);
    }
}

bool correlations_judge(const struct correlations *correlations,
                        const struct sigma_closed_window *window, struct sigma_match *match) {
    for (size_t i = 0; i < correlations->count; i++) {
        const struct correlation *correlation = correlations->rules[i]->correlation;
        if (correlation->fingerprint == window->correlation) {
            *match = match_of(correlations->rules[i], window->count, window->group);
            return window->count >= correlation->least && window->count <= correlation->most &&
                   window->count != correlation->unwanted;
        }
    }
    return false;
}
