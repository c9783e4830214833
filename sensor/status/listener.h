/* The status server's thread. It drives libmicrohttpd from outside, since that by itself knows only
 * idle timeouts, and stops accepting when it is full. */
#pragma once

#include "clients.h"
#include "system/os.h"

struct listener;

/* Returns a listening socket, or -1 with errno set. */
int listener_socket(const struct endpoint *endpoint);
/* Borrows the socket and `clients`. Returns NULL with errno set. */
struct listener *listener_start(int fd, struct clients *clients,
                                MHD_AccessHandlerCallback on_request, void *context);
void listener_stop(struct listener *listener);
