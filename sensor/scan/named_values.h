/* Values that stand under a name such as "password" or "SecretAccessKey", in JSON, YAML, XML, an
 * environment file, a URL or source code. */
#pragma once

#include "base/byteset.h"
#include "base/work.h"

struct named_value {
    struct span name, value; /* the name is empty for the password in a URL */
};

/* Moves to the next one that could be a real credential; start with zeros. Expressions in code,
 * placeholders and references to a secret kept elsewhere are passed over. */
bool named_credential_next(struct slice text, struct allowance *allowance,
                           struct named_value *found);

/* Whether a value under this name could be a credential. */
bool name_suggests_credential(struct slice name);
/* The name that ends before the sign at `sign`, and before any quotes and spaces. */
struct span name_before(struct slice text, size_t sign);
