/* Who may read the status server. */
#pragma once

#include "base/text.h"

/* Whether an Authorization header gives the token: as a bearer token, or as the password of any
 * user. */
bool authorization_has_token(struct slice header, const char *token);
/* A web page can point its own name at this machine, but it cannot make that name one of these. */
bool host_is_expected(struct slice header, const struct strings *hosts);
