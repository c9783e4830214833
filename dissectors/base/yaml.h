/* YAML as a tree with line numbers, through libyaml, with limits on depth, size and aliases. */
#pragma once

#include "base/buffer.h"

#define YAML_LARGEST_FILE (4 * MIB)

enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP };

struct node {
    enum node_kind kind;
    size_t line;
    char *text;          /* of a scalar; "" otherwise */
    bool is_null;        /* nothing, ~ or null, without quotes */
    struct node **items; /* a map's keys, which are scalars, and values in turn */
    size_t count;
    char *anchor;
    size_t weight, height; /* with aliases written out; 0 until it is complete */
};

struct yaml {
    struct node **documents, **all;
    size_t document_count, node_count;
    size_t error_line; /* the documents before an error are kept */
    char error[200];
};

bool yaml_tree_parse(struct slice text, struct yaml *yaml);
void yaml_tree_free(struct yaml *yaml);

/* NULL if `map` is no map or lacks the key. */
const struct node *node_get(const struct node *map, const char *key);

/* A list's items; anything else stands for a list of itself, and null for an empty one. */
static inline size_t node_length(const struct node *node) {
    if (node->kind == NODE_LIST) {
        return node->count;
    }
    return node->is_null ? 0 : 1;
}

static inline const struct node *node_item(const struct node *node, size_t index) {
    return node->kind == NODE_LIST ? node->items[index] : node;
}

bool node_to_bool(const struct node *node, bool *value);
