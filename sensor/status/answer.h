/* An answer while it is being made. */
#pragma once

#include <microhttpd.h>

#include "base/buffer.h"

#define JSON "application/json"
#define TEXT "text/plain; charset=utf-8"

struct answer {
    unsigned status;
    const char *type;
    struct buffer body;
    struct MHD_Response *file; /* if set, it is sent in place of `body` */
    struct buffer link;        /* to the next page, if there is one */
    const char *allowed;       /* methods, for a refusal of another */
    bool is_partial;           /* a search that stopped early */
};

static inline void refuse(struct answer *answer, unsigned status, const char *why) {
    answer->status = status;
    answer->type = TEXT;
    buffer_printf(&answer->body, "%s\n", why);
}

static inline struct slice request_header(struct MHD_Connection *connection, const char *name) {
    return slice_of(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name));
}
