#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void strings_free(struct strings *strings) {
    while (strings->count) {
        free(strings->items[--strings->count]);
    }
    free(strings->items);
    strings->items = NULL;
}

void text_format(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out, size, format, arguments);
    va_end(arguments);
}
