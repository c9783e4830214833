/* Making text from the wire fit to show: a finding never repeats a secret.
 *
 * Two guards. Text is searched as if it were outbound, and hidden whole if anything is found. And
 * whatever looks like a token rather than like words is hidden even if nothing is known against it.
 * Each function writes a NUL-terminated string, cut to fit.  */
#pragma once

#include "agent/agent.h"

enum suspicion {
    UNSUSPECTED,
    BESIDE_LEAK, /* in a message that leaks elsewhere, so it may hold pieces */
    TAINTED,     /* something was found in it */
};

void mask_path(struct agent *agent, struct slice path, enum suspicion suspicion, char *out,
               size_t size);
void mask_query(struct agent *agent, struct slice query, enum suspicion suspicion, char *out,
                size_t size);
/* Keeps the last two labels if it can, since they say who received it. */
void mask_host(struct agent *agent, struct slice name, char *out, size_t size);
/* A User-Agent, a method, a command line. */
void mask_words(struct agent *agent, struct slice text, enum suspicion suspicion, char *out,
                size_t size);
