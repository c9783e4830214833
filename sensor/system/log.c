#include "log.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/utf8.h"
#include "log_queue.h"

#define ERASE_LINE "\r\033[K"

static atomic_bool shows_progress;

static bool can_mislead(uint32_t code) {
    bool turns_direction = (code >= 0x200e && code <= 0x200f) ||
                           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < ' ' || (code >= 0x7f && code < 0xa0) || turns_direction;
}

void add_printable(struct buffer *out, struct slice text) {
    while (text.len) {
        uint32_t code;
        size_t len = utf8_peek(text, &code);
        if (len && !can_mislead(code)) {
            buffer_add(out, slice_take(&text, len));
        } else {
            buffer_printf(out, "\\x%02x", slice_at(slice_take(&text, 1), 0));
        }
    }
}

static void __attribute__((format(printf, 2, 0)))
write_line(const char *prefix, const char *format, va_list arguments) {
    struct buffer text = {0};
    struct buffer line = {0};
    buffer_vprintf(&text, format, arguments);
    buffer_printf(&line, "%segret: %s", atomic_exchange(&shows_progress, false) ? ERASE_LINE : "",
                  prefix);
    add_printable(&line, buffer_slice(&text));
    buffer_add_byte(&line, '\n');
    log_queue_add(buffer_slice(&line));
    buffer_free(&text);
    buffer_free(&line);
}

void log_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line("warning: ", format, arguments);
    va_end(arguments);
}

void log_progress(const char *text) {
    if (atomic_exchange(&shows_progress, *text != '\0') || *text) {
        struct buffer line = {0};
        buffer_printf(&line, ERASE_LINE "%s", text);
        log_queue_add(buffer_slice(&line));
        buffer_free(&line);
    }
}

void problem_set(struct problem *problem, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
}
