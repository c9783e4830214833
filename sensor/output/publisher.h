/* Takes findings from the analysis threads, and on a thread of its own hands each to the spool or
 * the Redis queue, then to the status page, then to the output file. So whatever has been printed
 * has been accepted for delivery. */
#pragma once

#include "delivery.h"
#include "recent.h"
#include "render.h"

struct publisher_setup {
    struct observer observer;
    int fd;           /* taken over; -1 prints nothing */
    const char *path; /* of that file; NULL for standard output */
    enum format format;
    size_t queue_bytes;
    bool may_block; /* with files, a full queue holds up the reading instead of shedding */
    struct delivery *delivery; /* may be NULL */
    struct recent *recent;     /* may be NULL */
};

struct publisher_figures {
    uint64_t findings[LEVEL_COUNT];
    uint64_t shed, unwritten;
    int write_error; /* an errno value, while writing fails */
    int64_t stuck_for;
};

struct publisher;

/* For -o: opens a file to append to. Returns -1 with errno set. */
int output_open(const char *path);

struct publisher *publisher_start(const struct publisher_setup *setup);
void publisher_finding(struct publisher *publisher, const struct finding *finding);
void publisher_transaction(struct publisher *publisher, const struct transaction *transaction);
void publisher_reopen(struct publisher *publisher);
/* Writes out all that is queued. Only the figures are left afterwards. */
void publisher_finish(struct publisher *publisher);
void publisher_free(struct publisher *publisher);

struct publisher_figures publisher_figures(struct publisher *publisher);
