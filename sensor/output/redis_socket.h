/* Connecting for hiredis. Done here so that a wait can be cut short, and so that the local port is
 * known before the first packet, which the capture must already know for egret's own. */
#pragma once

#include <stdatomic.h>

#include "base/address.h"
#include "redis_url.h"

struct redis_dialler {
    atomic_bool is_interrupted;
    atomic_uint_fast64_t recent[8]; /* the latest connections, hashed */
    size_t turn;
};

/* A blocking socket, or -1. */
int redis_dial(struct redis_dialler *dialler, const struct redis_url *url, int64_t timeout,
               struct problem *problem);
bool redis_dialled(const struct redis_dialler *dialler, const struct endpoint *server,
                   uint16_t local_port);
