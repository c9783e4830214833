/* The credentials in a reply: known formats, JSON web tokens, named values, and a bare token. */
#pragma once

#include "proof/store/read_tier.h"
#include "secrets.h"

struct credential {
    struct span whole;
    struct span secret; /* without what many of its kind share */
    struct credential_info info;
};

/* Returns false to stop. The credential lasts for the call. */
typedef bool credential_handler(void *context, const struct credential *credential);

/* `origin` is NULL unless the text is the start of its reply. */
void credentials_find(struct pattern_matcher *matcher, const struct pattern *secrets,
                      struct slice text, const struct origin *origin, credential_handler *found,
                      void *context);
