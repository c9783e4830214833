/* The latest findings, for /findings. When it is full, the level that has the most gives way, so a
 * flood of lesser findings does not push out a grave one. Safe from any thread. */
#pragma once

#include "base/buffer.h"
#include "egret/finding.h"

struct recent_key {
    enum level level;
    struct address agent;
    uint64_t rule;
};

struct recent_query {
    enum level least_level;
    const char *rule; /* NULL for any */
    bool has_agents;
    struct network agents;
    uint64_t before;          /* only those older than this cursor; 0 for all */
    size_t limit, most_bytes; /* the finding that passes `most_bytes` is the last */
};

struct recent;

struct recent *recent_new(size_t cap);
void recent_free(struct recent *recent);
struct recent_key recent_key_of(const struct finding *finding);
void recent_add(struct recent *recent, const struct recent_key *key, struct slice json);
/* A JSON array, newest first. Returns the cursor for the rest, or 0 if there is none. */
uint64_t recent_write(struct recent *recent, const struct recent_query *query, struct buffer *out);
