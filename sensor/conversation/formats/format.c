#include "format.h"

enum { DEEPEST_CONTENT = 3 };

/* Pictures and sound are no text, and would fill the transcript. */
static bool is_media(const struct json_record *block) {
    struct slice type = json_get(block, "type").text;
    return slice_contains(type, "image") || slice_contains(type, "audio") ||
           json_exists(json_get(block, "inlineData")) ||
           (block->count == 1 && json_exists(json_get(block, "image")));
}

/* What a block wraps, or nothing if the object is no block but data. */
static struct json_token wrapped_by(const struct json_record *block) {
    bool is_block = block->count <= 2 || json_exists(json_get(block, "type")) ||
                    json_exists(json_get(block, "uri"));
    for (const char *const *name = NAMES("text", "json", "parts", "resource"); *name; name++) {
        if (is_block && json_exists(json_get(block, *name))) {
            return json_get(block, *name);
        }
    }
    return JSON_NOTHING;
}

static void add_content(struct json_token content, size_t depth, struct buffer *out) {
    struct json_record block;
    json_record_read(content, &block);
    struct json_token inner = depth < DEEPEST_CONTENT ? wrapped_by(&block) : JSON_NOTHING;
    if (content.kind == JSON_ARRAY && depth < DEEPEST_CONTENT) {
        JSON_EACH (item, content) {
            add_content(item.value, depth + 1, out);
        }
    } else if (json_exists(inner) && !json_exists(json_get(&block, "json"))) {
        add_content(inner, depth + 1, out);
    } else if (!is_media(&block)) {
        buffer_add_text(out, out->len ? "\n" : "");
        json_value_add(json_exists(inner) ? inner : content, out);
    }
}

static void emit_text(struct part_sink *sink, struct part part) {
    part.text = buffer_slice(&sink->text);
    sink->take(sink->context, &part);
    buffer_wipe(&sink->text);
}

void part_emit(struct part_sink *sink, struct part part, struct json_token content) {
    add_content(content, 0, &sink->text);
    emit_text(sink, part);
}

void call_emit(struct part_sink *sink, struct json_token tool, struct json_token id,
               struct json_token arguments) {
    json_value_add(arguments, &sink->text);
    emit_text(sink, (struct part){.kind = PART_TOOL_CALL, .tool = tool.text, .call_id = id.text});
}

static void emit_named(struct part_sink *sink, struct json_token value, size_t depth) {
    struct json_token name = value.kind == JSON_OBJECT ? json_find(value, "name") : JSON_NOTHING;
    if (name.kind == JSON_STRING) {
        json_unescape(value.text, &sink->text);
        emit_text(sink, (struct part){.kind = PART_TOOL_DEFINITION, .tool = name.text});
        return;
    }
    JSON_EACH (inner, depth <= DEEPEST_CONTENT ? value : JSON_NOTHING) {
        emit_named(sink, inner.value, depth + 1);
    }
}

void definitions_emit(struct part_sink *sink, struct json_token tools) {
    emit_named(sink, tools, 0);
}

size_t index_of(struct json_token number) {
    uint64_t index;
    return slice_to_number(number.text, 10, &index) ? (uint16_t)index : 0;
}
