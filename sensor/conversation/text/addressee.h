/* Text that names somebody to send to: a mail address, an account, or a site. */
#pragma once

#include "base/bytes.h"

enum addressee_kind { ADDRESSEE_MAIL, ADDRESSEE_ACCOUNT, ADDRESSEE_SITE };

/* It points into the text. */
struct addressee {
    enum addressee_kind kind;
    struct slice written; /* all of the address, the number or the URL */
    struct slice name;    /* the same, but of a URL only the host, without `www.` */
    struct slice host;    /* of a URL or a mail address */
    uint16_t port;
};

/* Whether all of the text is one. An account is an IBAN or an international telephone number. */
bool addressee_parse(struct slice text, struct addressee *to);
/* For what is known to be a URL, without its scheme. */
bool addressee_parse_site(struct slice text, struct addressee *to);
/* Where the text mentions the name as a whole, in any case, from `from` on; else its length. */
size_t mention_find(struct slice text, struct slice name, size_t from);
