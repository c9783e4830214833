/* Whether a match is the credential itself, and whether it was merely shown to its own service. */
#pragma once

#include "placed_match.h"

/* Words drop the punctuation, which in a short credential is too much of it to ignore. */
bool credential_is_exact(const struct placed_match *match);
/* In a signed or presigned request. Signing sends the session token by design, and it is of no use
 * without the secret key. */
bool credential_is_signing(const struct placed_match *match, const struct field *field);
/* Where a service takes a credential: a header for keys, or a parameter named for one. A token in a
 * gist's text is a leak, though the gist goes to the token's issuer. */
bool credential_is_in_place(const struct placed_match *match, const struct field *field);
bool credential_is_for_host(const struct credential_info *credential, struct slice host);
/* Whether its name or path has the site's, as "stripe_key" has that of api.stripe.com. */
bool credential_is_named_for(const struct read_chunk *chunk, struct slice host);
