/* Secrets that can be told by their form. */
#pragma once

#include "pattern.h"

enum { KEY_ID_SIZE = 21 };

struct secret {
    const char *kind;         /* such as "github-token"; lasts as long as the pattern */
    char key_id[KEY_ID_SIZE]; /* AWS only. It is no secret, and names what to revoke */
};

struct pattern *secret_pattern_new(void);

/* `is_signed`: the text belongs to a signed AWS request, where a session token is in its place. */
bool secret_find(struct pattern_matcher *matcher, const struct pattern *pattern, struct slice text,
                 bool is_signed, struct secret *secret);
