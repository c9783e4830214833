/* Where a server listens: a host and a port, or a Unix socket. */
#pragma once

#include "base/buffer.h"

enum { SERVER_TEXT_SIZE = 264 };

struct server_address {
    char host[256]; /* or the socket's path */
    uint16_t port;  /* 0 for a Unix socket */
};

/* `host` is a name or an address, without brackets. */
bool server_address_make(struct slice host, uint16_t port, struct server_address *address);
/* host, host:port, [v6] or [v6]:port. */
bool server_address_parse(struct slice text, uint16_t usual_port, struct server_address *address);
bool server_address_equal(const struct server_address *a, const struct server_address *b);
char *server_address_format(const struct server_address *address, char out[SERVER_TEXT_SIZE]);
