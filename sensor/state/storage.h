/* Where the state is at the moment: in its file, or in memory. It is in memory without --state, and
 * while the file cannot be written; what came meanwhile is copied over once it can.
 *
 * One thread writes. Another may read, between storage_read_begin() and storage_read_end(). */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "notices.h"
#include "retention.h"
#include "rows.h"
#include "state_settings.h"
#include "system/log.h"

struct storage_figures {
    bool is_on_disk, has_lost_findings;
    uint64_t failures, visits_removed;
    char trouble[400]; /* why it is not on disk, though it should be */
    char damage[400];  /* that a damaged file was set aside in this run */
};

struct storage {
    char *path;   /* NULL if there is no file to try */
    uint64_t key; /* of the hashes that this run makes */
    struct bounds on_disk, in_memory;
    struct database writer;
    struct database reader; /* only for a file, so that no write holds up a read */
    /* Held to read; and to write while the reader shares the writer's connection, or to swap it. */
    pthread_mutex_t reading;
    atomic_bool reader_met_damage;
    struct salvage salvage;
    int64_t retry_at, retry_wait, expire_at;
    struct storage_figures figures; /* the writer's */
};

void storage_open(struct storage *storage, const struct state_settings *settings,
                  size_t findings_in_memory);
/* Tries the file once more, if it is failing. */
void storage_close(struct storage *storage);
void storage_write(struct storage *storage, const struct changes *changes);
/* Expires what is old, and tries a failing file again. True if there is more to do at once. */
bool storage_do_chores(struct storage *storage);
void storage_give_notices(struct storage *storage, const struct notifier *notifier, int64_t time);

struct database *storage_read_begin(struct storage *storage);
bool storage_read_end(struct storage *storage, struct problem *problem);
