#include "base/json_value.h"

/* `token` has just been read. A container that is cut short runs to the end of the text. */
static struct json_token whole_value(struct json_reader *reader, struct json_token token) {
    if (token.kind == JSON_OBJECT || token.kind == JSON_ARRAY) {
        size_t len = reader->rest.len + 1;
        for (struct json_token inner; reader->depth > token.depth && json_next(reader, &inner);) {
        }
        token.text.len = len - reader->rest.len;
    }
    return token.kind == JSON_WORD && slice_equal(token.text, SLICE("null")) ? JSON_NOTHING : token;
}

struct json_token json_value_of(struct slice text) {
    struct json_token token;
    text = slice_trim(text);
    if (is_one_of(slice_at(text, 0), "{[")) { /* a walk stops at its end by itself */
        return (struct json_token){.kind = text.data[0] == '{' ? JSON_OBJECT : JSON_ARRAY,
                                   .text = text};
    }
    struct json_reader reader = json_reader_of(text);
    return json_next(&reader, &token) ? whole_value(&reader, token) : JSON_NOTHING;
}

struct json_walk json_walk_of(struct json_token container) {
    bool has_any = container.kind == JSON_OBJECT || container.kind == JSON_ARRAY;
    struct json_walk walk = {.reader = json_reader_of(has_any ? container.text : NO_BYTES)};
    json_next(&walk.reader, &walk.value);
    return walk;
}

bool json_walk_next(struct json_walk *walk) {
    struct json_token token;
    walk->name = NO_BYTES;
    while (walk->reader.depth && json_next(&walk->reader, &token) && token.kind != JSON_CLOSE) {
        if (token.kind != JSON_NAME) {
            walk->value = whole_value(&walk->reader, token);
            return true;
        }
        walk->name = token.text;
    }
    return false;
}

struct json_token json_find(struct json_token object, const char *name) {
    JSON_EACH (member, object) {
        if (slice_equal(member.name, slice_of(name))) {
            return member.value;
        }
    }
    return JSON_NOTHING;
}

void json_record_read(struct json_token object, struct json_record *record) {
    record->count = 0;
    JSON_EACH (member, object.kind == JSON_OBJECT ? object : JSON_NOTHING) {
        if (record->count < COUNT_OF(record->names)) {
            record->names[record->count] = member.name;
            record->values[record->count++] = member.value;
        }
    }
}

struct json_token json_get(const struct json_record *record, const char *name) {
    struct slice wanted = slice_of(name);
    for (size_t i = 0; i < record->count; i++) {
        if (slice_equal(record->names[i], wanted)) {
            return record->values[i];
        }
    }
    return JSON_NOTHING;
}

void json_value_add(struct json_token value, struct buffer *out) {
    if (value.kind == JSON_STRING) {
        json_unescape(value.text, out);
    } else {
        buffer_add(out, value.text);
    }
}
