/* The study's result, which both writers read. */
#pragma once

#include "baseline.h"
#include "report/visits.h"

/* One agent's use of one destination, or for a metadata service of one kind of request. */
struct use {
    struct table_node node;
    struct need_seen seen; /* the first; `has_failed` holds only if it did each time */
    uint64_t count;
    bool gave_credentials;
    const char *objection; /* why it is left out, or NULL */
};

/* Uses that make one entry. */
struct need {
    struct use *const *uses;
    size_t count;
};

struct needs {
    struct use **uses; /* without those of scans; the writers sort them */
    size_t count;
    struct networks seen_agents;
    struct strings warnings; /* printable; none if the traffic looks normal */
    const struct ruleset *ruleset;
};

void write_yaml(const struct needs *needs, struct buffer *out);
void write_nftables(const struct needs *needs, struct buffer *out);

/* For sorting by several things: the first of their orders that is not 0. */
int first_difference(const int *orders, size_t count);

static inline const char *objection_of(const struct use *use) {
    return use->objection ? use->objection : "";
}

/* The uses from `first` on for which `order` sees no difference. */
struct need need_at(struct use *const *first, size_t count,
                    int (*order)(const void *, const void *));
/* Comment lines: on how often it was seen, and on the traffic as a whole. */
void describe_need(struct need need, const char *indent, struct buffer *out);
void add_warnings(const struct needs *needs, struct buffer *out);
/* For wire text in a comment: a question mark replaces all that is not printable ASCII. */
void make_ascii(struct buffer *text, size_t from);
/* Unless it is there. */
void networks_add(struct networks *networks, struct network network);
/* The network of this size that holds the address. */
struct network network_around(struct address address, unsigned prefix);
