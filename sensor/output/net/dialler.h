/* Opens the sockets of one destination. Every wait can be cut short, and the local port is known
 * before the first packet, which the capture must already know for egret's own. */
#pragma once

#include <sys/socket.h>

#include "base/address.h"
#include "server_address.h"
#include "tls_client.h"

struct dialler;

/* Takes over `tls`, which is NULL for plain connections. `timeout` is for each operation. */
struct dialler *dialler_new(struct tls_client *tls, bool uses_udp, int64_t timeout);
void dialler_free(struct dialler *dialler);
const struct tls_client *dialler_tls(const struct dialler *dialler);
/* When an operation that starts now must end. */
int64_t dialler_deadline(const struct dialler *dialler);

/* A connected socket that does not block, or -1. */
int dialler_open(struct dialler *dialler, const struct server_address *server,
                 struct problem *problem);
/* One that the caller connects to `to`, or -1. */
int dialler_socket(struct dialler *dialler, const struct sockaddr *to);
void dialler_close(struct dialler *dialler, int fd);
/* Whether one of poll()'s `events`, or an error, came before the deadline. */
bool dialler_wait(const struct dialler *dialler, int fd, short events, int64_t deadline);
bool dialler_is_interrupted(const struct dialler *dialler);

/* These two are for other threads. */
/* Ends the present wait and all later ones at once. */
void dialler_interrupt(struct dialler *dialler);
/* Whether the connection is open, or one of the latest that were. */
bool dialler_owns(const struct dialler *dialler, bool is_udp, const struct endpoint *server,
                  uint16_t local_port);
