/* The sensors that a console knows. */
#include "output/delivery/delivery.h"
#include "queries.h"
#include "system/os.h"

/* It has missed three announcements. */
#define SILENCE (4 * ANNOUNCEMENT_INTERVAL)
#define IS_SILENT "(health IS NULL OR stored < ?1)"
#define IS_HEALTHY "(NOT " IS_SILENT " AND health ->> '$.healthy')"

void query_sensors(struct database *database, struct query *query, struct json *json) {
    sqlite3_stmt *row = sql_prepare(
        database,
        "SELECT json_set(ifnull(health, json_object('name', name, 'version', version)), "
        "'$.last_seen', strftime('%Y-%m-%dT%H:%M:%fZ', stored / 1e6, 'unixepoch'), "
        "'$.silent', json(iif(" IS_SILENT ", 'true', 'false')), "
        "'$.healthy', json(iif(" IS_HEALTHY ", 'true', 'false'))) "
        "FROM sensors WHERE ?2 IN ('', name) ORDER BY " IS_HEALTHY ", name",
        SQL_VALUES(SQL_NUMBER(wall_time() - SILENCE), SQL_TEXT(query->sensor)));
    json_array(json, NULL);
    while (sql_step(database, row)) {
        json_raw(json, NULL, sql_column(row, 0));
    }
    json_close_always(json);
    sqlite3_finalize(row);
}

struct sensor_counts count_sensors(struct database *database) {
    struct sensor_counts counts = {0};
    sqlite3_stmt *row =
        sql_prepare(database, "SELECT count(*), sum" IS_SILENT ", sum" IS_HEALTHY " FROM sensors",
                    SQL_VALUES(SQL_NUMBER(wall_time() - SILENCE)));
    if (sql_step(database, row)) {
        counts.known = (uint64_t)sqlite3_column_int64(row, 0);
        counts.silent = (uint64_t)sqlite3_column_int64(row, 1);
        counts.unhealthy = counts.known - counts.silent - (uint64_t)sqlite3_column_int64(row, 2);
    }
    sqlite3_finalize(row);
    return counts;
}

void find_bookmark(struct database *database, const char *stream, struct bookmark *bookmark) {
    sqlite3_stmt *row = sql_prepare(database, "SELECT id, position FROM bookmarks WHERE stream = ?",
                                    SQL_VALUES(SQL_TEXT(stream)));
    if (sql_step(database, row)) {
        slice_to_string(sql_column(row, 0), bookmark->id, sizeof bookmark->id);
        bookmark->position = (uint64_t)sqlite3_column_int64(row, 1);
    }
    sqlite3_finalize(row);
}
