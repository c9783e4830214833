#include "retention.h"

#include "agent/accounts.h"
#include "egret/finding.h"
#include "system/os.h"

/* A transaction removes more than one can add, but a much smaller bound is reached in steps. */
enum { AT_ONCE = 256, IN_A_TRANSACTION = 4096, MOST_SENSORS = 4096 };

/* `select` gives their numbers, as a JSON array. Returns how many went. */
static size_t remove_findings(struct database *database, const char *select,
                              const struct sql_value *values) {
    struct buffer numbers = {0};
    sqlite3_stmt *chosen = sql_prepare(database, select, values);
    if (sql_step(database, chosen)) {
        buffer_add(&numbers, sql_column(chosen, 0));
    }
    sqlite3_finalize(chosen);
    bool has_some = numbers.len > strlen("[]");
    if (has_some) {
        const struct sql_value *list = SQL_VALUES(SQL_SLICE(buffer_slice(&numbers)));
        sql_run(database,
                "INSERT INTO search (search, rowid, shown) SELECT 'delete', number, shown "
                "FROM texts WHERE number IN (SELECT value FROM json_each(?))",
                list);
        sql_run(database, "DELETE FROM findings WHERE number IN (SELECT value FROM json_each(?))",
                list);
    }
    buffer_free(&numbers);
    return has_some && !database->error ? (size_t)sqlite3_changes(database->handle) : 0;
}

/* Triaged incidents go last, and within an incident the gravest finding. No more than a tenth of
 * the rank goes at once, since another may be the fullest by then. */
static size_t remove_from_fullest(struct database *database, size_t count, bool is_triaged) {
    return remove_findings(
        database,
        "WITH fullest AS (SELECT rank, held FROM tally WHERE EXISTS (SELECT 1 FROM incidents WHERE "
        "incidents.rank = tally.rank AND is_triaged = ?2) ORDER BY held DESC, rank LIMIT 1) "
        "SELECT json_group_array(number) FROM (SELECT findings.number FROM incidents "
        "CROSS JOIN findings ON incident = incidents.number "
        "WHERE incidents.rank = (SELECT rank FROM fullest) AND is_triaged = ?2 "
        "ORDER BY last, incidents.number, findings.rank, findings.number DESC "
        "LIMIT min(?1, ifnull((SELECT held / 10 + 1 FROM fullest), 0)))",
        SQL_VALUES(SQL_NUMBER(size_min(count, AT_ONCE)), SQL_NUMBER(is_triaged)));
}

static size_t bytes_in(struct database *database, const char *pages) {
    char sql[160];
    SET_TEXT(sql,
             "SELECT (%s) * page_size FROM pragma_page_count, pragma_freelist_count, "
             "pragma_page_size",
             pages);
    return (size_t)sql_run(database, sql, NULL);
}

static size_t findings_too_many(struct database *database, const struct bounds *bounds) {
    size_t held = (size_t)sql_run(database, "SELECT sum(held) FROM tally", NULL);
    return bytes_in(database, "page_count - freelist_count") > bounds->bytes
               ? AT_ONCE
               : size_less(held, bounds->findings);
}

/* Keeps the latest `most` rows of one of our tables, and returns how many went. */
static size_t keep_latest(struct database *database, const char *table, size_t most) {
    char sql[160];
    SET_TEXT(sql, "SELECT count(*) FROM %s", table);
    size_t excess = size_less((size_t)sql_run(database, sql, NULL), most);
    if (excess) {
        SET_TEXT(sql,
                 "DELETE FROM %s WHERE rowid IN (SELECT rowid FROM %s ORDER BY stored LIMIT ?)",
                 table, table);
        sql_run(database, sql, SQL_VALUES(SQL_NUMBER(excess)));
    }
    return excess;
}

/* As in memory, made-up keys give way before an agent's own, and before another agent's. */
static void limit_accounts(struct database *database, size_t most) {
    if ((size_t)sql_run(database, "SELECT count(*) FROM accounts", NULL) > most) {
        sql_run(database,
                "DELETE FROM accounts WHERE rowid IN (SELECT rowid FROM (SELECT rowid, "
                "row_number() OVER (PARTITION BY agent ORDER BY own_since <= last DESC, last DESC) "
                "AS place FROM accounts) WHERE place > ?)",
                SQL_VALUES(SQL_NUMBER(MOST_ACCOUNTS)));
        keep_latest(database, "accounts", most - most / 10);
    }
}

bool retention_make_room(struct database *database, const struct bounds *bounds,
                         uint64_t *visits_removed) {
    /* Documents are a list of the latest, which takes no room from the hosts. */
    sql_run(database,
            "DELETE FROM visits WHERE rowid IN (SELECT rowid FROM visits WHERE kind = ? ORDER BY "
            "last DESC LIMIT -1 OFFSET ?)",
            SQL_VALUES(SQL_NUMBER(VISIT_DOCUMENT), SQL_NUMBER(bounds->visits / 8)));
    keep_latest(database, "sensors", MOST_SENSORS);
    *visits_removed += keep_latest(database, "visits", bounds->visits);
    keep_latest(database, "contacts", bounds->familiar);
    limit_accounts(database, bounds->familiar);
    size_t removed = 0;
    for (size_t step = 1; step && removed < IN_A_TRANSACTION; removed += step) {
        size_t excess = findings_too_many(database, bounds);
        step = excess ? remove_from_fullest(database, excess, false) : 0;
        step = excess && !step ? remove_from_fullest(database, excess, true) : step;
    }
    if (bytes_in(database, "page_count") > bounds->bytes) {
        sql_script(database, "PRAGMA incremental_vacuum");
    }
    return removed >= IN_A_TRANSACTION;
}

bool retention_expire(struct database *database, const struct bounds *bounds) {
    const struct sql_value *values =
        SQL_VALUES(SQL_NUMBER(wall_time() - bounds->age), SQL_NUMBER(AT_ONCE));
    sql_run(database, "DELETE FROM visits WHERE stored < ?", values);
    sql_run(database,
            "DELETE FROM sensors WHERE stored < ? AND (health NOT NULL OR NOT EXISTS (SELECT 1 "
            "FROM incidents WHERE sensor = sensors.name))",
            values);
    sql_run(database, "DELETE FROM accounts WHERE stored < ?", values);
    sql_run(database, "DELETE FROM contacts WHERE stored < ?", values);
    return remove_findings(database,
                           "SELECT json_group_array(number) FROM (SELECT number, stored FROM "
                           "findings ORDER BY number LIMIT ?2) WHERE stored < ?1",
                           values) > 0;
}
