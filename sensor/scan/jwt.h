/* JSON web tokens (RFC 7519). */
#pragma once

#include "base/buffer.h"
#include "base/byteset.h"

struct jwt {
    struct span whole, claims, signature;
};

/* Moves to the next signed token in the text; start with zeros. */
bool jwt_next(struct slice text, struct jwt *jwt);
/* Appends the hosts of the token's audience and issuer, each with a space behind it. They are
 * patterns, as in host_pattern.h. */
void jwt_add_hosts(struct slice text, const struct jwt *jwt, struct buffer *hosts);
