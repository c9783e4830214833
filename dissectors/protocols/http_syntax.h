/* The text of HTTP/1 heads (RFC 9112), read leniently: a parser that refuses is a blind sensor. */
#pragma once

#include "egret/http.h"

void http_head_init(struct http_head *head);
void http_head_add(struct http_head *head, struct slice name, struct slice value);
/* `text` runs from the first line to the blank one, or to wherever it was cut. */
void http_parse_request(struct slice text, struct http_head *head);
void http_parse_response(struct slice text, struct http_head *head);

/* A common method, a space and the start of a target. */
bool http_starts_request(struct slice bytes);
bool http_starts_status(struct slice bytes);
/* Whether more bytes could make a first line of these. */
bool http_may_start_request(struct slice bytes);
bool http_may_start_status(struct slice bytes);
/* Of a whole line: it ends in a version, or is a request of HTTP/0.9. */
bool http_is_request_line(struct slice line);
bool http_has_version(struct slice line);

/* Where the next message seems to start amid other bytes, or bytes.len. */
size_t http_find_request(struct slice bytes);
size_t http_find_status(struct slice bytes);
