/* Takes findings from the analysis threads, and on a thread of its own hands each to the
 * deliveries, then to the printer. So whatever has been printed has
 * been accepted for delivery. */
#pragma once

#include "delivery/delivery.h"
#include "printer.h"
#include "render.h"

enum { MOST_DELIVERIES = 3 };

struct publisher_delivery {
    struct delivery *delivery; /* NULL if this one is not in use */
    enum format format;        /* FORMAT_JSON or FORMAT_OCSF */
};

struct publisher_setup {
    struct observer observer;
    int fd;           /* taken over; -1 prints nothing */
    const char *path; /* of that file; NULL for standard output */
    enum format format;
    size_t queue_bytes; /* for its own queue and the printer's together */
    bool may_block;     /* with files, a full queue holds up the reading instead of shedding */
    struct publisher_delivery deliveries[MOST_DELIVERIES];
    bool is_stored; /* findings also go to the state, past the publisher */
};

struct publisher_figures {
    uint64_t findings[LEVEL_COUNT];
    uint64_t shed; /* before any output had them */
    int64_t stuck_for;
    struct printer_figures printing;
};

struct publisher;

struct publisher *publisher_start(const struct publisher_setup *setup);
void publisher_finding(struct publisher *publisher, const struct finding *finding);
void publisher_transaction(struct publisher *publisher, const struct transaction *transaction);
void publisher_reopen(struct publisher *publisher);
/* Writes out all that is queued. Only the figures are left afterwards. */
void publisher_finish(struct publisher *publisher);
void publisher_free(struct publisher *publisher);

struct publisher_figures publisher_figures(struct publisher *publisher);
