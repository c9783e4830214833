#pragma once

#include "system/log.h"

/* Owns its strings. Either `host` or `socket_path` is set. */
struct redis_url {
    char *host, *socket_path, *user, *password;
    uint16_t port;
    unsigned database;
    char shown[320]; /* without the credentials */
};

/* The problem never quotes the URL, which may hold a password. Free it after a failure too. */
bool redis_url_parse(const char *text, struct redis_url *url, struct problem *problem);
void redis_url_free(struct redis_url *url);
