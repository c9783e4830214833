#include "queries.h"

#define COLUMNS                                                                           \
    "SELECT number, last, rank, id, agent, (SELECT name FROM agents WHERE key = agent), " \
    "first, findings FROM incidents "
enum { NUMBER, LAST, RANK, ID, AGENT, AGENT_NAME, FIRST, FINDINGS };

static bool wants_rank(const struct query *query, int64_t rank) {
    return rank_level(rank) >= query->least_level && rank_verdict(rank) >= query->least_verdict;
}

/* An incident is in a range of times if any part of it is. */
static void add_filters(const struct query *query, struct buffer *sql) {
    buffer_printf(sql, "INDEXED BY %s last >= ?1 %s ",
                  query->agent_id ? "incidents_by_agent WHERE agent = ?3 AND"
                                  : "incidents_by_rank WHERE",
                  query->until < INT64_MAX ? "AND first < ?2" : "");
}

static void write_members(struct database *database, sqlite3_stmt *row, struct json *json) {
    int64_t rank = sqlite3_column_int64(row, RANK);
    json_slice(json, "id", sql_column(row, ID));
    json_slice(json, "agent", sql_column(row, AGENT));
    json_slice(json, "agent_name", sql_column(row, AGENT_NAME));
    json_text(json, "verdict", verdict_name(rank_verdict(rank)));
    json_text(json, "level", level_name(rank_level(rank)));
    json_time(json, "start", sqlite3_column_int64(row, FIRST));
    json_time(json, "end", sqlite3_column_int64(row, LAST));
    json_number(json, "finding_count", (uint64_t)sqlite3_column_int64(row, FINDINGS));
    int64_t gravest = sql_run(
        database, "SELECT number FROM findings WHERE incident = ? ORDER BY rank DESC, number",
        SQL_VALUES(SQL_NUMBER(sqlite3_column_int64(row, NUMBER))));
    write_record(database, gravest, "gravest", json);
}

static sqlite3_stmt *select_page(struct database *database, const struct query *query) {
    const char *rank = query->order == ORDER_GRAVITY ? "rank" : "0";
    struct buffer sql = {0};
    buffer_add_text(&sql, COLUMNS "WHERE number IN (SELECT number FROM incidents ");
    add_filters(query, &sql);
    buffer_add_text(&sql, "AND rank IN (-1");
    for (int each = 0; each < RANK_COUNT; each++) {
        if (wants_rank(query, each)) {
            buffer_printf(&sql, ", %d", each);
        }
    }
    buffer_add_text(&sql, ") ");
    if (query->cursor.number) {
        buffer_printf(&sql, "AND (+%s, last, number) < (?4, ?5, ?6) ", rank);
    }
    const char *order = query->order == ORDER_GRAVITY ? "ORDER BY rank DESC, last DESC, number DESC"
                                                      : "ORDER BY last DESC, number DESC";
    buffer_printf(&sql, "%s LIMIT ?7) %s", order, order);
    sqlite3_stmt *statement = sql_prepare(
        database, buffer_string(&sql),
        SQL_VALUES(SQL_NUMBER(query->since), SQL_NUMBER(query->until), SQL_TEXT(query->agent_id),
                   SQL_NUMBER(query->cursor.rank), SQL_NUMBER(query->cursor.time),
                   SQL_NUMBER(query->cursor.number), SQL_NUMBER(query->limit + 1)));
    buffer_free(&sql);
    return statement;
}

void query_incidents(struct database *database, struct query *query, struct json *json) {
    sqlite3_stmt *row = select_page(database, query);
    json_array(json, NULL);
    for (size_t count = 0; sql_step(database, row) && !page_is_full(query, count, json); count++) {
        query->cursor =
            (struct cursor){sqlite3_column_int64(row, NUMBER), sqlite3_column_int64(row, LAST),
                            query->order == ORDER_GRAVITY ? sqlite3_column_int64(row, RANK) : 0};
        json_object(json, NULL);
        write_members(database, row, json);
        json_close(json);
    }
    json_close_always(json);
    sqlite3_finalize(row);
}

static void count_by_rank(struct database *database, const struct query *query,
                          uint64_t verdicts[VERDICT_COUNT], uint64_t levels[LEVEL_COUNT]) {
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT count(*) FROM incidents ");
    add_filters(query, &sql);
    buffer_add_text(&sql, "AND rank = ?4");
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        if (wants_rank(query, rank)) {
            int64_t count = sql_run(database, buffer_string(&sql),
                                    SQL_VALUES(SQL_NUMBER(query->since), SQL_NUMBER(query->until),
                                               SQL_TEXT(query->agent_id), SQL_NUMBER(rank)));
            verdicts[rank_verdict(rank)] += (uint64_t)count;
            levels[rank_level(rank)] += (uint64_t)count;
        }
    }
    buffer_free(&sql);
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

bool query_incident(struct database *database, struct query *query, struct json *json) {
    sqlite3_stmt *row =
        sql_prepare(database, COLUMNS "WHERE id = ?", SQL_VALUES(SQL_TEXT(query->incident)));
    bool is_found = sql_step(database, row);
    if (is_found) {
        write_members(database, row, json);
        write_findings(database, sqlite3_column_int64(row, NUMBER), query->limit, json);
    }
    sqlite3_finalize(row);
    return is_found;
}
