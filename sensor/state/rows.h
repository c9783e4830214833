/* What is written to the state, and how. schema.sql has the tables. */
#pragma once

#include "agent/familiar.h"
#include "database.h"
#include "output/inventory.h"
#include "output/render.h"
#include "rank.h"

enum row_kind { ROW_FINDING, ROW_ACCOUNT, ROW_CONTACT, ROW_KINDS };
enum { MOST_ROW_VALUES = 11 };

/* On its way to the writer. It holds the bytes of its values, and is freed with free(). */
struct row {
    struct link link;
    enum row_kind kind;
    unsigned rank; /* 0 unless it is a finding */
    size_t size;
    struct sql_value values[MOST_ROW_VALUES + 1];
    uint8_t bytes[];
};

struct row *row_of_finding(const struct finding *finding, const struct observer *observer);
struct row *row_of_account(uint64_t agent, const struct account *account);
struct row *row_of_contact(uint64_t hash, int64_t first_at, int64_t last_at);

/* What one transaction writes. */
struct changes {
    struct list rows;
    struct list visits;        /* struct inventory_entry */
    uint64_t shed[RANK_COUNT]; /* findings that did not fit the queue */
    int64_t run;               /* tells this run's visits from those of earlier ones */
    uint64_t key;              /* of the hashes in its accounts and contacts */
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
