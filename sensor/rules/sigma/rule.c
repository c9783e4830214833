/* Compiling one document: what it is about, and its detection. */
#include "tree.h"

enum { HEAVIEST = 100000, MOST_SEARCHES = 256, LONGEST_TEXT = 1024, MOST_LISTED = 16 };

static char *own(struct sigma_rule *rule, struct slice text) {
    return *ARRAY_ADD(rule->strings, rule->string_count) =
               string_copy(slice_first(slice_trim(text), LONGEST_TEXT));
}

static const char *own_value(struct sigma_rule *rule, const struct node *map, const char *key) {
    const struct node *node = node_get(map, key);
    node = node && node_length(node) ? node_item(node, 0) : NULL;
    return node && *node->text ? own(rule, slice_of(node->text)) : NULL;
}

static void set_place(struct sigma_rule *rule, const char *file_name, size_t line) {
    struct buffer place = {0};
    buffer_printf(&place, "%s:%zu", file_name, line);
    rule->entry.place = own(rule, buffer_slice(&place));
    buffer_free(&place);
}

void sigma_rule_skip(struct sigma_rule *rule, const char *reason) {
    rule->entry.skipped = own(rule, slice_of(reason));
}

struct sigma_rule *sigma_rule_skipped(const char *file_name, size_t line, const char *reason) {
    struct sigma_rule *rule = allocate(sizeof *rule);
    rule->entry.info = (struct rule_info){.id = "-", .name = ""};
    set_place(rule, file_name, line);
    sigma_rule_skip(rule, reason);
    return rule;
}

/* attack.t1048.003 gives T1048.003. */
static char *technique_of(struct sigma_rule *rule, struct slice tag) {
    bool is_technique =
        slice_starts_nocase(tag, "attack.t") && is_digit(slice_at(tag, strlen("attack.t")));
    char *technique = is_technique ? own(rule, slice_from(tag, strlen("attack."))) : NULL;
    if (technique) {
        technique[0] = 'T';
    }
    return technique;
}

static void read_list(struct sigma_rule *rule, const struct node *list,
                      char *(*convert)(struct sigma_rule *, struct slice), const char **items) {
    for (size_t i = 0, count = 0; list && i < node_length(list) && count < MOST_LISTED; i++) {
        items[count] = convert(rule, slice_of(node_item(list, i)->text));
        count += items[count] != NULL;
    }
}

static void read_info(struct sigma_rule *rule, const struct node *document) {
    struct rule_info *info = &rule->entry.info;
    const char *title = own_value(rule, document, "title");
    char made_id[EVENT_ID_SIZE];
    info->name = title ? title : "";
    info->id = info->uuid = own_value(rule, document, "id");
    if (!info->id) {
        event_id_make(slice_of(info->name), made_id);
        info->id = own(rule, slice_of(made_id));
    }
    info->description = own_value(rule, document, "description");
    info->author = own_value(rule, document, "author");
    info->techniques = rule->techniques = allocate((MOST_LISTED + 1) * sizeof(char *));
    info->references = rule->references = allocate((MOST_LISTED + 1) * sizeof(char *));
    read_list(rule, node_get(document, "tags"), technique_of, rule->techniques);
    read_list(rule, node_get(document, "references"), own, rule->references);
}

static bool read_kind(struct compiler *compiler, const struct node *document) {
    static const char *const categories[SIGMA_CATEGORY_COUNT] = {
        [SIGMA_PROXY] = "proxy", [SIGMA_DNS] = "dns", [SIGMA_CONNECTION] = "network_connection"};
    const struct node *category = node_get(node_get(document, "logsource"), "category");
    const struct node *level = node_get(document, "level");
    struct sigma_rule *rule = compiler->rule;
    if (node_get(document, "correlation") || node_get(document, "action") ||
        node_get(document, "filter")) {
        return compile_error(compiler, document,
                             "correlations, filters and rule collections are not supported");
    }
    if (!*rule->entry.info.name) {
        return compile_error(compiler, document, "it has no title");
    }
    rule->entry.info.level = level ? LEVEL_LOW : LEVEL_MEDIUM;
    if (level && !slice_is(slice_of(level->text), "informational") &&
        !level_parse(slice_of(level->text), &rule->entry.info.level)) {
        return compile_error(compiler, level, "unknown level \"%s\"", level->text);
    }
    for (rule->category = 0; category && rule->category < SIGMA_CATEGORY_COUNT; rule->category++) {
        if (categories[rule->category] &&
            slice_is(slice_of(category->text), categories[rule->category])) {
            return true;
        }
    }
    return compile_error(compiler, category ? category : document,
                         "its logsource category is not proxy, dns or network_connection");
}

static struct test *compile_detection(struct compiler *compiler, const struct node *document) {
    const struct node *detection = node_get(document, "detection");
    const struct node *condition = node_get(detection, "condition");
    if (!condition) {
        return compile_error(compiler, detection ? detection : document,
                             "it has no detection with a condition");
    }
    for (size_t i = 0; i < detection->count; i += 2) {
        const struct node *name = detection->items[i];
        if (strcmp(name->text, "timeframe") == 0 || compiler->search_count == MOST_SEARCHES) {
            return compile_error(compiler, name,
                                 compiler->search_count == MOST_SEARCHES
                                     ? "too many searches"
                                     : "timeframes are not supported");
        }
        if (strcmp(name->text, "condition") != 0) {
            struct test *test = compile_search(compiler, detection->items[i + 1]);
            if (!test) {
                return NULL;
            }
            *ARRAY_ADD(compiler->searches, compiler->search_count) =
                (struct named_search){name->text, test};
        }
    }
    struct test *root = compile_condition(compiler, condition);
    return root && root->weight > HEAVIEST
               ? compile_error(compiler, condition, "it has over %d tests", HEAVIEST)
               : root;
}

struct sigma_rule *sigma_rule_compile(const char *file_name, const struct node *document,
                                      bool has_processes) {
    struct sigma_rule *rule = allocate(sizeof *rule);
    struct compiler compiler = {
        .rule = rule, .has_processes = has_processes, .error_line = document->line};
    read_info(rule, document);
    rule->root = read_kind(&compiler, document) ? compile_detection(&compiler, document) : NULL;
    set_place(rule, file_name, compiler.error_line);
    if (!rule->root) {
        sigma_rule_skip(rule, compiler.error);
    } else if (rule->fields & (FIELD_BIT(FIELD_DNS_ANSWER) | FIELD_BIT(FIELD_DNS_CODE))) {
        rule->category = SIGMA_DNS_ANSWER;
    }
    free(compiler.searches);
    return rule;
}

void sigma_rule_free(struct sigma_rule *rule) {
    for (size_t i = 0; i < rule->test_count; i++) {
        free(rule->tests[i]->children);
        free(rule->tests[i]->symbols);
        pattern_free(rule->tests[i]->regex);
        free(rule->tests[i]);
    }
    for (size_t i = 0; i < rule->string_count; i++) {
        free(rule->strings[i]);
    }
    free(rule->tests);
    free(rule->strings);
    free(rule->techniques);
    free(rule->references);
    free(rule);
}
