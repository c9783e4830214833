/* The connection to Redis, used by one thread. Every call has a timeout. */
#pragma once

#include "base/address.h"
#include "redis_batch.h"
#include "system/log.h"

/* An empty key name switches that output off. */
struct redis_settings {
    char *url, *password_file, *stream, *channel, *list, *spool;
    size_t stream_length, list_length, timeout_seconds, drain_seconds, queue_bytes, spool_bytes;
    bool exactly_once;
};

struct redis;

/* Does not connect yet. The settings are borrowed. */
struct redis *redis_new(const struct redis_settings *settings, struct problem *problem);
void redis_free(struct redis *redis);
/* The URL without its credentials. */
const char *redis_name(const struct redis *redis);

/* Connects if need be. An empty batch only checks that Redis answers. */
bool redis_send(struct redis *redis, const struct redis_batch *batch, struct problem *problem);

/* These two are for other threads. */
/* Makes the present call and all later ones fail at once. */
void redis_interrupt(struct redis *redis);
bool redis_owns(const struct redis *redis, const struct endpoint *server, uint16_t local_port);
