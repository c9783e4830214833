/* Compiling one document: what it is about, and its detection. */
#include <stdio.h>

#include "correlation.h"

enum { HEAVIEST = 100000, MOST_SEARCHES = 256, LONGEST_TEXT = 1024, MOST_LISTED = 16 };

char *sigma_rule_own(struct sigma_rule *rule, struct slice text) {
    return *ARRAY_ADD(rule->strings, rule->string_count) =
               string_copy(slice_first(slice_trim(text), LONGEST_TEXT));
}

static const char *own_value(struct sigma_rule *rule, const struct node *map, const char *key) {
    const struct node *node = node_get(map, key);
    node = node && node_length(node) ? node_item(node, 0) : NULL;
    return node && *node->text ? sigma_rule_own(rule, slice_of(node->text)) : NULL;
}

void sigma_rule_set_line(struct sigma_rule *rule, size_t line) {
    struct buffer place = {0};
    buffer_printf(&place, "%s:%zu", rule->file_name, line);
    rule->entry.place = sigma_rule_own(rule, buffer_slice(&place));
    buffer_free(&place);
}

void sigma_rule_skip(struct sigma_rule *rule, const char *reason) {
    rule->entry.skipped = sigma_rule_own(rule, slice_of(reason));
}

void sigma_rule_never_fires(struct sigma_rule *rule, size_t line, const char *format, ...) {
    char reason[ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    rule->entry.never = sigma_rule_own(rule, slice_of(reason));
    sigma_rule_set_line(rule, line);
}

static struct sigma_rule *rule_new(const char *file_name, size_t line) {
    struct sigma_rule *rule = allocate(sizeof *rule);
    rule->file_name = sigma_rule_own(rule, slice_of(file_name));
    sigma_rule_set_line(rule, line);
    return rule;
}

struct sigma_rule *sigma_rule_skipped(const char *file_name, size_t line, const char *reason) {
    struct sigma_rule *rule = rule_new(file_name, line);
    rule->entry.info = (struct rule_info){.id = "-", .name = ""};
    sigma_rule_skip(rule, reason);
    return rule;
}

/* attack.t1048.003 gives T1048.003. */
static char *technique_of(struct sigma_rule *rule, struct slice tag) {
    bool is_technique =
        slice_starts_nocase(tag, "attack.t") && is_digit(slice_at(tag, strlen("attack.t")));
    char *technique =
        is_technique ? sigma_rule_own(rule, slice_from(tag, strlen("attack."))) : NULL;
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
    rule->name = own_value(rule, document, "name");
    title = title ? title : rule->name;
    info->name = title ? title : "";
    info->id = info->uuid = own_value(rule, document, "id");
    if (!info->id) {
        event_id_make(slice_of(info->name), made_id);
        info->id = sigma_rule_own(rule, slice_of(made_id));
    }
    info->description = own_value(rule, document, "description");
    info->author = own_value(rule, document, "author");
    info->techniques = rule->techniques = allocate((MOST_LISTED + 1) * sizeof(char *));
    info->references = rule->references = allocate((MOST_LISTED + 1) * sizeof(char *));
    read_list(rule, node_get(document, "tags"), technique_of, rule->techniques);
    read_list(rule, node_get(document, "references"), sigma_rule_own, rule->references);
}

static bool check_head(struct compiler *compiler, const struct node *document) {
    const struct node *level = node_get(document, "level");
    struct rule_info *info = &compiler->rule->entry.info;
    if (node_get(document, "action") || node_get(document, "filter")) {
        return compile_error(compiler, document, "filters and rule collections are not supported");
    }
    if (!*info->name) {
        return compile_error(compiler, document, "it has no title");
    }
    info->level = level ? LEVEL_LOW : LEVEL_MEDIUM;
    return !level || slice_is(slice_of(level->text), "informational") ||
           level_parse(slice_of(level->text), &info->level) ||
           compile_error(compiler, level, "unknown level \"%s\"", level->text);
}

static bool read_source(struct compiler *compiler, const struct node *document) {
    const struct node *logsource = node_get(document, "logsource");
    compiler->rule->source = log_source_of(logsource);
    return compiler->rule->source != SOURCE_COUNT ||
           compile_error(compiler, logsource ? logsource : document,
                         "its logsource is not the category proxy, webserver, dns, dns_query, "
                         "network_connection or firewall, nor Zeek's http or dns");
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
                                     : "timeframes are not supported; write a correlation rule");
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
    struct test *root = compiler->rule->root = compile_condition(compiler, condition);
    if (root && root->weight > HEAVIEST) {
        return compile_error(compiler, condition, "it has over %d tests", HEAVIEST);
    }
    if (root) {
        check_can_fire(compiler, condition);
    }
    return root;
}

struct sigma_rule *sigma_rule_compile(const char *file_name, const struct node *document,
                                      bool has_processes) {
    struct sigma_rule *rule = rule_new(file_name, document->line);
    struct compiler compiler = {.rule = rule, .has_processes = has_processes};
    read_info(rule, document);
    bool is_sound =
        check_head(&compiler, document) &&
        (node_get(document, "correlation")
             ? compile_correlation(&compiler, document)
             : read_source(&compiler, document) && compile_detection(&compiler, document));
    if (!is_sound) {
        sigma_rule_set_line(rule, compiler.error_line);
        sigma_rule_skip(rule, compiler.error);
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
    free(rule->correlation);
    free(rule->tests);
    free(rule->strings);
    free(rule->techniques);
    free(rule->references);
    free(rule);
}
