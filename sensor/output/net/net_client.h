/* One connection to a server, plain or inside TLS, for one thread. All zeros is closed. */
#pragma once

#include "dialler.h"

struct net_client {
    struct dialler *dialler; /* NULL while closed */
    struct server_address server;
    int fd;
    SSL *ssl;
    bool was_reset; /* once closed: by the server, which had not read all that it was sent */
};

/* After IO_FAILED the connection is closed. After IO_LATE it can still be used. Both set the
 * problem. */
enum io_result { IO_DONE, IO_LATE, IO_FAILED };

static inline bool net_client_is_open(const struct net_client *client) {
    return client->dialler != NULL;
}

/* Closes any earlier connection. */
bool net_client_open(struct net_client *client, struct dialler *dialler,
                     const struct server_address *server, struct problem *problem);
void net_client_close(struct net_client *client);

/* Takes from `rest` what it has written. Over UDP that is one datagram. */
enum io_result net_client_write(struct net_client *client, struct slice *rest, int64_t deadline,
                                struct problem *problem);
/* Appends what has come, or else what comes first. */
enum io_result net_client_read(struct net_client *client, struct buffer *out, int64_t deadline,
                               struct problem *problem);
/* Whether the server's TCP has acknowledged all that was written. */
bool net_client_is_acknowledged(const struct net_client *client);
