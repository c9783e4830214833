/* The study's result, which both writers read. */
#pragma once

#include "baseline.h"

/* One destination, or for a metadata service one kind of request, and who used it. */
struct need {
    struct visit visit;
    uint64_t count;
    struct networks agents;
    bool gave_credentials;
    bool fed_leak; /* what was read there left the network, so it is not allowed unseen */
};

struct needs {
    struct need *items;
    size_t count;
    struct networks agents; /* those configured and those seen */
    char warning[1024];     /* printable; empty if the traffic looks normal */
    const struct ruleset *ruleset;
};

void write_yaml(const struct needs *needs, struct buffer *out);
void write_nftables(const struct needs *needs, struct buffer *out);
/* A comment line on how often it was seen. */
void describe_need(const struct need *need, const char *indent, struct buffer *out);
