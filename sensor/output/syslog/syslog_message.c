#include "syslog_message.h"

#include <syslog.h>

#include "base/utf8.h"
#include "output/json.h"

#define ELLIPSIS "..."
/* No key, id or time is longer than SHORTEST_CUT, so those stay whole. */
enum { LONGEST_HOST = 255, SHORTEST_CUT = 80 };

static void add_header(struct buffer *out, const struct syslog_header *header, const char *kind) {
    static const unsigned severities[LEVEL_COUNT] = {LOG_NOTICE, LOG_WARNING, LOG_ERR, LOG_CRIT};
    struct slice host = slice_first(slice_of(header->host), LONGEST_HOST);
    buffer_printf(out, "<%u>1 ", header->facility * 8 + severities[header->level]);
    add_time(out, header->time);
    buffer_add_text(out, host.len ? " " : " -");
    for (size_t i = 0; i < host.len; i++) {
        buffer_add_byte(out, host.data[i] > ' ' && host.data[i] <= '~' ? host.data[i] : '_');
    }
    buffer_printf(out, " egret - %s - ", kind);
}

/* An escape counts as one character. */
static struct slice take_character(struct slice *json) {
    uint32_t code;
    if (slice_at(*json, 0) == '\\') {
        return slice_take(json, slice_at(*json, 1) == 'u' ? strlen("\\u0000") : 2);
    }
    return slice_take(json, size_max(utf8_peek(*json, &code), 1));
}

/* Copies the JSON, with each string ended once it has `longest` bytes. */
static void add_with_strings_cut(struct buffer *out, struct slice json, size_t longest) {
    while (json.len) {
        buffer_add(out, slice_take(&json, slice_find_byte(json, '"') + 1));
        struct slice string = json;
        size_t kept = 0;
        while (json.len && slice_at(json, 0) != '"') {
            size_t len = take_character(&json).len;
            kept += kept < longest ? len : 0;
        }
        string = slice_first(string, string.len - json.len);
        bool is_cut = kept + strlen(ELLIPSIS) < string.len;
        buffer_add(out, is_cut ? slice_first(string, kept) : string);
        buffer_add_text(out, is_cut ? ELLIPSIS : "");
        buffer_add(out, slice_take(&json, 1));
    }
}

/* Cuts the longest strings, no more than it must, so that the result is still JSON. */
static bool add_shortened(struct buffer *out, struct slice json, size_t room) {
    size_t start = out->len;
    for (size_t longest = size_max(room, SHORTEST_CUT);;
         longest = size_max(longest - longest / 8, SHORTEST_CUT)) {
        add_with_strings_cut(out, json, longest);
        if (out->len - start <= room) {
            return true;
        }
        out->len = start;
        if (longest == SHORTEST_CUT) {
            return false;
        }
    }
}

/* A server would cut a longer message itself, and some then read the rest as a new record. */
bool syslog_message(struct buffer *out, const struct syslog_header *header, struct slice json,
                    size_t most_bytes) {
    size_t start = out->len;
    add_header(out, header, "finding");
    if (out->len - start + json.len <= most_bytes) {
        buffer_add(out, json);
        return false;
    }
    out->len = start;
    add_header(out, header, "shortened");
    if (add_shortened(out, json, most_bytes - (out->len - start))) {
        return true;
    }
    out->len = start;
    add_header(out, header, "truncated");
    for (struct slice next;
         (next = take_character(&json)).len && out->len - start + next.len <= most_bytes;) {
        buffer_add(out, next);
    }
    return true;
}
