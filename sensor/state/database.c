#include "database.h"

enum { BUSY_MILLISECONDS = 1000 };

void database_fail(struct database *database, int error, const char *why) {
    if (!database->error) {
        database->error = error;
        SET_TEXT(database->why, "%s", why);
    }
}

static void check(struct database *database, int result) {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE || database->error) {
        return;
    }
    int cause = sqlite3_system_errno(database->handle);
    database_fail(database, result & 0xff,
                  result == SQLITE_FULL ? "the disk is full" : sqlite3_errmsg(database->handle));
    if (cause && (result == SQLITE_IOERR || result == SQLITE_CANTOPEN)) {
        ADD_TEXT(database->why, " (%s)", strerror(cause));
    }
}

static struct slice bytes_of(sqlite3_value *value) {
    const void *data = sqlite3_value_blob(value);
    return data ? slice_make(data, (size_t)sqlite3_value_bytes(value)) : NO_BYTES;
}

/* has_words(text, words): whether the text holds each of the words, which spaces divide. */
static void has_words(sqlite3_context *context, int count, sqlite3_value **values) {
    struct slice text = bytes_of(values[0]);
    bool has_all = true;
    (void)count;
    for (struct slice words = bytes_of(values[1]); words.len && has_all;) {
        struct slice word = slice_split(&words, ' ');
        has_all = !word.len || slice_find(text, word) < text.len;
    }
    sqlite3_result_int(context, has_all);
}

/* Counting its memory would take a lock for each allocation. */
__attribute__((constructor)) static void configure_sqlite(void) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

void database_open(struct database *database, const char *path, int flags) {
    *database = (struct database){0};
    check(database, sqlite3_open_v2(path, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL));
    sqlite3_busy_timeout(require_memory(database->handle), BUSY_MILLISECONDS);
    sqlite3_create_function(database->handle, "has_words", 2, SQLITE_UTF8, NULL, has_words, NULL,
                            NULL);
    sql_script(database, "PRAGMA temp_store = MEMORY");
}

void database_close(struct database *database) {
    sqlite3_close(database->handle);
    database->handle = NULL;
}

void sql_script(struct database *database, const char *sql) {
    if (!database->error) {
        check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
    }
}

int64_t sql_run(struct database *database, const char *sql, const struct sql_value *values) {
    sqlite3_stmt *statement = sql_prepare(database, sql, values);
    int64_t number = sql_step(database, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return number;
}

bool sql_commit(struct database *database) {
    sql_script(database, "COMMIT");
    if (database->error && database->handle) {
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    }
    return !database->error;
}

sqlite3_stmt *sql_prepare(struct database *database, const char *sql,
                          const struct sql_value *values) {
    sqlite3_stmt *statement = NULL;
    if (!database->error) {
        check(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL));
        sql_bind(statement, values);
    }
    return statement;
}

void sql_bind(sqlite3_stmt *statement, const struct sql_value *values) {
    sqlite3_reset(statement);
    for (int i = 0; values && values[i].type && i < sqlite3_bind_parameter_count(statement); i++) {
        struct slice bytes = values[i].bytes;
        const char *data = bytes.len ? (const char *)bytes.data : "";
        if (values[i].type == SQLITE_INTEGER) {
            sqlite3_bind_int64(statement, i + 1, values[i].number);
        } else if (values[i].type == SQLITE_NULL) {
            sqlite3_bind_null(statement, i + 1);
        } else if (values[i].type == SQLITE_TEXT) {
            sqlite3_bind_text(statement, i + 1, data, (int)bytes.len, SQLITE_STATIC);
        } else {
            sqlite3_bind_blob(statement, i + 1, data, (int)bytes.len, SQLITE_STATIC);
        }
    }
}

bool sql_step(struct database *database, sqlite3_stmt *statement) {
    int result = database->error ? SQLITE_DONE : sqlite3_step(statement);
    check(database, result);
    return result == SQLITE_ROW;
}

struct slice sql_column(sqlite3_stmt *statement, int column) {
    const void *data = sqlite3_column_blob(statement, column);
    return data ? slice_make(data, (size_t)sqlite3_column_bytes(statement, column)) : NO_BYTES;
}
