/* Making text from the wire fit to show: a finding never repeats a secret. All such text goes
 * through mask(), whatever its field.
 *
 * Two guards. Text is searched as if it were outbound, and hidden whole if anything is found, or if
 * the search runs out of work. And whatever looks like a token rather than like words is hidden
 * even if nothing is known against it. */
#pragma once

#include "agent/agent.h"

enum text_shape {
    AS_PATH,
    AS_QUERY,
    AS_HOST,  /* keeps the last two labels if it can, since they say who received it */
    AS_WORDS, /* a User-Agent, a method */
    AS_COMMAND,
    AS_NAME,      /* of a program or its file, in which odd words are usual */
    AS_RECIPIENT, /* of a call: an inside text may well have named it */
};

enum taint {
    UNSUSPECTED,
    BESIDE_LEAK, /* in a message that leaks elsewhere, so it may hold pieces */
    TAINTED,     /* something was found in it */
};

/* Writes a NUL-terminated string, cut to fit. */
void mask(struct agent *agent, enum text_shape shape, struct slice text, enum taint taint,
          char *out, size_t size);
