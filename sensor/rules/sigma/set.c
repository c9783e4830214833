/* A set of rules, and the filter that spares nearly all of them from being evaluated.
 *
 * Most rules cannot match unless one of a few literal texts is in some field. Four bytes of each
 * such text go into a table; one pass over an event's fields then names the rules that are worth
 * trying. */
#include "rules/ruleset.h"
#include "windows.h"

enum { CLUE_LEN = 4, CLUE_SLOTS = 1 << 16 };
#define NO_CLUES SIZE_MAX

struct clue {
    uint32_t bytes;
    uint16_t rule;
    uint8_t field;
    uint32_t next; /* in the same slot, counted from 1 */
};

struct category {
    size_t rule_count;
    uint16_t *always; /* rules without clues */
    size_t always_count;
    uint64_t clue_fields;
    uint64_t occupied[CLUE_SLOTS / 64];
    uint32_t *slots;
    struct clue *clues;
    size_t clue_count;
};

struct sigma_set {
    bool has_processes;
    struct sigma_rule **rules;
    size_t count;
    struct correlations correlations;
    struct category categories[SIGMA_CATEGORY_COUNT];
};

struct sigma_scratch {
    struct field_values fields;
    struct windows windows;
    struct rule_bits to_try, matches;
};

struct sigma_set *sigma_set_new(bool has_processes) {
    struct sigma_set *set = allocate(sizeof *set);
    set->has_processes = has_processes;
    return set;
}

static bool id_is_taken(const struct sigma_set *set, const char *id) {
    for (size_t i = 0; i < set->count; i++) {
        if (!set->rules[i]->entry.skipped && strcmp(set->rules[i]->entry.info.id, id) == 0) {
            return true;
        }
    }
    return rule_number(id) < RULE_COUNT;
}

static void add_rule(struct sigma_set *set, struct sigma_rule *rule) {
    if (!rule->entry.skipped && set->count >= MOST_RULES) {
        sigma_rule_skip(rule, "too many rules");
    } else if (!rule->entry.skipped && id_is_taken(set, rule->entry.info.id)) {
        sigma_rule_skip(rule, "another rule has the same id");
    }
    rule->number = set->count;
    *ARRAY_ADD(set->rules, set->count) = rule;
}

void sigma_set_add(struct sigma_set *set, const char *file_name, struct slice text) {
    struct yaml yaml;
    bool is_sound = yaml_tree_parse(text, &yaml);
    for (size_t i = 0; i < yaml.document_count; i++) {
        if (!yaml.documents[i]->is_null) {
            add_rule(set, sigma_rule_compile(file_name, yaml.documents[i], set->has_processes));
        }
    }
    if (!is_sound) {
        struct buffer reason = {0};
        buffer_printf(&reason, "%s; the rest of the file was not read", yaml.error);
        add_rule(set, sigma_rule_skipped(file_name, yaml.error_line, buffer_string(&reason)));
        buffer_free(&reason);
    }
    yaml_tree_free(&yaml);
}

/* Setting this bit folds case. It merges some signs too, which only adds rules to try. */
static uint32_t fold_case(uint32_t bytes) {
    return bytes | 0x20202020;
}

static size_t slot_of(uint32_t bytes, unsigned field) {
    return (bytes + field) * 0x9e3779b1U >> 16;
}

/* A guess at how often the bytes occur in ordinary traffic: letters more than digits and signs, and
 * pieces of the texts that are in every request most of all. */
static size_t commonness(const uint8_t bytes[CLUE_LEN]) {
    static const char everyday[] = "http://www.example.com/index.html?https://api.mozilla/5.0 "
                                   "(windows nt 10.0; win64; x64) python-requests/2.3 curl/ post "
                                   "true false";
    size_t score = slice_find(slice_of(everyday), slice_make(bytes, CLUE_LEN)) < sizeof everyday - 1
                       ? 1000
                       : 1;
    for (size_t i = 0; i < CLUE_LEN; i++) {
        score += is_lower(bytes[i]) ? 1U + is_one_of(bytes[i], "etaoinsr") : 0;
    }
    return score;
}

/* The rarest four bytes in a row that the pattern needs, and how common they are. */
static size_t best_clue(const struct test *test, uint32_t *clue) {
    size_t best = NO_CLUES;
    for (size_t at = 0; test->operation == OP_WILDCARD && at + CLUE_LEN <= test->symbol_count;
         at++) {
        uint8_t bytes[CLUE_LEN];
        size_t len = 0;
        for (; len < CLUE_LEN && test->symbols[at + len] < ANY_RUN; len++) {
            bytes[len] = (uint8_t)to_lower(test->symbols[at + len]);
        }
        if (len == CLUE_LEN && commonness(bytes) < best) {
            best = commonness(bytes);
            memcpy(clue, bytes, CLUE_LEN);
        }
    }
    return best;
}

/* How common the clues are, of which one must be present for the test to hold. For an AND, `chosen`
 * gets the child that supplies them. */
static size_t clue_cost(const struct test *test, const struct test **chosen) {
    uint32_t unused;
    if (test->operation != OP_AND && test->operation != OP_OR) {
        return best_clue(test, &unused);
    }
    size_t total = test->operation == OP_AND ? NO_CLUES : 0;
    for (size_t i = 0; i < test->child_count; i++) {
        const struct test *below;
        size_t cost = clue_cost(test->children[i], &below);
        if (test->operation == OP_OR && cost == NO_CLUES) {
            return NO_CLUES;
        }
        if (test->operation == OP_OR) {
            total += cost;
        } else if (cost < total) {
            total = cost;
            *chosen = test->children[i];
        }
    }
    return total;
}

static void add_clues(struct category *category, const struct test *test, uint16_t rule) {
    const struct test *chosen = NULL;
    uint32_t bytes = 0;
    if (test->operation == OP_OR) {
        for (size_t i = 0; i < test->child_count; i++) {
            add_clues(category, test->children[i], rule);
        }
    } else if (test->operation == OP_AND && clue_cost(test, &chosen) != NO_CLUES && chosen) {
        add_clues(category, chosen, rule);
    } else if (best_clue(test, &bytes) != NO_CLUES) {
        size_t slot = slot_of(fold_case(bytes), test->field);
        *ARRAY_ADD(category->clues, category->clue_count) =
            (struct clue){fold_case(bytes), rule, (uint8_t)test->field, category->slots[slot]};
        category->slots[slot] = (uint32_t)category->clue_count;
        category->occupied[slot / 64] |= (uint64_t)1 << slot % 64;
        category->clue_fields |= FIELD_BIT(test->field);
    }
}

void sigma_set_seal(struct sigma_set *set) {
    set->correlations = correlations_link(set->rules, set->count, set->has_processes);
    for (size_t i = 0; i < set->count; i++) {
        const struct sigma_rule *rule = set->rules[i];
        const struct test *chosen;
        if (rule->entry.skipped || rule->correlation) {
            continue;
        }
        struct category *category =
            &set->categories[log_source_category(rule->source, rule->fields)];
        if (category->rule_count++ == 0) {
            category->slots = allocate(CLUE_SLOTS * sizeof *category->slots);
        }
        if (clue_cost(rule->root, &chosen) == NO_CLUES) {
            *ARRAY_ADD(category->always, category->always_count) = (uint16_t)i;
        } else {
            add_clues(category, rule->root, (uint16_t)i);
        }
    }
}

void sigma_set_free(struct sigma_set *set) {
    if (!set) {
        return;
    }
    for (size_t i = 0; i < set->count; i++) {
        sigma_rule_free(set->rules[i]);
    }
    for (size_t i = 0; i < SIGMA_CATEGORY_COUNT; i++) {
        free(set->categories[i].always);
        free(set->categories[i].slots);
        free(set->categories[i].clues);
    }
    free(set->correlations.rules);
    free(set->rules);
    free(set);
}

const struct sigma_entry *sigma_set_entry(const struct sigma_set *set, size_t index) {
    return index < set->count ? &set->rules[index]->entry : NULL;
}

bool sigma_has_rules(const struct sigma_set *set, enum sigma_category category) {
    return set->categories[category].rule_count > 0;
}

bool sigma_window_matches(const struct sigma_set *set, const struct sigma_closed_window *window,
                          struct sigma_match *match) {
    return set && correlations_judge(&set->correlations, window, match);
}

struct sigma_scratch *sigma_scratch_new(struct clock *clock, struct counters *counters,
                                        size_t most_bytes, sigma_close_handler *closed) {
    struct sigma_scratch *scratch = allocate(sizeof *scratch);
    scratch->windows = (struct windows){clock, counters, most_bytes, closed};
    return scratch;
}

void sigma_scratch_free(struct sigma_scratch *scratch) {
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        buffer_free(&scratch->fields.rooms[i]);
    }
    windows_free(&scratch->windows);
    free(scratch);
}

static void find_clues(const struct category *category, struct sigma_scratch *scratch,
                       enum sigma_field field) {
    struct slice value = field_value(&scratch->fields, field);
    for (size_t at = 0; at + CLUE_LEN <= value.len; at++) {
        uint32_t bytes;
        memcpy(&bytes, value.data + at, CLUE_LEN);
        bytes = fold_case(bytes);
        size_t slot = slot_of(bytes, field);
        for (uint32_t n = category->occupied[slot / 64] >> slot % 64 & 1 ? category->slots[slot]
                                                                         : 0;
             n; n = category->clues[n - 1].next) {
            if (category->clues[n - 1].bytes == bytes && category->clues[n - 1].field == field) {
                rule_bits_add(&scratch->to_try, category->clues[n - 1].rule);
            }
        }
    }
}

static bool is_due(const struct sigma_rule *rule, const struct sigma_event *event) {
    /* A rule on the process is not tried without one: `not Image` would otherwise be a guess. */
    if (rule->fields & PROCESS_FIELDS && !process_is_known(event->process)) {
        return false;
    }
    return event->part !=
           (rule->fields & REPLY_FIELDS ? SIGMA_RULES_ON_REQUEST : SIGMA_RULES_ON_REPLY);
}

size_t sigma_evaluate(const struct sigma_set *set, struct sigma_scratch *scratch,
                      struct pattern_matcher *matcher, enum sigma_category category,
                      const struct sigma_event *event, const struct sigma_listener *listener) {
    const struct category *rules_in = &set->categories[category];
    struct matching matching = {&scratch->fields, listener, &scratch->matches, &scratch->windows};
    size_t words = (size_min(set->count, MOST_RULES) + 63) / 64;
    scratch->fields.event = event;
    scratch->fields.known = 0;
    for (size_t i = 0; i < rules_in->always_count; i++) {
        rule_bits_add(&scratch->to_try, rules_in->always[i]);
    }
    for (uint64_t fields = rules_in->clue_fields; fields; fields &= fields - 1) {
        find_clues(rules_in, scratch, (enum sigma_field)__builtin_ctzll(fields));
    }
    for (size_t word = 0; word < words; word++) {
        for (uint64_t *bits = &scratch->to_try.words[word]; *bits; *bits &= *bits - 1) {
            const struct sigma_rule *rule = set->rules[word * 64 + (size_t)__builtin_ctzll(*bits)];
            if (is_due(rule, event) && test_holds(rule->root, &scratch->fields, matcher)) {
                matching_add(&matching, rule, &(struct sigma_match){&rule->entry.info});
            }
        }
    }
    if (matching.is_counted) {
        correlations_count(&set->correlations, &matching);
        memset(scratch->matches.words, 0, words * sizeof(uint64_t));
    }
    return matching.marks_read;
}
