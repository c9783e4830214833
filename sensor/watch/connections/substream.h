/* A tunnel or WebSocket in one HTTP/2 stream. Each has a target and state of its own, so each is a
 * connection, between the same hosts and at the same expense as the one that carries it. */
#pragma once

#include "connection.h"

struct session *substream_open(void *context, bool is_upgrade);
void substream_close(void *context);
