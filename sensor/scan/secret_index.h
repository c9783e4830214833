/* The literals of all secret formats behind one filter. A format's pattern runs only where one of
 * its literals stands, so a further format costs next to nothing. */
#pragma once

#include "base/pattern.h"
#include "secret_formats.h"

enum { SHORTEST_LITERAL = 3, MOST_OWN_FORMATS = 256 };

struct secret_index; /* threads may share it once it is complete */

struct secret_literal {
    struct slice text;
    const struct secret_format *format; /* lasts as long as the process */
    const struct pattern *rest;         /* matches at the start of its text only */
    size_t next;                        /* the index's own */
};

/* With the built-in formats. */
struct secret_index *secret_index_new(void);
void secret_index_free(struct secret_index *index);

/* Adds a copy of a user's format, which is tried before the others. For one thread only. */
bool secret_index_add(struct secret_index *index, const struct secret_format *format, char *error,
                      size_t error_size);

struct literal_hit {
    size_t at;
    const struct secret_literal *literal; /* NULL to search from `at` afresh */
};

/* Moves to the next literal in the text. Several may start at one place. */
bool secret_index_next(const struct secret_index *index, struct slice text,
                       struct literal_hit *hit);
