/* A JSON writer. Any bytes make a valid string: what is not UTF-8 becomes U+FFFD.
 *
 * `key` is NULL inside an array. A member that is unknown (empty text, a zero) is left out, and so
 * is an object or array that ends up empty, unless the function's name says `always`. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"

enum { JSON_DEEPEST = 8 };

struct json {
    struct buffer *out;
    size_t depth;
    struct {
        size_t before, inside; /* offsets in `out`: of its comma or key, and of its first member */
        char closer;
    } open[JSON_DEEPEST];
};

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
void json_close(struct json *json);
void json_close_always(struct json *json);

void json_slice(struct json *json, const char *key, struct slice text);
void json_text(struct json *json, const char *key, const char *text);          /* takes NULL too */
void json_texts(struct json *json, const char *key, const char *const *texts); /* ends with NULL */
void json_number(struct json *json, const char *key, uint64_t number);
void json_number_always(struct json *json, const char *key, uint64_t number);
/* For ids, which schemas want as text. 0 is written too. */
void json_number_as_text(struct json *json, const char *key, uint64_t number);
void json_bool(struct json *json, const char *key, bool value);
void json_time(struct json *json, const char *key, int64_t time);
void json_address(struct json *json, const char *key, const struct address *address);
/* An object with one member. */
void json_member(struct json *json, const char *object, const char *key, struct slice text);
/* `value` is JSON already. */
void json_raw(struct json *json, const char *key, struct slice value);

/* A quoted string that is valid in YAML too. */
void json_quote(struct buffer *out, struct slice text);
/* 2026-02-25T06:13:21.104000Z */
void add_time(struct buffer *out, int64_t time);
