#include "rows.h"

#include "notices.h"
#include "output/json.h"
#include "system/os.h"

#define FINDING_COLUMNS \
    "fingerprint, incident, rank, time, rule, agent, name, address, stored, shown, json, incident"

static const char *const inserts[ROW_KINDS] = {
    /* Two sensors can give one id to their incidents; the second then goes by ?12. */
    [ROW_FINDING] = "INSERT INTO whole_findings VALUES (?1, iif(EXISTS (SELECT 1 FROM incidents "
                    "WHERE id IN (?2, ?12) AND (id = ?12 OR agent != ?6)), ?12, ?2), "
                    "?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, NULL)",
    [ROW_VISIT] =
        "INSERT INTO whole_visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    [ROW_TRIAGE] =
        "INSERT OR IGNORE INTO triage SELECT id, ?2, ?3, ?4, ?5 FROM incidents WHERE id = ?1",
    [ROW_SENSOR] = "INSERT INTO sensors VALUES (?1, ?2, NULL, ?3) ON CONFLICT DO UPDATE "
                   "SET version = ?2, stored = ?3 WHERE health IS NULL AND stored < ?3",
    [ROW_HEALTH] = "INSERT INTO sensors VALUES (?1, NULL, ?2, ?3) ON CONFLICT DO UPDATE "
                   "SET health = ?2, stored = ?3 WHERE health IS NULL OR stored <= ?3",
    [ROW_BOOKMARK] = "INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)",
    /* An old capture must not undo what has been learnt since. */
    [ROW_ACCOUNT] =
        "INSERT INTO accounts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE "
        "SET first = ?4, last = ?5, own_since = ?6, is_first = ?7, is_on_trial = ?8, stored = ?9 "
        "WHERE ?5 >= last",
    [ROW_CONTACT] = "INSERT INTO contacts VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE "
                    "SET first = ?2, last = ?3, stored = ?4 WHERE ?3 >= last",
};
static const char add_removed[] = "UPDATE tally SET removed = removed + ?2 WHERE rank = ?1";

static struct row *row_new(enum row_kind kind, const struct sql_value *values) {
    size_t size = sizeof(struct row);
    for (size_t i = 0; values[i].type; i++) {
        size += values[i].bytes.len;
    }
    struct row *row = allocate(size);
    uint8_t *room = row->bytes;
    row->kind = kind;
    row->size = size;
    for (size_t i = 0; values[i].type; i++) {
        size_t len = values[i].bytes.len;
        row->values[i] = values[i];
        if (len) {
            row->values[i].bytes = slice_make(memcpy(room, values[i].bytes.data, len), len);
            room += len;
        }
    }
    return row;
}

/* What a search finds, in lower case: the finding's line on the dashboard, the address of its peer,
 * and what it read. */
static void write_shown(const struct finding *finding, struct buffer *shown) {
    add_time(shown, finding->stamp.time);
    shown->len -= strlen(".000000Z");
    shown->data[slice_find_byte(buffer_slice(shown), 'T')] = ' ';
    buffer_printf(shown, "\n%s\n%s\n%s\n%s", level_name(finding->level), finding->rule->id,
                  finding->message, strstr(finding->message, finding->path) ? "" : finding->path);
    buffer_printf(shown, "\n%s\n%s",
                  strstr(finding->message, finding->target) ? "" : finding->target,
                  finding->chain.path);
    slice_to_lower(buffer_slice(shown), shown->data, shown->len);
}

enum { AGENT_KEY_SIZE = sizeof(struct agent_label) + 256 };

static void name_agent(const struct sensor_report *report, char key[AGENT_KEY_SIZE]) {
    text_format(key, AGENT_KEY_SIZE, "%s%s%s", report->finding->agent.key,
                report->sensor ? " on " : "", report->sensor ? report->sensor : "");
}

/* A sensor's own findings come without its name. */
struct row *row_of_report(const struct sensor_report *report) {
    const struct finding *finding = report->finding;
    struct buffer shown = {0};
    struct buffer other_id = {0};
    char agent[AGENT_KEY_SIZE];
    uint64_t fingerprint = hash_bytes(slice_of(finding->id),
                                      report->sensor ? hash_bytes(slice_of(report->sensor), 0) : 0);
    name_agent(report, agent);
    write_shown(finding, &shown);
    buffer_printf(&other_id, "%s%s", finding->incident, report->sensor ? "-" : "");
    for (const char *at = report->sensor; at && *at; at++) {
        buffer_printf(&other_id, "%02X", (uint8_t)*at);
    }
    struct row *row =
        row_new(ROW_FINDING,
                SQL_VALUES(SQL_NUMBER(fingerprint), SQL_TEXT(finding->incident),
                           SQL_NUMBER(rank_of(finding)), SQL_NUMBER(finding->stamp.time),
                           SQL_TEXT(finding->rule->id), SQL_TEXT(agent),
                           SQL_TEXT(finding->agent.name), SQL_BLOB(finding->ends.source.address),
                           SQL_NUMBER(wall_time()), SQL_SLICE(buffer_slice(&shown)),
                           SQL_SLICE(report->json), SQL_SLICE(buffer_slice(&other_id))));
    row->rank = rank_of(finding);
    buffer_free(&shown);
    buffer_free(&other_id);
    return row;
}

struct row *row_of_finding(const struct finding *finding, const struct observer *observer) {
    struct buffer json = {0};
    ecs_finding(&json, finding, observer);
    struct row *row = row_of_report(&(struct sensor_report){finding, buffer_slice(&json)});
    buffer_free(&json);
    return row;
}

/* A document is known by its path, as well as by its host. */
static struct row *row_of_visit(const struct inventory_entry *entry, const char *agent,
                                int64_t run) {
    const struct visit *visit = &entry->visit;
    char ip[ADDRESS_TEXT_SIZE] = "";
    char place[2 * SHOWN_SIZE];
    if (visit->has_address) {
        address_format(&visit->endpoint.address, ip);
    }
    SET_TEXT(place, "%s", visit_goes_by_name(visit) ? visit->name : ip);
    if (visit_goes_by_path(visit)) {
        ADD_TEXT(place, " %s", visit->path);
    }
    return row_new(ROW_VISIT,
                   SQL_VALUES(SQL_TEXT(agent), SQL_BLOB(visit->agent), SQL_NUMBER(visit->kind),
                              SQL_TEXT(place), SQL_NUMBER(visit->endpoint.port),
                              SQL_TEXT(visit->origin), SQL_TEXT(ip), SQL_TEXT(visit->name),
                              SQL_TEXT(visit->path), SQL_NUMBER(visit->is_allowed),
                              SQL_NUMBER(entry->count), SQL_NUMBER(entry->first_at),
                              SQL_NUMBER(visit->time), SQL_NUMBER(run), SQL_NUMBER(wall_time()),
                              SQL_TEXT(visit->label.name)));
}

struct row *row_of_sharing(const struct sensor_report *report) {
    const struct finding *finding = report->finding;
    struct inventory_entry entry = {.visit = {VISIT_SHARED, finding->ends.source.address,
                                              finding->ends.destination, true,
                                              .time = finding->stamp.time, .label = finding->agent},
                                    .count = 1,
                                    .first_at = finding->stamp.time};
    char agent[AGENT_KEY_SIZE];
    name_agent(report, agent);
    SET_TEXT(entry.visit.name, "%s", finding->domain);
    SET_TEXT(entry.visit.origin, "%s", finding->chain.origin);
    SET_TEXT(entry.visit.path, "%s", finding->chain.path);
    return row_of_visit(&entry, agent, finding->stamp.time);
}

struct row *row_of_sensor(const struct sensor_report *report) {
    int64_t time = (int64_t)size_min((size_t)report->finding->stamp.time, (size_t)wall_time());
    return row_new(ROW_SENSOR, SQL_VALUES(SQL_TEXT(report->sensor),
                                          SQL_SLICE(slice_first(slice_of(report->version), 32)),
                                          SQL_NUMBER(time)));
}

struct row *row_of_health(const char *sensor, struct slice json, int64_t heard_at) {
    return row_new(ROW_HEALTH, SQL_VALUES(SQL_TEXT(sensor), SQL_SLICE(json), SQL_NUMBER(heard_at)));
}

struct row *row_of_bookmark(const char *stream, const struct bookmark *bookmark) {
    return row_new(ROW_BOOKMARK, SQL_VALUES(SQL_TEXT(stream), SQL_TEXT(bookmark->id),
                                            SQL_NUMBER(bookmark->position)));
}

struct row *row_of_triage(const char *incident, const struct triage *change) {
    struct row *row = row_new(
        ROW_TRIAGE, SQL_VALUES(SQL_TEXT(incident), SQL_NUMBER(wall_time()),
                               change->has_status ? SQL_NUMBER(change->status) : SQL_NOTHING,
                               change->owner ? SQL_TEXT(change->owner) : SQL_NOTHING,
                               change->note ? SQL_TEXT(change->note) : SQL_NOTHING));
    row->rank = RANK_COUNT - 1;
    return row;
}

struct row *row_of_account(uint64_t agent, const struct account *account) {
    return row_new(ROW_ACCOUNT,
                   SQL_VALUES(SQL_NUMBER(agent), SQL_NUMBER(account->hash),
                              SQL_NUMBER(account->site), SQL_NUMBER(account->first_at),
                              SQL_NUMBER(account->last_at), SQL_NUMBER(account->own_since),
                              SQL_NUMBER(account->is_first), SQL_NUMBER(account->is_on_trial),
                              SQL_NUMBER(wall_time())));
}

struct row *row_of_contact(uint64_t hash, int64_t first_at, int64_t last_at) {
    return row_new(ROW_CONTACT, SQL_VALUES(SQL_NUMBER(hash), SQL_NUMBER(first_at),
                                           SQL_NUMBER(last_at), SQL_NUMBER(wall_time())));
}

static int64_t latest_number(struct database *database) {
    return sql_run(database, "SELECT max(number) FROM texts", NULL);
}

static void index_texts_after(struct database *database, int64_t number) {
    sql_run(database,
            "INSERT INTO search (rowid, shown) SELECT number, shown FROM texts WHERE number > ?",
            SQL_VALUES(SQL_NUMBER(number)));
}

static uint64_t key_of(struct database *database) {
    return (uint64_t)sql_run(database, "SELECT key FROM hash_key", NULL);
}

/* Hashes under another key than the file's would mean nothing there. */
static void write_rows(struct database *database, const struct changes *changes) {
    sqlite3_stmt *statements[ROW_KINDS] = {0};
    int64_t before = latest_number(database);
    bool has_same_key = key_of(database) == changes->key;
    LIST_EACH (link, &changes->rows) {
        const struct row *row = CONTAINER_OF(link, struct row, link);
        if (!statements[row->kind]) {
            statements[row->kind] = sql_prepare(database, inserts[row->kind], NULL);
        }
        if ((row->kind != ROW_ACCOUNT && row->kind != ROW_CONTACT) || has_same_key) {
            sql_bind(statements[row->kind], row->values);
            sql_step(database, statements[row->kind]);
        }
    }
    for (size_t i = 0; i < ROW_KINDS; i++) {
        sqlite3_finalize(statements[i]);
    }
    if (changes->notifier) {
        notices_note(database, changes->notifier->level, before);
    }
    index_texts_after(database, before);
}

static void write_visits(struct database *database, const struct list *visits, int64_t run) {
    sqlite3_stmt *insert = visits->first ? sql_prepare(database, inserts[ROW_VISIT], NULL) : NULL;
    LIST_EACH (link, visits) {
        const struct inventory_entry *entry = CONTAINER_OF(link, struct inventory_entry, link);
        struct row *row = row_of_visit(entry, entry->visit.label.key, run);
        sql_bind(insert, row->values);
        sql_step(database, insert);
        free(row);
    }
    sqlite3_finalize(insert);
}

void changes_write(struct database *database, const struct changes *changes) {
    if (changes->rows.first) {
        write_rows(database, changes);
    }
    write_visits(database, &changes->visits, changes->run);
    write_visits(database, &changes->documents, changes->run);
    for (size_t rank = 0; rank < RANK_COUNT; rank++) {
        if (changes->shed[rank]) {
            sql_run(database, add_removed,
                    SQL_VALUES(SQL_NUMBER(rank), SQL_NUMBER(changes->shed[rank])));
        }
    }
}

void changes_free(struct changes *changes) {
    LIST_EACH (link, &changes->rows) {
        free(CONTAINER_OF(link, struct row, link));
    }
    LIST_EACH (link, &changes->visits) {
        free(CONTAINER_OF(link, struct inventory_entry, link));
    }
    LIST_EACH (link, &changes->documents) {
        free(CONTAINER_OF(link, struct inventory_entry, link));
    }
}

/* The columns of each row become the values of `insert`. */
static void copy(struct database *from, const char *select, const struct sql_value *values,
                 struct database *to, const char *insert) {
    sqlite3_stmt *source = sql_prepare(from, select, values);
    sqlite3_stmt *sink = sql_prepare(to, insert, NULL);
    while (!to->error && sql_step(from, source)) {
        sqlite3_reset(sink);
        for (int i = 0; i < sqlite3_bind_parameter_count(sink); i++) {
            sqlite3_bind_value(sink, i + 1, sqlite3_column_value(source, i));
        }
        sql_step(to, sink);
    }
    sqlite3_finalize(source);
    sqlite3_finalize(sink);
}

/* Once the findings are there. */
static void copy_what_was_said(struct database *from, struct database *to) {
    copy(from, "SELECT * FROM triage ORDER BY time", NULL, to, inserts[ROW_TRIAGE]);
    copy(from, "SELECT id, told FROM incidents WHERE told >= 0", NULL, to,
         "UPDATE incidents SET told = max(told, ?2) WHERE id = ?1");
    copy(from, "SELECT * FROM news", NULL, to,
         "INSERT OR IGNORE INTO news SELECT id, ?2 FROM incidents WHERE id = ?1 AND rank > told");
}

void rows_copy_gravest(struct database *from, struct database *to, size_t most) {
    int64_t before = latest_number(to);
    if (key_of(from) == key_of(to)) {
        copy(from, "SELECT * FROM accounts", NULL, to, inserts[ROW_ACCOUNT]);
        copy(from, "SELECT * FROM contacts", NULL, to, inserts[ROW_CONTACT]);
    }
    copy(from,
         "SELECT " FINDING_COLUMNS
         " FROM whole_findings WHERE number IN (SELECT findings.number FROM incidents "
         "CROSS JOIN findings ON incident = incidents.number ORDER BY is_triaged DESC, "
         "incidents.rank DESC, last "
         "DESC LIMIT ?) AND json_valid(json) ORDER BY number",
         SQL_VALUES(SQL_NUMBER(most)), to, inserts[ROW_FINDING]);
    index_texts_after(to, before);
    copy_what_was_said(from, to);
    copy(from, "SELECT name, health, stored FROM sensors WHERE health NOT NULL", NULL, to,
         inserts[ROW_HEALTH]);
}

void rows_copy_all(struct database *from, struct database *to) {
    rows_copy_gravest(from, to, INT64_MAX);
    copy(from, "SELECT * FROM whole_visits", NULL, to, inserts[ROW_VISIT]);
    copy(from, "SELECT rank, removed FROM tally WHERE removed", NULL, to, add_removed);
}

/* A writable schema makes SQLite put up with a file that is shorter than its header says. */
void salvage_start(struct salvage *salvage, const char *path) {
    database_close(&salvage->damaged);
    *salvage = (struct salvage){0};
    database_open(&salvage->damaged, path, SQLITE_OPEN_READONLY);
    salvage->damaged.error = 0;
    sql_script(&salvage->damaged, "PRAGMA writable_schema = ON");
    sql_run(&salvage->damaged, "SELECT 1 FROM whole_findings LIMIT 0", NULL);
    if (salvage->damaged.error) {
        database_close(&salvage->damaged);
    }
}

/* One by one, so that a bad page costs only the findings on it. */
void salvage_step(struct salvage *salvage, struct database *to) {
    enum { AT_ONCE = 1024, MOST_FAILURES = 1024 };
    struct database *from = &salvage->damaged;
    int64_t before = latest_number(to);
    for (size_t n = 0; n < AT_ONCE && from->handle; n++) {
        from->error = 0;
        int64_t number =
            sql_run(from, "SELECT number FROM findings WHERE number >= ? ORDER BY number LIMIT 1",
                    SQL_VALUES(SQL_NUMBER(salvage->next)));
        salvage->failures =
            from->error || (number && number < salvage->next) ? salvage->failures + 1 : 0;
        if (number >= salvage->next && number > 0) {
            copy(from,
                 "SELECT " FINDING_COLUMNS
                 " FROM whole_findings WHERE number = ? AND json_valid(json)",
                 SQL_VALUES(SQL_NUMBER(number)), to, inserts[ROW_FINDING]);
        }
        if (salvage->failures ? salvage->failures == MOST_FAILURES
                              : !number || number == INT64_MAX) {
            from->error = 0;
            copy_what_was_said(from, to);
            database_close(from);
        } else {
            salvage->next = salvage->failures ? salvage->next + 1 : number + 1;
        }
    }
    index_texts_after(to, before);
}
