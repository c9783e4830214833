/* A connection to SQLite. The first failure is kept, and makes all later calls do nothing, so a
 * piece of work checks once, at its end. Text from the wire is only ever a bound value. */
#pragma once

#include <sqlite3.h>

#include "base/buffer.h"
#include "base/text.h"

struct database {
    sqlite3 *handle;
    int error; /* SQLite's primary code, or 0 */
    char why[160];
};

struct sql_value {
    int type; /* SQLite's; 0 ends a list */
    int64_t number;
    struct slice bytes; /* borrowed until the statement is done */
};

#define SQL_NUMBER(value) ((struct sql_value){SQLITE_INTEGER, (int64_t)(value)})
#define SQL_SLICE(slice) ((struct sql_value){SQLITE_TEXT, 0, slice})
#define SQL_NOTHING ((struct sql_value){SQLITE_NULL})
#define SQL_TEXT(text) SQL_SLICE(slice_of(text))
#define SQL_BLOB(object) ((struct sql_value){SQLITE_BLOB, 0, slice_make(&(object), sizeof(object))})
/* For ?1, ?2 and so on. Those that a statement does not use are passed over. */
#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {0}})

/* Close it after a failure too. */
void database_open(struct database *database, const char *path, int flags);
void database_close(struct database *database);
void database_fail(struct database *database, int error, const char *why);
static inline bool database_is_damaged(const struct database *database) {
    return database->error == SQLITE_CORRUPT || database->error == SQLITE_NOTADB;
}

/* Runs statements that have no values. */
void sql_script(struct database *database, const char *sql);
/* Runs a statement, and returns the first number that it gives, or 0. `values` may be NULL. */
int64_t sql_run(struct database *database, const char *sql, const struct sql_value *values);
/* Commits, or rolls back after a failure. True if all went well. */
bool sql_commit(struct database *database);

/* The caller ends it with sqlite3_finalize(). NULL after a failure, which the others take too. */
sqlite3_stmt *sql_prepare(struct database *database, const char *sql,
                          const struct sql_value *values);
/* Starts it afresh. */
void sql_bind(sqlite3_stmt *statement, const struct sql_value *values);
/* True if it gave a row. */
bool sql_step(struct database *database, sqlite3_stmt *statement);
/* A text or a blob of the current row. */
struct slice sql_column(sqlite3_stmt *statement, int column);
