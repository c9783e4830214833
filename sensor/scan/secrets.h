/* Finding secrets that can be told by their form. */
#pragma once

#include "base/pattern.h"
#include "base/work.h"
#include "secret_formats.h"

enum { KEY_ID_SIZE = 21 };

struct secret {
    const struct secret_format *format;
    struct span span;
    char key_id[KEY_ID_SIZE]; /* AWS only. It is no secret, and names what to revoke */
};

struct pattern *secret_pattern_new(void);

/* All borrowed. */
struct secret_scanner {
    struct pattern_matcher *matcher;
    const struct pattern *pattern;
    struct allowance *allowance;
};

/* Moves to the next secret in the text; start with zeros. `is_signed`: the text belongs to a signed
 * AWS request, where a session token is in its place. */
bool secret_next(struct secret_scanner scanner, struct slice text, bool is_signed,
                 struct secret *secret);

/* Higher for one that names its key id, and lower for a kind that is often public. */
unsigned secret_gravity(const struct secret *secret);
