#include "queries.h"

enum { MOST_SUSPECTS = 100 };

/* As version_2.sql has it. */
static int urgency_of(int rank, enum triage_status status) {
    return 128 * (status < TRIAGE_CONFIRMED) + 8 * rank + 7 - (int)status;
}

static bool wants(const struct query *query, int rank, enum triage_status status) {
    return rank_level(rank) >= query->least_level && rank_verdict(rank) >= query->least_verdict &&
           (!query->has_status || status == query->status);
}

/* For the ranks from `low` up to `high`. An incident is in a range of times if any part of it is.
 */
static void add_filters(const struct query *query, int low, int high, struct buffer *sql) {
    const char *source = query->sensor ? "sensors_incidents WHERE" : "incidents_by_urgency WHERE";
    buffer_printf(sql, "INDEXED BY %s last >= ?1 %s %s AND urgency IN (-1",
                  query->agent_id ? "agents_incidents WHERE agent = ?3 AND" : source,
                  query->sensor ? "AND sensor = ?4" : "",
                  query->until < INT64_MAX ? "AND first < ?2" : "");
    for (int rank = low; rank < high; rank++) {
        for (enum triage_status status = 0; status < TRIAGE_STATUSES; status++) {
            if (wants(query, rank, status)) {
                buffer_printf(sql, ", %d", urgency_of(rank, status));
            }
        }
    }
    buffer_add_text(sql, ") ");
}

#define FILTER_VALUES(query)                                                             \
    SQL_NUMBER((query)->since), SQL_NUMBER((query)->until), SQL_TEXT((query)->agent_id), \
        SQL_TEXT((query)->sensor)

static sqlite3_stmt *select_page(struct database *database, const struct query *query) {
    bool is_by_gravity = query->order == ORDER_GRAVITY;
    struct buffer sql = {0};
    buffer_add_text(&sql, INCIDENT_COLUMNS "WHERE number IN (SELECT number FROM incidents ");
    add_filters(query, 0, RANK_COUNT, &sql);
    if (query->cursor.number) {
        buffer_printf(&sql, "AND (+%s, last, number) < (?5, ?6, ?7) ",
                      is_by_gravity ? "urgency" : "0");
    }
    const char *order = is_by_gravity ? "ORDER BY urgency DESC, last DESC, number DESC"
                                      : "ORDER BY last DESC, number DESC";
    buffer_printf(&sql, "%s LIMIT ?8) %s", order, order);
    sqlite3_stmt *statement =
        sql_prepare(database, buffer_string(&sql),
                    SQL_VALUES(FILTER_VALUES(query), SQL_NUMBER(query->cursor.rank),
                               SQL_NUMBER(query->cursor.time), SQL_NUMBER(query->cursor.number),
                               SQL_NUMBER(query->limit + 1)));
    buffer_free(&sql);
    return statement;
}

void query_incidents(struct database *database, struct query *query, struct json *json) {
    sqlite3_stmt *row = select_page(database, query);
    json_array(json, NULL);
    for (size_t count = 0; sql_step(database, row) && !page_is_full(query, count, json); count++) {
        json_object(json, NULL);
        query->cursor = write_incident_members(database, row, json);
        query->cursor.rank = query->order == ORDER_GRAVITY ? query->cursor.rank : 0;
        json_close(json);
    }
    json_close_always(json);
    sqlite3_finalize(row);
}

static void count_by_rank(struct database *database, const struct query *query,
                          uint64_t verdicts[VERDICT_COUNT], uint64_t levels[LEVEL_COUNT]) {
    struct buffer sql = {0};
    for (int rank = 0; rank < RANK_COUNT; rank++, sql.len = 0) {
        buffer_add_text(&sql, "SELECT count(*) FROM incidents ");
        add_filters(query, rank, rank + 1, &sql);
        int64_t count = sql_run(database, buffer_string(&sql), SQL_VALUES(FILTER_VALUES(query)));
        verdicts[rank_verdict(rank)] += (uint64_t)count;
        levels[rank_level(rank)] += (uint64_t)count;
    }
    buffer_free(&sql);
}

/* How many of the first suspected leaks are the start of a proved one. */
static uint64_t count_parts(struct database *database, const struct query *query) {
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT count(" PROVED_INCIDENT_OF_SUSPECT
                          ") FROM (SELECT number, agent, first, last FROM incidents ");
    add_filters(query, VERDICT_SUSPECTED * LEVEL_COUNT, VERDICT_SECRET * LEVEL_COUNT, &sql);
    buffer_printf(&sql, "ORDER BY urgency DESC, last DESC LIMIT %d) AS suspect", MOST_SUSPECTS);
    int64_t count = sql_run(database, buffer_string(&sql), SQL_VALUES(FILTER_VALUES(query)));
    buffer_free(&sql);
    return (uint64_t)count;
}

/* What no filter changes, so that nobody takes an empty list for an all-clear. */
static void write_whole_store(struct database *database, struct json *json) {
    static const char *const figures[][2] = {
        {"leaks", "SELECT count(*) FROM incidents WHERE rank >= ?"},
        {"findings", "SELECT sum(held) FROM tally"},
        {"removed_findings", "SELECT sum(removed) FROM tally"},
        {"removed_leak_findings", "SELECT sum(removed) FROM tally WHERE rank >= ?"},
    };
    json_object(json, "store");
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        json_number_always(
            json, figures[i][0],
            (uint64_t)sql_run(database, figures[i][1],
                              SQL_VALUES(SQL_NUMBER(VERDICT_SUSPECTED * LEVEL_COUNT))));
    }
    json_close(json);
}

void query_incident_counts(struct database *database, struct query *query, struct json *json) {
    uint64_t verdicts[VERDICT_COUNT] = {0};
    uint64_t levels[LEVEL_COUNT] = {0};
    uint64_t total = 0;
    count_by_rank(database, query, verdicts, levels);
    json_object(json, NULL);
    json_object(json, "verdicts");
    for (enum incident_verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        json_number_always(json, verdict_name(verdict), verdicts[verdict]);
        total += verdicts[verdict];
    }
    json_close(json);
    json_object(json, "levels");
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        json_number_always(json, level_name(level), levels[level]);
    }
    json_close(json);
    json_number_always(json, "total", total);
    json_number_always(json, "parts_of_proved", count_parts(database, query));
    write_whole_store(database, json);
    json_close(json);
}

/* The gravest `limit`, in the order in which they happened. */
static void write_findings(struct database *database, int64_t incident, size_t limit,
                           struct json *json) {
    sqlite3_stmt *row =
        sql_prepare(database,
                    "SELECT number FROM (SELECT number, time FROM findings WHERE incident = ? "
                    "ORDER BY rank DESC, number LIMIT ?) ORDER BY time, number",
                    SQL_VALUES(SQL_NUMBER(incident), SQL_NUMBER(limit)));
    json_array(json, "findings");
    while (sql_step(database, row)) {
        write_record(database, sqlite3_column_int64(row, 0), NULL, json);
    }
    json_close_always(json);
    sqlite3_finalize(row);
}

/* On a console: the sensor that has the packets, if it keeps any. */
static void write_keeper(struct database *database, int64_t incident, struct json *json) {
    sqlite3_stmt *row = sql_prepare(database,
                                    "SELECT name FROM incidents JOIN sensors ON name = sensor "
                                    "WHERE number = ? AND health ->> '$.evidence'",
                                    SQL_VALUES(SQL_NUMBER(incident)));
    if (sql_step(database, row)) {
        json_slice(json, "capture_on", sql_column(row, 0));
    }
    sqlite3_finalize(row);
}

bool query_incident(struct database *database, struct query *query, struct json *json) {
    sqlite3_stmt *row = sql_prepare(
        database, INCIDENT_COLUMNS "WHERE id IN (?1, ?1 || '-' || hex(?2)) ORDER BY id DESC",
        SQL_VALUES(SQL_TEXT(query->incident), SQL_TEXT(query->sensor)));
    bool is_found = sql_step(database, row);
    if (is_found) {
        int64_t number = write_incident_members(database, row, json).number;
        write_findings(database, number, query->limit, json);
        write_keeper(database, number, json);
    }
    sqlite3_finalize(row);
    return is_found;
}
