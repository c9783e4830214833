/* A text as a program gets it to see, where that is not how it was sent. */
#pragma once

#include "base/buffer.h"

enum { CHARSET_SIZE = 24 };

/* The character set that a Content-Type or the start of a page declares. Without one, `name` stays.
 */
void charset_find(struct slice declaration, char name[CHARSET_SIZE]);
/* Appends the text in UTF-8. False if the set is unknown. */
bool charset_convert(const char *name, struct slice text, struct buffer *out);

/* Appends the text without a terminal's control sequences, if it has any, plain or escaped. */
void colours_remove(struct slice text, struct buffer *out);
