/* `secret_formats`: users' own formats. They are part of the policy, which SIGHUP reloads. */
#include "keys.h"
#include "scan/secrets.h"

enum { LONGEST_NAME = 64, MOST_PREFIXES = 16 };

struct entry {
    char *kind, *pattern, *example;
    struct strings prefixes, hosts;
    bool in_request;
};

static bool is_name(struct slice text) {
    size_t len = 0;
    while (is_alnum(slice_at(text, len)) || is_one_of(slice_at(text, len), "-_.")) {
        len++;
    }
    return len && len == text.len && len <= LONGEST_NAME;
}

static bool check_entry(const struct reading_place *at, const struct node *node,
                        const struct entry *entry) {
    if (!entry->kind || !entry->prefixes.count || !entry->pattern || !entry->pattern[0]) {
        return BAD_VALUE(at, node, "a format needs `kind`, `prefix` and `pattern`");
    }
    if (!is_name(slice_of(entry->kind))) {
        return BAD_VALUE(at, node_get(node, "kind"),
                         "give `kind` as up to %d letters, digits and hyphens", LONGEST_NAME);
    }
    if (secret_format_of(entry->kind)) {
        return BAD_VALUE(at, node_get(node, "kind"), "\"%s\" is built in; choose another kind",
                         entry->kind);
    }
    if (entry->prefixes.count > MOST_PREFIXES) {
        return BAD_VALUE(at, node_get(node, "prefix"),
                         "more than %d prefixes; divide them among several formats", MOST_PREFIXES);
    }
    for (size_t i = 0; i < entry->prefixes.count; i++) {
        struct slice prefix = slice_of(entry->prefixes.items[i]);
        if (prefix.len < SHORTEST_LITERAL || !secret_is_token_text(prefix)) {
            return BAD_VALUE(
                at, node_item(node_get(node, "prefix"), i),
                "a prefix is plain text: %d or more letters, digits or _-.+/:@~!#$%%*^",
                SHORTEST_LITERAL);
        }
    }
    return true;
}

static const char *joined(struct buffer *text, const struct strings *strings) {
    for (size_t i = 0; i < strings->count; i++) {
        buffer_printf(text, "%s%s", i ? " " : "", strings->items[i]);
    }
    return buffer_string(text);
}

static bool add_entry(const struct reading_place *at, const struct node *node,
                      const struct entry *entry, struct secret_index *index) {
    struct buffer prefixes = {0};
    struct buffer hosts = {0};
    char error[128];
    struct secret_format format = {entry->kind, joined(&prefixes, &entry->prefixes), entry->pattern,
                                   joined(&hosts, &entry->hosts),
                                   SECRET_USERS_OWN | (entry->in_request ? SECRET_IN_REQUEST : 0)};
    bool is_added = secret_index_add(index, &format, error, sizeof error);
    buffer_free(&prefixes);
    buffer_free(&hosts);
    return is_added ||
           BAD_VALUE(at, node_get(node, "pattern"), "cannot use the pattern: %s", error);
}

/* The example is not repeated, since it may be a real key. */
static bool check_example(const struct reading_place *at, const struct node *node,
                          const struct entry *entry, const struct secret_index *index) {
    struct counters counters = {0};
    struct secret_scanner scanner = {pattern_matcher_new(&counters), index};
    struct secret secret = {0};
    bool is_found = secret_next(scanner, slice_of(entry->example), false, &secret) &&
                    strcmp(secret.format->kind, entry->kind) == 0;
    pattern_matcher_free(scanner.matcher);
    return is_found || BAD_VALUE(at, node_get(node, "example"),
                                 "the example would not be found; `pattern` must match all that "
                                 "follows the prefix, and a secret has at least %d characters",
                                 SHORTEST_SECRET);
}

static bool read_entry(const struct reading_place *at, const struct node *node,
                       struct secret_index *index) {
    static const struct key keys[] = {
        {"kind", read_string, offsetof(struct entry, kind)},
        {"prefix", read_strings, offsetof(struct entry, prefixes)},
        {"pattern", read_string, offsetof(struct entry, pattern)},
        {"hosts", read_strings, offsetof(struct entry, hosts)},
        {"in_request", read_flag, offsetof(struct entry, in_request)},
        {"example", read_string, offsetof(struct entry, example)},
        {0},
    };
    struct entry entry = {0};
    bool is_valid = read_keys(at, node, keys, &entry) && check_entry(at, node, &entry) &&
                    add_entry(at, node, &entry, index) &&
                    (!entry.example || check_example(at, node, &entry, index));
    free(entry.kind);
    free(entry.pattern);
    free(entry.example);
    strings_free(&entry.prefixes);
    strings_free(&entry.hosts);
    return is_valid;
}

bool read_secret_formats(const struct reading_place *at, const struct node *node,
                         const struct key *key, void *value) {
    const struct ruleset *ruleset = *(struct ruleset **)value;
    (void)key;
    if (node_length(node) > MOST_OWN_FORMATS) {
        return BAD_VALUE(at, node, "more than %d formats; one can have several prefixes",
                         MOST_OWN_FORMATS);
    }
    for (size_t i = 0; i < node_length(node); i++) {
        if (!read_entry(at, node_item(node, i), ruleset->policy->secrets)) {
            return false;
        }
    }
    return true;
}
