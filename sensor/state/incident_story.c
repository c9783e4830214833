/* What one incident is: its figures, all that left in it, and what people have said about it. */
#include "queries.h"

enum {
    NUMBER,
    LAST,
    RANK,
    ID,
    AGENT,
    AGENT_NAME,
    FIRST,
    FINDINGS,
    URGENCY,
    SENSOR,
    STATUS,
    OWNER,
    IS_TRIAGED
};
enum { MOST_SENDS = 20 };

/* The finding that closes a fold gives the total, with the bytes of the one that opened it. */
static const char select_sends[] =
    "SELECT origin, path, receiver, target, is_call, max(rank), sum(bytes), sum(times) FROM "
    "(SELECT iif(json ->> '$.egret.chain.origin_is_model', "
    " ifnull('the tool ' || (json ->> '$.egret.chain.origin_tool'), 'a tool'), "
    " json ->> '$.egret.chain.origin') AS origin, json ->> '$.egret.chain.origin_path' AS path, "
    " coalesce(json ->> '$.egret.chain.recipient', json ->> '$.egret.chain.link_host', "
    "  json ->> '$.dns.question.name', json ->> '$.destination.domain', json ->> '$.egret.target') "
    " AS receiver, json ->> '$.egret.target' AS target, "
    " coalesce(json ->> '$.egret.chain.recipient', json ->> '$.egret.chain.link_host', "
    "  json ->> '$.dns.question.name') NOT NULL AS is_call, max(rank) AS rank, min(time) AS time, "
    " max(coalesce(json ->> '$.egret.chain.total_bytes', json ->> '$.egret.chain.bytes', 0)) "
    " AS bytes, 1 + max(ifnull(json ->> '$.egret.repeats', 0)) AS times "
    " FROM (SELECT number, rank, time FROM findings WHERE incident = ?1 AND rank >= ?2 "
    "  ORDER BY rank DESC, number LIMIT 200) CROSS JOIN records USING (number) "
    " WHERE json_valid(json) "
    " GROUP BY ifnull(json ->> '$.egret.first_event', json ->> '$.event.id')) "
    "GROUP BY origin, receiver, rank / 4 ORDER BY max(rank) DESC, min(time)";

static void write_send(sqlite3_stmt *row, int64_t rank, struct json *json) {
    json_object(json, NULL);
    json_slice(json, "origin", sql_column(row, 0));
    json_slice(json, "origin_path", sql_column(row, 1));
    json_slice(json, "receiver", sql_column(row, 2));
    /* With a tool, a link or DNS, the peer only passes it on. */
    json_slice(json, sqlite3_column_int(row, 4) ? "through" : "address", sql_column(row, 3));
    json_text(json, "level", level_name(rank_level(rank)));
    if (rank_verdict(rank) == VERDICT_PROVED) {
        json_number(json, "bytes", (uint64_t)sqlite3_column_int64(row, 6));
    }
    json_number(json, "count", (uint64_t)sqlite3_column_int64(row, 7));
    json_close(json);
}

/* Each pair of an origin and a receiver, so that none hides behind the gravest finding. A weaker
 * verdict on a receiver that is listed already is about the same messages. */
static void write_sends(struct database *database, int64_t number, struct json *json) {
    struct {
        uint64_t receiver;
        enum incident_verdict verdict;
    } listed[MOST_SENDS];
    size_t count = 0;
    sqlite3_stmt *row =
        sql_prepare(database, select_sends,
                    SQL_VALUES(SQL_NUMBER(number), SQL_NUMBER(VERDICT_SUSPECTED * LEVEL_COUNT)));
    json_array(json, "sends");
    while (sql_step(database, row)) {
        int64_t rank = sqlite3_column_int64(row, 5);
        uint64_t receiver = hash_bytes(sql_column(row, 2), 0);
        bool is_new = true;
        for (size_t i = 0; i < size_min(count, MOST_SENDS); i++) {
            is_new &= listed[i].receiver != receiver || listed[i].verdict == rank_verdict(rank);
        }
        if (is_new && count < MOST_SENDS) {
            listed[count].receiver = receiver;
            listed[count].verdict = rank_verdict(rank);
            write_send(row, rank, json);
        }
        count += is_new;
    }
    json_close(json);
    json_number(json, "send_count", count);
    sqlite3_finalize(row);
}

static void write_part_of(struct database *database, int64_t number, struct json *json) {
    sqlite3_stmt *row = sql_prepare(database,
                                    "SELECT " PROVED_INCIDENT_OF_SUSPECT
                                    " FROM incidents AS suspect WHERE number = ?",
                                    SQL_VALUES(SQL_NUMBER(number)));
    if (sql_step(database, row)) {
        json_slice(json, "part_of", sql_column(row, 0));
    }
    sqlite3_finalize(row);
}

static void write_change(sqlite3_stmt *change, struct json *json) {
    json_object(json, NULL);
    json_time(json, "time", sqlite3_column_int64(change, 0));
    if (sqlite3_column_type(change, 1) != SQLITE_NULL) {
        json_text(json, "status", triage_name(sqlite3_column_int64(change, 1)));
    }
    if (sqlite3_column_type(change, 2) != SQLITE_NULL && !sql_column(change, 2).len) {
        json_raw(json, "owner", SLICE("\"\""));
    }
    json_slice(json, "owner", sql_column(change, 2));
    json_slice(json, "note", sql_column(change, 3));
    json_close(json);
}

static void write_triage(struct database *database, sqlite3_stmt *row, struct json *json) {
    struct buffer note = {0};
    sqlite3_stmt *change = sql_prepare(
        database, "SELECT time, status, owner, note FROM triage WHERE incident = ? ORDER BY time",
        SQL_VALUES(SQL_SLICE(sql_column(row, ID))));
    json_object(json, "triage");
    json_text(json, "status", triage_name(sqlite3_column_int64(row, STATUS)));
    json_slice(json, "owner", sql_column(row, OWNER));
    json_array(json, "history");
    while (sql_step(database, change)) {
        write_change(change, json);
        note.len = sql_column(change, 3).len ? 0 : note.len;
        buffer_add(&note, sql_column(change, 3));
    }
    json_close_always(json);
    json_slice(json, "note", buffer_slice(&note));
    json_close(json);
    buffer_free(&note);
    sqlite3_finalize(change);
}

struct cursor write_incident_members(struct database *database, sqlite3_stmt *row,
                                     struct json *json) {
    int64_t number = sqlite3_column_int64(row, NUMBER);
    int64_t rank = sqlite3_column_int64(row, RANK);
    json_slice(json, "id", sql_column(row, ID));
    json_slice(json, "agent", sql_column(row, AGENT));
    json_slice(json, "agent_name", sql_column(row, AGENT_NAME));
    json_slice(json, "sensor", sql_column(row, SENSOR));
    json_text(json, "verdict", verdict_name(rank_verdict(rank)));
    json_text(json, "level", level_name(rank_level(rank)));
    json_time(json, "start", sqlite3_column_int64(row, FIRST));
    json_time(json, "end", sqlite3_column_int64(row, LAST));
    json_number(json, "finding_count", (uint64_t)sqlite3_column_int64(row, FINDINGS));
    if (rank_verdict(rank)) {
        write_sends(database, number, json);
    }
    if (rank_verdict(rank) == VERDICT_SUSPECTED) {
        write_part_of(database, number, json);
    }
    if (sqlite3_column_int(row, IS_TRIAGED)) {
        write_triage(database, row, json);
    }
    int64_t gravest = sql_run(
        database, "SELECT number FROM findings WHERE incident = ? ORDER BY rank DESC, number",
        SQL_VALUES(SQL_NUMBER(number)));
    write_record(database, gravest, "gravest", json);
    return (struct cursor){number, sqlite3_column_int64(row, LAST),
                           sqlite3_column_int64(row, URGENCY)};
}
