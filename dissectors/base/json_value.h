/* Finding one's way in JSON that is at hand whole. A value is a token whose text, for an object or
 * an array, runs from bracket to bracket. Nothing is copied, and nothing has a cap on its size. */
#pragma once

#include "base/json.h"

/* What a lookup gives for a member that is absent or null. */
#define JSON_NOTHING ((struct json_token){.kind = JSON_CLOSE, .text = NO_BYTES})

static inline bool json_exists(struct json_token value) {
    return value.kind != JSON_CLOSE;
}

static inline bool json_says(struct json_token value, const char *text) {
    return value.kind == JSON_STRING && slice_equal(value.text, slice_of(text));
}

/* The first value in the text. */
struct json_token json_value_of(struct slice text);

/* A walk over the members of an object or the items of an array. Any other value has none. */
struct json_walk {
    struct json_reader reader;
    struct slice name; /* empty for an item */
    struct json_token value;
};

struct json_walk json_walk_of(struct json_token container);
bool json_walk_next(struct json_walk *walk);
#define JSON_EACH(walk, container) \
    for (struct json_walk walk = json_walk_of(container); json_walk_next(&(walk));)

/* Reads the object up to that member. */
struct json_token json_find(struct json_token object, const char *name);

/* An object's first members, for several lookups. */
struct json_record {
    size_t count;
    struct slice names[64];
    struct json_token values[64];
};

void json_record_read(struct json_token object, struct json_record *record);
struct json_token json_get(const struct json_record *record, const char *name);
/* Appends what a string means, or any other value as it is written. */
void json_value_add(struct json_token value, struct buffer *out);
