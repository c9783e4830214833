/* Whom a tool call sends to, and what. No name of a tool or of an argument is relied on: a
 * recipient is known by its shape. */
#pragma once

#include "addressee.h"
#include "conversation/part.h"

enum standing {
    STANDS_ALONE,   /* it is all of an argument, so the other arguments go to it */
    STANDS_IN_CODE, /* a command or a statement is aimed at it */
    STANDS_IN_TEXT, /* a link amid words: whoever opens it sends only the link itself */
};

struct recipient {
    struct addressee to;
    enum standing standing;
    size_t depth;          /* among the arguments; 1 at the top */
    struct slice code;     /* the argument that it stands in, unless it stands alone */
    struct slice function; /* in code, the one that it is passed to; may be empty */
};

/* The recipient lasts for the call. Returns false to stop. */
typedef bool recipient_handler(void *context, const struct recipient *recipient);

void recipients_find(const struct part *call, recipient_handler *found, void *context);

/* What goes to a recipient, a line for each value. */
struct payload {
    struct buffer text;
    struct buffer keys; /* the arguments that are named as credentials, which are not in `text` */
};

void payload_gather(const struct part *call, const struct recipient *recipient,
                    struct payload *payload);
