/* What is written to the state, and how. schema.sql has the tables. */
#pragma once

#include "agent/familiar.h"
#include "database.h"
#include "output/inventory.h"
#include "output/render.h"
#include "rank.h"
#include "triage.h"

enum row_kind {
    ROW_FINDING,
    ROW_ACCOUNT,
    ROW_CONTACT,
    ROW_VISIT,
    ROW_TRIAGE,
    ROW_SENSOR,
    ROW_HEALTH,
    ROW_BOOKMARK,
    ROW_KINDS
};
enum { MOST_ROW_VALUES = 16 };

/* A finding that a console has from a sensor. */
struct sensor_report {
    const struct finding *finding; /* only what the state keeps beside the JSON */
    struct slice json;
    const char *sensor, *version;
};

/* How far a console has read a stream. */
struct bookmark {
    char id[48];       /* of the latest entry; empty at the start */
    uint64_t position; /* how many entries the stream had had by then */
};

/* On its way to the writer. It holds the bytes of its values, and is freed with free(). */
struct row {
    struct link link;
    enum row_kind kind;
    unsigned rank; /* of a finding; others give way with the lowest, but for triage */
    size_t size;
    struct sql_value values[MOST_ROW_VALUES + 1];
    uint8_t bytes[];
};

struct row *row_of_finding(const struct finding *finding, const struct observer *observer);
struct row *row_of_report(const struct sensor_report *report);
/* For a report of `content-shared`. */
struct row *row_of_sharing(const struct sensor_report *report);
struct row *row_of_sensor(const struct sensor_report *report);
struct row *row_of_health(const char *sensor, struct slice json, int64_t heard_at);
struct row *row_of_bookmark(const char *stream, const struct bookmark *bookmark);
struct row *row_of_triage(const char *incident, const struct triage *change);
struct row *row_of_account(uint64_t agent, const struct account *account);
struct row *row_of_contact(uint64_t hash, int64_t first_at, int64_t last_at);

struct notifier;

/* What one transaction writes. */
struct changes {
    struct list rows;
    struct list visits;              /* struct inventory_entry */
    struct list documents;           /* likewise */
    const struct notifier *notifier; /* NULL if no notices are given */
    uint64_t shed[RANK_COUNT];       /* findings that did not fit the queue */
    int64_t run;                     /* tells this run's visits from those of earlier ones */
    uint64_t key;                    /* of the hashes in its accounts and contacts */
};

void changes_write(struct database *database, const struct changes *changes);
void changes_free(struct changes *changes);

/* The gravest findings, and the accounts and contacts. Stops at the first failure of either side.
 */
void rows_copy_gravest(struct database *from, struct database *to, size_t most);
/* Those and all the rest. */
void rows_copy_all(struct database *from, struct database *to);

/* Taking out of a damaged file what can still be read. It is over when the file is closed. */
struct salvage {
    struct database damaged;
    int64_t next; /* the number of a finding */
    size_t failures;
};

void salvage_start(struct salvage *salvage, const char *path);
/* Copies some findings, within the caller's transaction. */
void salvage_step(struct salvage *salvage, struct database *to);
