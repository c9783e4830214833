/* The head of an HTTP message, in one shape for HTTP/1 and HTTP/2. */
#pragma once

#include "egret/content.h"

enum { HTTP_MAX_HEADERS = 128 };

struct http_header {
    struct slice name, value;
};

/* The slices last only as long as the call that hands the head over. */
struct http_head {
    struct slice method, target; /* requests */
    struct slice version;        /* "1.1" */
    int status;                  /* replies; 0 if it is no number */
    struct slice host, user_agent, content_type, upgrade, location;
    struct codings content_codings, transfer_codings; /* of all lines of each name */
    bool is_chunked;
    int64_t content_length; /* -1 if there is none */
    bool odd;               /* malformed, but readable */
    size_t header_count;
    /* When there are more, the last one's value runs on over all the rest. */
    struct http_header headers[HTTP_MAX_HEADERS];
};

/* The first header of this name; empty if there is none. */
struct slice http_header_value(const struct http_head *head, const char *name);

/* All that its body is under. */
struct codings http_codings(const struct http_head *head);
