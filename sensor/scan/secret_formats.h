/* The formats of keys and tokens, and the services that they are for. */
#pragma once

#include "base/bytes.h"

enum secret_trait {
    SECRET_OFTEN_PUBLIC = 1,   /* web pages hand it out */
    SECRET_WORDLIKE = 2,       /* its literal could end a word, so nothing may be glued before it */
    SECRET_IN_REQUEST = 4,     /* its service takes it in the URL or the body */
    SECRET_SELF_HOSTED = 8,    /* anyone can run its service, under any name */
    SECRET_USERS_OWN = 16,     /* from the configuration */
    SECRET_TENANTS_HOSTS = 32, /* anyone can run a program at a host of its service */
};

/* What comes before a literal in the middle of a secret: letters, digits and `signs`. */
struct secret_lead {
    uint8_t least, most;
    const char *signs;
};

/* A kind may have several rows. */
struct secret_format {
    const char *kind; /* as findings name it */
    /* Divided by spaces; the secret has one of them. Empty if only its neighbours give it away. */
    const char *literals;
    const char *pattern;      /* PCRE2, for what follows. After a \K, the rest alone is secret */
    const char *presented_to; /* as in host_pattern.h, divided by spaces */
    unsigned traits;
    struct secret_lead lead;
};

extern const struct secret_format secret_formats[];
extern const size_t secret_format_count;

/* The kind's first row, or NULL. */
const struct secret_format *secret_format_of(const char *kind);
