/* Keeps the sink's idea of this machine's addresses up to date. */
#pragma once

#include "frame_sink.h"

/* A socket that becomes readable when an address comes or goes; -1 if there is none to be had. */
int address_watch_open(void);
/* Empties the socket, if there is one, and tells the sink the present addresses. */
void address_watch_update(int fd, const struct frame_sink *sink);
