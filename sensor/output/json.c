#include "json.h"

#include <inttypes.h>
#include <time.h>

#include "base/byteset.h"
#include "base/timer.h"
#include "base/utf8.h"

#define IS_SPECIAL(c) ((c) < ' ' || (c) >= 0x7f || (c) == '"' || (c) == '\\')

static size_t plain_len(struct slice text) {
    static const struct byteset special = BYTESET(IS_SPECIAL);
    struct span run = {0};
    return byteset_next_run(&special, text, 1, &run) ? run.start : text.len;
}

/* Beyond what JSON demands: what could act on a terminal, end a line, or is barred from YAML. */
static bool needs_escape(uint32_t code) {
    return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || (code >= 0xfeff && code <= 0xffff);
}

void json_quote(struct buffer *out, struct slice text) {
    buffer_add_byte(out, '"');
    while (text.len) {
        buffer_add(out, slice_take(&text, plain_len(text)));
        uint32_t code;
        size_t len = utf8_peek(text, &code);
        if (len && (code == '"' || code == '\\')) {
            buffer_printf(out, "\\%c", (char)code);
        } else if (len && !needs_escape(code)) {
            buffer_add(out, slice_first(text, len));
        } else if (text.len) {
            buffer_printf(out, "\\u%04" PRIx32, len ? code : 0xfffd);
        }
        slice_take(&text, size_max(len, 1));
    }
    buffer_add_byte(out, '"');
}

static void start_member(struct json *json, const char *key) {
    if (json->depth && json->out->len > json->open[json->depth - 1].inside) {
        buffer_add_byte(json->out, ',');
    }
    if (key) {
        json_quote(json->out, slice_of(key));
        buffer_add_byte(json->out, ':');
    }
}

static void open_with(struct json *json, const char *key, const char brackets[2]) {
    size_t before = json->out->len;
    start_member(json, key);
    buffer_add_byte(json->out, brackets[0]);
    json->open[json->depth].before = before;
    json->open[json->depth].inside = json->out->len;
    json->open[json->depth++].closer = brackets[1];
}

void json_object(struct json *json, const char *key) {
    open_with(json, key, "{}");
}

void json_array(struct json *json, const char *key) {
    open_with(json, key, "[]");
}

void json_close_always(struct json *json) {
    buffer_add_byte(json->out, json->open[--json->depth].closer);
}

void json_close(struct json *json) {
    if (json->out->len == json->open[json->depth - 1].inside) {
        json->out->len = json->open[--json->depth].before;
    } else {
        json_close_always(json);
    }
}

void json_slice(struct json *json, const char *key, struct slice text) {
    if (text.len) {
        start_member(json, key);
        json_quote(json->out, text);
    }
}

void json_text(struct json *json, const char *key, const char *text) {
    json_slice(json, key, slice_of(text));
}

void json_texts(struct json *json, const char *key, const char *const *texts) {
    json_array(json, key);
    for (; texts && *texts; texts++) {
        json_text(json, NULL, *texts);
    }
    json_close(json);
}

void json_member(struct json *json, const char *object, const char *key, struct slice text) {
    json_object(json, object);
    json_slice(json, key, text);
    json_close(json);
}

void json_number_always(struct json *json, const char *key, uint64_t number) {
    start_member(json, key);
    buffer_printf(json->out, "%" PRIu64, number);
}

void json_number(struct json *json, const char *key, uint64_t number) {
    if (number) {
        json_number_always(json, key, number);
    }
}

void json_number_as_text(struct json *json, const char *key, uint64_t number) {
    start_member(json, key);
    buffer_printf(json->out, "\"%" PRIu64 "\"", number);
}

void json_raw(struct json *json, const char *key, struct slice value) {
    start_member(json, key);
    buffer_add(json->out, value);
}

void json_bool(struct json *json, const char *key, bool value) {
    json_raw(json, key, value ? SLICE("true") : SLICE("false"));
}

void add_time(struct buffer *out, int64_t time) {
    time_t seconds = time / SECOND;
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%06dZ", parts.tm_year + 1900,
                  parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                  (int)(time % SECOND));
}

void json_time(struct json *json, const char *key, int64_t time) {
    json_raw(json, key, SLICE("\""));
    add_time(json->out, time);
    buffer_add_byte(json->out, '"');
}

void json_address(struct json *json, const char *key, const struct address *address) {
    char text[ADDRESS_TEXT_SIZE];
    json_text(json, key, address_format(address, text));
}
