#include "keys.h"

enum { LONGEST_WORD = 64 };

void value_error(const struct reading_place *at, const struct node *node, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    if (at->file) {
        buffer_printf(&text, "%s:%zu: ", at->file, node->line);
    }
    if (at->key) {
        buffer_printf(&text, "%s: ", at->key);
    }
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    problem_set(at->problem, "%s", buffer_string(&text));
    buffer_free(&text);
}

/* Levenshtein's, one row at a time. */
static size_t edit_distance(struct slice a, struct slice b) {
    size_t row[LONGEST_WORD + 1];
    b = slice_first(b, LONGEST_WORD);
    for (size_t j = 0; j <= b.len; j++) {
        row[j] = j;
    }
    for (size_t i = 0; i < size_min(a.len, LONGEST_WORD); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.len; j++) {
            size_t replaced = diagonal + (to_lower(a.data[i]) != to_lower(b.data[j - 1]));
            diagonal = row[j];
            row[j] = size_min(replaced, size_min(row[j], row[j - 1]) + 1);
        }
    }
    return 2 * row[b.len] + (slice_at(a, 0) != slice_at(b, 0)); /* the first letter breaks a tie */
}

void keep_nearest(const char *word, const char *name, const char **nearest) {
    if (!*nearest || edit_distance(slice_of(word), slice_of(name)) <
                         edit_distance(slice_of(word), slice_of(*nearest))) {
        *nearest = name;
    }
}

static const struct key *find_key(const struct reading_place *at, const struct node *name,
                                  const struct key *keys) {
    const char *nearest = NULL;
    for (const struct key *key = keys; key->name; key++) {
        if (strcmp(key->name, name->text) == 0) {
            return key;
        }
        keep_nearest(name->text, key->name, &nearest);
    }
    value_error(at, name, "unknown key \"%s\"; did you mean \"%s\"?", name->text, nearest);
    return NULL;
}

bool read_keys(const struct reading_place *at, const struct node *map, const struct key *keys,
               void *base) {
    if (map->kind != NODE_MAP && !map->is_null) {
        return BAD_VALUE(at, map, "expected keys with values, such as `%s: ...`", keys->name);
    }
    for (size_t i = 0; i < map->count; i += 2) {
        const struct key *key = find_key(at, map->items[i], keys);
        if (!key || !key->read(&(struct reading_place){at->file, key->name, at->problem},
                               map->items[i + 1], key, (char *)base + key->offset)) {
            return false;
        }
    }
    return true;
}

bool read_section(const struct reading_place *at, const struct node *node, const struct key *key,
                  void *value) {
    return read_keys(at, node, key->inner, value);
}

bool require_scalar(const struct reading_place *at, const struct node *node) {
    if (node->kind != NODE_SCALAR) {
        return BAD_VALUE(at, node, "expected a single value; quote it if it holds : [ or {");
    }
    return !node->is_null || BAD_VALUE(at, node, "the value is missing");
}

int read_choice(const struct reading_place *at, const struct node *node,
                const char *const *choices) {
    struct buffer all = {0};
    const char *nearest = NULL;
    if (!require_scalar(at, node)) {
        return -1;
    }
    for (int i = 0; choices[i]; i++) {
        if (slice_is(slice_of(node->text), choices[i])) {
            buffer_free(&all);
            return i;
        }
        keep_nearest(node->text, choices[i], &nearest);
        buffer_printf(&all, "%s%s", i ? ", " : "", choices[i]);
    }
    value_error(at, node, "\"%s\" is not one of %s; did you mean \"%s\"?", node->text,
                buffer_string(&all), nearest);
    buffer_free(&all);
    return -1;
}

bool read_string(const struct reading_place *at, const struct node *node, const struct key *key,
                 void *value) {
    char **string = value;
    (void)key;
    if (!require_scalar(at, node)) {
        return false;
    }
    free(*string);
    *string = string_copy(slice_of(node->text));
    return true;
}

bool read_strings(const struct reading_place *at, const struct node *node, const struct key *key,
                  void *value) {
    struct strings *strings = value;
    for (size_t i = 0; i < node_length(node); i++) {
        if (!read_string(at, node_item(node, i), key, ARRAY_ADD(strings->items, strings->count))) {
            return false;
        }
    }
    return true;
}

static size_t size_of_unit(struct slice unit) {
    static const char letters[] = "kmg";
    int letter = to_lower(slice_at(unit, 0));
    struct slice rest = slice_from(unit, 1);
    if (!is_one_of(letter, letters) ||
        !(!rest.len || slice_is(rest, "b") || slice_is(rest, "ib"))) {
        return unit.len ? 0 : 1;
    }
    return KIB << 10 * (strchr(letters, letter) - letters);
}

bool read_number(const struct reading_place *at, const struct node *node, const struct key *key,
                 void *value) {
    struct slice text = slice_of(node->text);
    struct slice digits = slice_take(&text, strspn(node->text, "0123456789"));
    bool is_size = slice_ends_nocase(slice_of(key->name), "_bytes");
    size_t unit = is_size || !text.len ? size_of_unit(slice_trim(text)) : 0;
    uint64_t number;
    if (!require_scalar(at, node)) {
        return false;
    }
    if (!unit || !slice_to_number(digits, 10, &number) || number > key->most / unit ||
        number * unit < key->least) {
        return BAD_VALUE(at, node, "\"%s\" is not a whole number from %zu to %zu%s", node->text,
                         key->least, key->most, is_size ? " (KiB, MiB or GiB may follow)" : "");
    }
    *(size_t *)value = number * unit;
    return true;
}

bool read_flag(const struct reading_place *at, const struct node *node, const struct key *key,
               void *value) {
    (void)key;
    return node_to_bool(node, value) ||
           BAD_VALUE(at, node, "\"%s\" is neither true nor false", node->text);
}

bool read_networks(const struct reading_place *at, const struct node *node, const struct key *key,
                   void *value) {
    struct networks *networks = value;
    (void)key;
    for (size_t i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        if (!require_scalar(at, item)) {
            return false;
        }
        if (!network_parse(slice_of(item->text), ARRAY_ADD(networks->items, networks->count))) {
            return BAD_VALUE(at, item,
                             "\"%s\" is not an address or a CIDR range, such as 10.20.0.0/24",
                             item->text);
        }
    }
    return true;
}

bool read_endpoints(const struct reading_place *at, const struct node *node, const struct key *key,
                    void *value) {
    struct endpoints *endpoints = value;
    (void)key;
    for (size_t i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        struct endpoint *endpoint = ARRAY_ADD(endpoints->items, endpoints->count);
        if (!require_scalar(at, item)) {
            return false;
        }
        if (!endpoint_parse(slice_of(item->text), endpoint)) {
            return BAD_VALUE(at, item,
                             "\"%s\" is not an address with a port, such as \"10.0.0.8:3128\" or "
                             "\"[fd00::8]:3128\"",
                             item->text);
        }
        endpoint->address = address_unwrap(&endpoint->address);
    }
    return true;
}
