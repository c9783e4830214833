#include "base/yaml.h"

#include <stdio.h>
#include <yaml.h>

enum { DEEPEST = 32, MOST_NODES = 500000, MOST_ANCHORS = 1024, MOST_KEYS = 4096 };

struct builder {
    struct yaml *yaml;
    struct node *open[DEEPEST];
    size_t depth, weight;
    struct node *anchored[MOST_ANCHORS];
    size_t anchor_count;
};

static bool refuse(struct yaml *yaml, size_t line, const char *what, const char *detail) {
    yaml->error_line = line;
    snprintf(yaml->error, sizeof yaml->error, "%s%.80s", what, detail);
    return false;
}

const struct node *node_get(const struct node *map, const char *key) {
    for (size_t i = 0; map && map->kind == NODE_MAP && i + 1 < map->count; i += 2) {
        if (strcmp(map->items[i]->text, key) == 0) {
            return map->items[i + 1];
        }
    }
    return NULL;
}

bool node_to_bool(const struct node *node, bool *value) {
    struct slice text = slice_of(node->text);
    *value = slice_is(text, "true") || slice_is(text, "yes") || slice_is(text, "on");
    return *value || slice_is(text, "false") || slice_is(text, "no") || slice_is(text, "off");
}

static bool attach(struct builder *builder, struct node *node, size_t line) {
    struct yaml *yaml = builder->yaml;
    if (builder->depth == 0) {
        *ARRAY_ADD(yaml->documents, yaml->document_count) = node;
        return true;
    }
    struct node *parent = builder->open[builder->depth - 1];
    bool is_key = parent->kind == NODE_MAP && parent->count % 2 == 0;
    if (is_key && (node->kind != NODE_SCALAR || parent->count / 2 == MOST_KEYS)) {
        return refuse(yaml, line,
                      node->kind == NODE_SCALAR ? "too many keys" : "a key must be a plain name",
                      "");
    }
    if (is_key && node_get(parent, node->text)) {
        return refuse(yaml, line, "this key is given twice, so join the two: ", node->text);
    }
    *ARRAY_ADD(parent->items, parent->count) = node;
    return true;
}

static bool add_weight(struct builder *builder, size_t weight, size_t line) {
    builder->weight += weight;
    return builder->weight <= MOST_NODES ||
           refuse(builder->yaml, line, "too large, with its aliases written out", "");
}

static struct node *new_node(struct builder *builder, enum node_kind kind, size_t line,
                             struct slice text, const yaml_char_t *anchor) {
    struct node *node = *ARRAY_ADD(builder->yaml->all, builder->yaml->node_count) =
        allocate(sizeof *node);
    *node = (struct node){.kind = kind, .line = line, .text = string_copy(text)};
    if (anchor && builder->anchor_count < MOST_ANCHORS) {
        node->anchor = string_copy(slice_of((const char *)anchor));
        builder->anchored[builder->anchor_count++] = node;
    }
    return node;
}

static bool add_scalar(struct builder *builder, const yaml_event_t *event, size_t line) {
    struct slice text = slice_make(event->data.scalar.value, event->data.scalar.length);
    struct node *node = new_node(builder, NODE_SCALAR, line, text, event->data.scalar.anchor);
    node->is_null = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                    (!text.len || slice_is(text, "~") || slice_is(text, "null"));
    node->weight = 1 + text.len / 64;
    if (strlen(node->text) != text.len) {
        return refuse(builder->yaml, line, "a value holds a NUL character", "");
    }
    return add_weight(builder, node->weight, line) && attach(builder, node, line);
}

static bool add_alias(struct builder *builder, const char *name, size_t line) {
    for (size_t i = builder->anchor_count; i > 0; i--) {
        struct node *node = builder->anchored[i - 1];
        if (strcmp(node->anchor, name) == 0 && node->weight) {
            if (builder->depth + node->height > DEEPEST) {
                return refuse(builder->yaml, line, "nested too deeply", "");
            }
            return add_weight(builder, node->weight, line) && attach(builder, node, line);
        }
    }
    return refuse(builder->yaml, line, "unknown alias (quote a value that starts with *): ", name);
}

static bool open_collection(struct builder *builder, enum node_kind kind, const yaml_char_t *anchor,
                            size_t line) {
    if (builder->depth == DEEPEST) {
        return refuse(builder->yaml, line, "nested too deeply", "");
    }
    builder->open[builder->depth++] = new_node(builder, kind, line, NO_BYTES, anchor);
    return add_weight(builder, 1, line);
}

static bool close_collection(struct builder *builder) {
    if (builder->depth == 0) {
        return false;
    }
    struct node *node = builder->open[--builder->depth];
    node->weight = node->height = 1;
    for (size_t i = 0; i < node->count; i++) {
        node->weight += node->items[i]->weight;
        node->height = size_max(node->height, node->items[i]->height + 1);
    }
    return attach(builder, node, node->line);
}

static bool use_event(struct builder *builder, const yaml_event_t *event) {
    size_t line = event->start_mark.line + 1;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, event, line);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, (const char *)event->data.alias.anchor, line);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(builder, NODE_LIST, event->data.sequence_start.anchor, line);
    case YAML_MAPPING_START_EVENT:
        return open_collection(builder, NODE_MAP, event->data.mapping_start.anchor, line);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return close_collection(builder);
    default:
        return true;
    }
}

static void explain(struct yaml *yaml, const yaml_parser_t *parser, struct slice text) {
    size_t line = parser->problem_mark.line + 1;
    const char *hint = "";
    if (parser->error == YAML_READER_ERROR) { /* gives an offset and no line */
        struct slice before = slice_first(text, parser->problem_offset);
        for (line = 1; slice_find_byte(before, '\n') < before.len; line++) {
            slice_split(&before, '\n');
        }
        hint = "; save the file as UTF-8";
    } else if (parser->context && strstr(parser->context, "alias")) {
        hint = "; quote a value that starts with *";
    } else if (parser->error == YAML_SCANNER_ERROR) {
        hint = "; indent with spaces, and quote values that hold signs";
    }
    refuse(yaml, line, parser->problem ? parser->problem : "not YAML", hint);
}

bool yaml_tree_parse(struct slice text, struct yaml *yaml) {
    struct builder *builder = allocate(sizeof *builder);
    yaml_parser_t parser;
    *yaml = (struct yaml){0};
    builder->yaml = yaml;
    require_memory(yaml_parser_initialize(&parser) ? yaml : NULL);
    yaml_parser_set_input_string(&parser, text.data, text.len);
    bool is_sound = true;
    for (bool has_ended = false; is_sound && !has_ended;) {
        yaml_event_t event;
        is_sound = yaml_parser_parse(&parser, &event);
        if (is_sound) {
            has_ended = event.type == YAML_STREAM_END_EVENT;
            is_sound = use_event(builder, &event);
            yaml_event_delete(&event);
        } else {
            explain(yaml, &parser, text);
        }
    }
    yaml_parser_delete(&parser);
    free(builder);
    return is_sound;
}

void yaml_tree_free(struct yaml *yaml) {
    for (size_t i = 0; i < yaml->node_count; i++) {
        free(yaml->all[i]->text);
        free(yaml->all[i]->anchor);
        free(yaml->all[i]->items);
        free(yaml->all[i]);
    }
    free(yaml->all);
    free(yaml->documents);
}
