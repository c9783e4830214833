/* Who is calling an agent, when a balancer stands between them. */
#pragma once

#include "connection.h"

static inline bool caller_is_internal(const struct connection *connection,
                                      const struct endpoint *caller) {
    return policy_is_internal(connection->watcher->env.policy, &caller->address);
}

/* The nearest outside address that the request's headers name, else the connection's caller. Its
 * port is 0 if none is given. */
struct endpoint caller_of_request(const struct connection *connection,
                                  const struct http_head *head);
