#include "storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "system/assets.h"
#include "system/os.h"

#define EXPIRY_INTERVAL (60 * SECOND)
#define LONGEST_RETRY_WAIT (60 * SECOND)
enum {
    VERSION = 2,
    VISITS_IN_MEMORY = 16384,
    MOST_VISITS = 131072,
    MOST_FAMILIAR = 262144,
    LATER_VERSION = -1 /* an error beside SQLite's */
};

extern const struct asset state_files[];

/* Each file makes the next version. A kill leaves the old one whole. */
static void bring_up_to_date(struct database *database, int64_t version, uint64_t key) {
    struct buffer sql = {0};
    for (int64_t i = version > 0 ? version : 0; i < VERSION; i++) {
        buffer_add(&sql, slice_make(state_files[i].data, state_files[i].len));
    }
    buffer_printf(&sql, "PRAGMA user_version = %d", VERSION);
    sql_script(database, "BEGIN IMMEDIATE");
    sql_script(database, buffer_string(&sql));
    if (version < 1) {
        sql_run(database, "INSERT INTO hash_key VALUES (?)", SQL_VALUES(SQL_NUMBER(key)));
    }
    sql_commit(database);
    buffer_free(&sql);
}

static void open_memory(struct database *database, uint64_t key) {
    database_open(database, ":memory:", SQLITE_OPEN_READWRITE);
    bring_up_to_date(database, 0, key);
}

/* The log makes a transaction whole or absent after any crash. It is synced only when it is merged,
 * so a loss of power, unlike a kill, can take the latest ones. */
static void open_file(struct database *database, const char *path, uint64_t key) {
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600); /* SQLite would let others read it */
    if (fd < 0) {
        database_fail(database, SQLITE_CANTOPEN,
                      errno == ENOSPC ? "the disk is full" : strerror(errno));
        return;
    }
    close(fd);
    database_open(database, path, SQLITE_OPEN_READWRITE);
    int64_t version = sql_run(database, "PRAGMA user_version", NULL);
    if (version > VERSION) {
        database_fail(database, LATER_VERSION, "a later egret made it, so it is left as it is");
    } else if (version < 1 && sql_run(database, "SELECT count(*) FROM sqlite_schema", NULL)) {
        database_fail(database, SQLITE_NOTADB, "it is not egret's");
    } else if (version < 1) {
        sql_script(database, "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL");
    }
    sql_script(database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; "
                         "PRAGMA journal_size_limit = 16777216");
    if (version < VERSION) {
        bring_up_to_date(database, version, key);
    }
}

static bool set_aside(struct storage *storage, const char *why) {
    static const char *const endings[] = {"-wal", "-shm", ""};
    struct buffer old = {0};
    struct buffer new = {0};
    bool is_moved = false;
    for (size_t i = 0; i < COUNT_OF(endings); i++, old.len = new.len = 0) {
        buffer_printf(&old, "%s%s", storage->path, endings[i]);
        buffer_printf(&new, "%s.damaged%s", storage->path, endings[i]);
        unlink(buffer_string(&new));
        is_moved = rename(buffer_string(&old), buffer_string(&new)) == 0;
    }
    if (is_moved) {
        SET_TEXT(storage->figures.damage,
                 "the state was damaged (%s), so earlier findings may be missing; the old file is "
                 "now %s.damaged, and what can be read of it is copied to a new one",
                 why, storage->path);
        log_warning("%s", storage->figures.damage);
        buffer_printf(&new, "%s.damaged", storage->path);
        salvage_start(&storage->salvage, buffer_string(&new));
    }
    buffer_free(&old);
    buffer_free(&new);
    return is_moved;
}

/* `failed` has been closed. */
static void note_failure(struct storage *storage, const struct database *failed) {
    struct storage_figures *figures = &storage->figures;
    bool is_news = !figures->trouble[0];
    figures->failures++;
    storage->retry_at =
        failed->error == LATER_VERSION ? NEVER : steady_time() + storage->retry_wait;
    storage->retry_wait = (int64_t)size_min(2 * (size_t)storage->retry_wait, LONGEST_RETRY_WAIT);
    SET_TEXT(figures->trouble,
             "cannot keep state in %s: %s. Detection goes on; new findings are held in memory, and "
             "older ones may not be shown",
             storage->path, failed->why);
    if (!(database_is_damaged(failed) && set_aside(storage, failed->why)) && is_news) {
        log_warning("%s", figures->trouble);
    }
}

static void swap(struct storage *storage, struct database writer, struct database reader) {
    struct database old_writer = storage->writer;
    pthread_mutex_lock(&storage->reading);
    database_close(&storage->reader);
    storage->writer = writer;
    storage->reader = reader;
    storage->reader_met_damage = false;
    pthread_mutex_unlock(&storage->reading);
    database_close(&old_writer);
    storage->figures.is_on_disk = reader.handle != NULL;
    storage->expire_at = 0;
}

/* Returns false if the file was damaged, and is now out of the way. */
static bool try_file(struct storage *storage) {
    struct database writer = {0};
    struct database reader = {0};
    char cache[48];
    open_file(&writer, storage->path, storage->key);
    /* Enough for the pages of the indexes that are being added to. */
    SET_TEXT(cache, "PRAGMA cache_size = -%zu",
             size_min(size_max(storage->on_disk.bytes / 64, 16 * MIB), 128 * MIB) / KIB);
    sql_script(&writer, cache);
    sql_script(&writer, "BEGIN IMMEDIATE");
    if (!writer.error) {
        pthread_mutex_lock(&storage->reading);
        rows_copy_all(&storage->writer, &writer);
        pthread_mutex_unlock(&storage->reading);
    }
    if (sql_commit(&writer)) {
        database_open(&reader, storage->path, SQLITE_OPEN_READONLY);
        sql_script(&reader, "PRAGMA cache_size = -16384");
        database_fail(&writer, reader.error, reader.why);
    }
    if (writer.error) {
        database_close(&reader);
        database_close(&writer);
        note_failure(storage, &writer);
        return !database_is_damaged(&writer);
    }
    swap(storage, writer, reader);
    if (storage->figures.trouble[0]) {
        log_note("the state is being kept in %s again", storage->path);
    }
    storage->figures.trouble[0] = '\0';
    return true;
}

static void move_to_file(struct storage *storage) {
    if (!try_file(storage)) {
        try_file(storage);
    }
}

/* Takes along the gravest findings, as far as they can be read. */
static void move_to_memory(struct storage *storage) {
    struct database failed = storage->writer;
    struct database source = {storage->writer.handle};
    struct database memory;
    open_memory(&memory, storage->key);
    sql_script(&memory, "BEGIN");
    rows_copy_gravest(&source, &memory, storage->in_memory.findings / 2);
    sql_commit(&memory);
    memory.error = 0; /* from a damaged row; it is merely empty then */
    swap(storage, memory, (struct database){0});
    note_failure(storage, &failed);
    if (database_is_damaged(&failed)) {
        move_to_file(storage);
    }
}

/* True if there is more to do. What a damaged row does to the copy is no fault of the new file. */
static bool salvage_some(struct storage *storage) {
    if (!storage->salvage.damaged.handle || !storage->figures.is_on_disk || storage->writer.error) {
        return false;
    }
    sql_script(&storage->writer, "BEGIN IMMEDIATE");
    salvage_step(&storage->salvage, &storage->writer);
    sql_commit(&storage->writer);
    storage->writer.error = 0;
    return true;
}

void storage_open(struct storage *storage, const struct state_settings *settings,
                  size_t findings_in_memory) {
    int64_t age = (int64_t)settings->days * DAY;
    *storage = (struct storage){
        .on_disk = {age, SIZE_MAX, settings->bytes, size_min(settings->bytes / 4096, MOST_VISITS),
                    size_min(settings->bytes / 1024, MOST_FAMILIAR)},
        .in_memory = {age, findings_in_memory, SIZE_MAX, VISITS_IN_MEMORY, MOST_FAMILIAR},
        .retry_wait = SECOND};
    pthread_mutex_init(&storage->reading, NULL);
    random_fill(&storage->key, sizeof storage->key);
    open_memory(&storage->writer, storage->key);
    if (settings->folder) {
        struct buffer path = {0};
        /* SQLite would read a name that starts with "file:" as a URI. */
        buffer_printf(&path, "%s%s/egret.db", *settings->folder == '/' ? "" : "./",
                      settings->folder);
        storage->path = string_copy(buffer_slice(&path));
        buffer_free(&path);
        move_to_file(storage);
        salvage_some(storage);
        uint64_t kept = (uint64_t)sql_run(&storage->writer, "SELECT key FROM hash_key", NULL);
        storage->key = kept ? kept : storage->key;
    }
}

static bool is_failing(const struct storage *storage) {
    return storage->path && !storage->figures.is_on_disk;
}

void storage_close(struct storage *storage) {
    if (is_failing(storage)) {
        move_to_file(storage);
    }
    if (is_failing(storage)) {
        log_warning("the latest findings are not in the state, which could not be written");
    }
    while (salvage_some(storage)) {
    }
    database_close(&storage->salvage.damaged);
    database_close(&storage->reader);
    database_close(&storage->writer);
    free(storage->path);
}

/* One transaction: the changes, or without any some expiry. True if it leaves more to do. */
static bool transact(struct storage *storage, const struct changes *changes) {
    struct database *database = &storage->writer;
    bool is_shared = !storage->figures.is_on_disk;
    const struct bounds *bounds = is_shared ? &storage->in_memory : &storage->on_disk;
    bool has_more = false;
    if (is_shared) {
        pthread_mutex_lock(&storage->reading);
    }
    sql_script(database, "BEGIN IMMEDIATE");
    if (changes) {
        changes_write(database, changes);
    } else {
        has_more = retention_expire(database, bounds);
    }
    has_more |= retention_make_room(database, bounds, &storage->figures.visits_removed);
    if (is_failing(storage)) {
        storage->figures.has_lost_findings |=
            sql_run(database, "SELECT sum(removed) FROM tally", NULL) > 0;
    }
    bool is_done = sql_commit(database);
    if (is_shared) {
        if (!is_done) {
            log_warning("findings are missing from the status pages: %s", database->why);
        }
        database->error = 0;
        pthread_mutex_unlock(&storage->reading);
    }
    return is_done && has_more;
}

/* A new file may fail in its turn; memory comes at the latest after that. */
void storage_write(struct storage *storage, const struct changes *changes) {
    transact(storage, changes);
    for (size_t i = 0; i < 2 && storage->figures.is_on_disk && storage->writer.error; i++) {
        move_to_memory(storage);
        transact(storage, changes);
    }
}

bool storage_do_chores(struct storage *storage) {
    int64_t now = steady_time();
    bool has_more = false;
    if (storage->reader_met_damage) {
        database_fail(&storage->writer, SQLITE_CORRUPT, "a part of it cannot be read");
    } else if (is_failing(storage) && now >= storage->retry_at) {
        move_to_file(storage);
    } else if (now >= storage->expire_at) {
        has_more = transact(storage, NULL);
        storage->expire_at = has_more ? now : now + EXPIRY_INTERVAL;
    }
    if (storage->figures.is_on_disk && storage->writer.error) {
        move_to_memory(storage);
    }
    return salvage_some(storage) || has_more;
}

void storage_give_notices(struct storage *storage, const struct notifier *notifier, int64_t time) {
    bool is_shared = !storage->figures.is_on_disk;
    if (is_shared) {
        pthread_mutex_lock(&storage->reading);
    }
    notices_give(&storage->writer, notifier, time);
    if (is_shared) {
        storage->writer.error = 0;
        pthread_mutex_unlock(&storage->reading);
    } else if (storage->writer.error) {
        move_to_memory(storage);
    }
}

static struct database *database_to_read(struct storage *storage) {
    return storage->reader.handle ? &storage->reader : &storage->writer;
}

struct database *storage_read_begin(struct storage *storage) {
    pthread_mutex_lock(&storage->reading);
    sql_script(database_to_read(storage), "BEGIN");
    return database_to_read(storage);
}

bool storage_read_end(struct storage *storage, struct problem *problem) {
    struct database *database = database_to_read(storage);
    bool is_read =
        sql_commit(database) || FAIL(problem, "cannot read the state: %s", database->why);
    if (database == &storage->reader && database_is_damaged(database)) {
        storage->reader_met_damage = true;
    }
    database->error = 0;
    pthread_mutex_unlock(&storage->reading);
    return is_read;
}
