/* Redis as a destination: one server, a primary that Sentinels name, or a Cluster. */
#pragma once

#include "base/text.h"
#include "output/delivery/destination.h"

struct sentinel_settings {
    char *master; /* if set, the URL and `nodes` name Sentinels */
    char *user, *password_file;
};

struct redis_settings {
    struct delivery_settings delivery;
    char *password_file;
    char *stream, *channel, *list; /* an empty name switches that one off */
    struct strings nodes;          /* to try besides the URL's */
    struct sentinel_settings sentinel;
    size_t stream_length, list_length, replay_bytes;
    bool exactly_once;
};

/* Does not connect yet. The settings are borrowed. */
struct destination *redis_new(const struct redis_settings *settings, struct problem *problem);

/* Sensors announce their health in a stream that has this after the name of the findings' one. */
#define HEALTH_SUFFIX ":health"

struct resp_answer;
/* One command on either stream, for a reader. The caller frees the answer's reply. */
bool redis_ask(struct destination *destination, bool is_on_health, const char *const *words,
               struct resp_answer *answer, struct problem *problem);
