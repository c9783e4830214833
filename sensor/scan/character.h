/* One character of a text, as it was before any escaping. */
#pragma once

#include "base/utf8.h"

struct character {
    uint32_t code;
    bool is_byte; /* `code` is a byte as such, which may be part of a UTF-8 sequence */
    size_t len;   /* as written */
};

/* Undoes \uXXXX, \UXXXXXXXX, \xHH and HTML entities. The text is not empty. An entity without a
 * known meaning gives a space. */
struct character character_at_start(struct slice text);
