#include "plain_text.h"

#include "base/byteset.h"

#include <iconv.h>

void charset_find(struct slice declaration, char name[CHARSET_SIZE]) {
    uint8_t lower[1024];
    declaration = slice_to_lower(slice_first(declaration, sizeof lower), lower, sizeof lower);
    struct slice key = slice_starts(declaration, "<?xml") ? SLICE("encoding=") : SLICE("charset=");
    struct slice value = slice_from(declaration, slice_find(declaration, key) + key.len);
    size_t len = 0;
    value = slice_from(value, is_one_of(slice_at(value, 0), "\"'"));
    while (is_alnum(slice_at(value, len)) || is_one_of(slice_at(value, len), "-_")) {
        len++;
    }
    if (len) {
        slice_to_string(slice_first(value, len), name, CHARSET_SIZE);
    }
}

bool charset_convert(const char *name, struct slice text, struct buffer *out) {
    enum { MOST_GROWTH = 3 };
    iconv_t converter = iconv_open("UTF-8//IGNORE", name);
    if ((intptr_t)converter == -1) {
        return false;
    }
    char *from = (char *)(uintptr_t)text.data; /* NOLINT(performance-no-int-to-ptr): no const */
    size_t room = text.len * MOST_GROWTH;
    char *to = (char *)buffer_room(out, room);
    iconv(converter, &from, &text.len, &to, &room);
    out->len = (size_t)((uint8_t *)to - out->data);
    iconv_close(converter);
    return true;
}

/* How much of the text's end spells the escape character. */
static size_t escape_len(struct slice before) {
    static const char *const spellings[] = {"\x1b", "\\u001b", "\\x1b", "\\033"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (slice_ends_nocase(before, spellings[i])) {
            return strlen(spellings[i]);
        }
    }
    return 0;
}

void colours_remove(struct slice text, struct buffer *out) {
    size_t kept_from = 0;
    for (size_t at = 0; (at += slice_find_byte(slice_from(text, at), '[')) < text.len; at++) {
        size_t len = is_one_of(slice_at(text, at - 1), "\x1b"
                                                       "bB3")
                         ? escape_len(slice_range(text, kept_from, at))
                         : 0;
        if (len) {
            buffer_add(out, slice_range(text, kept_from, at - len));
            while (IN_RANGE(slice_at(text, at + 1), '0', '?')) {
                at++;
            }
            kept_from = ++at + 1;
        }
    }
    buffer_add(out, kept_from ? slice_from(text, kept_from) : NO_BYTES);
}
