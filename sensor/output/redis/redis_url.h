#pragma once

#include "output/net/server_address.h"
#include "system/log.h"

enum { REDIS_PORT = 6379, SENTINEL_PORT = 26379 };

/* Owns its strings. */
struct redis_url {
    struct server_address server;
    char *user, *password;
    bool uses_tls;
    unsigned database;
    char shown[320]; /* without the credentials */
};

/* The problem never quotes the URL, which may hold a password. Free it after a failure too. */
bool redis_url_parse(const char *text, uint16_t usual_port, struct redis_url *url,
                     struct problem *problem);
void redis_url_free(struct redis_url *url);
