/* The formats of keys and tokens, and the services that they are for. */
#pragma once

#include "base/bytes.h"

struct secret_format {
    const char *kind; /* as findings name it */
    /* PCRE2, with spaces ignored. NULL for a secret that only its neighbours give away. */
    const char *pattern;
    const char *presented_to; /* host names, with `*`, divided by spaces */
    /* Only text with _, - or . is shown to a pattern. For a secret without those: four letters that
     * it has, for each of its forms. */
    const char *letters;
    bool is_often_public; /* web pages hand it out */
};

extern const struct secret_format secret_formats[];
extern const size_t secret_format_count;

/* The kind must be in the table. */
const struct secret_format *secret_format_of(const char *kind);
