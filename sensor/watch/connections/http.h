/* One HTTP request and its reply as the rules see them: the session's events of those names. */
#pragma once

#include "connection.h"

void *exchange_request(void *context, const struct http_head *head);
void exchange_response(void *handle, const struct http_head *head);
void exchange_body(void *handle, enum side side, struct slice bytes);
void exchange_body_gap(void *handle, enum side side);
void exchange_body_end(void *handle, enum side side);
void exchange_end(void *handle);

timer_handler exchange_wait_expire;

struct transfer *exchange_transfer(void *handle);
