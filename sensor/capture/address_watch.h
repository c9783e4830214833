/* Keeps the engine's idea of this machine's addresses up to date. */
#pragma once

#include "engine/engine.h"

/* A socket that becomes readable when an address comes or goes; -1 if there is none to be had. */
int address_watch_open(void);
/* Empties the socket, if there is one, and tells the engine the present addresses. */
void address_watch_update(int fd, struct engine *engine);
