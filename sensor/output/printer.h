/* Writes records to standard output or the file. It has a thread and a queue of its own, so an
 * output that stalls holds up nothing else. */
#pragma once

#include "record.h"

struct printer_setup {
    int fd;           /* taken over; -1 prints nothing */
    const char *path; /* of that file; NULL for standard output */
    size_t queue_bytes;
    bool may_shed;       /* if not, printer_wait_for_room() is what bounds the queue */
    bool is_only_output; /* then a closed pipe stops egret */
};

struct printer_figures {
    uint64_t shed, unwritten;
    int write_error; /* an errno value, while writing fails */
    int64_t stuck_for;
};

struct printer;

/* For -o: opens a file to append to. Returns -1 with errno set. */
int output_open(const char *path);

struct printer *printer_start(const struct printer_setup *setup);
/* Takes over a list of records. Never waits for the output. */
void printer_add(struct printer *printer, struct list records);
void printer_wait_for_room(struct printer *printer);
void printer_reopen(struct printer *printer);
/* Writes out all that is queued. Only the figures are left afterwards. */
void printer_finish(struct printer *printer);
void printer_free(struct printer *printer);

struct printer_figures printer_figures(struct printer *printer);
