/* Opening a connection to one Redis or Sentinel, and putting its errors into words. */
#pragma once

#include "resp.h"

/* Borrows its strings, which are NULL when not set. */
struct redis_login {
    struct dialler *dialler;
    const char *user, *password;
    unsigned database;
    bool is_for_sentinel;
};

/* After a failure the client is closed. */
bool redis_log_in(const struct redis_login *login, const struct server_address *server,
                  struct net_client *client, struct problem *problem);
/* The error, without the password and with its remedy. */
void redis_explain(const struct redis_login *login, struct slice error, struct problem *problem);
