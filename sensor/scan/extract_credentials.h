/* The credentials in a reply: known formats, JSON web tokens, named values, and a bare token. */
#pragma once

#include "secrets.h"

/* What is known of a credential, beside its text. */
struct credential_info {
    const struct secret_format *format; /* NULL if only its name or place gave it away */
    struct slice hosts;                 /* that it is for; as in a secret_format */
    bool is_set, is_session_token, is_jwt;
    bool is_in_free_link; /* it is a parameter of a link amid words, as in a mail */
};

struct credential {
    struct span whole;
    struct span secret; /* without what many of its kind share */
    struct credential_info info;
};

/* Returns false to stop. The credential lasts for the call. */
typedef bool credential_handler(void *context, const struct credential *credential);

/* `path` is the request's, if the text is the start of its reply; else empty. */
void credentials_find(struct secret_scanner scanner, struct slice text, struct slice path,
                      credential_handler *found, void *context);
