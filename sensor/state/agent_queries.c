#include "queries.h"

/* Visits as targets, whichever of an agent's addresses they came from. */
#define TARGET_COLUMNS "kind, ip, port, name, sum(count), min(is_allowed), max(last)"
enum { KIND, IP, PORT, NAME, COUNT, IS_ALLOWED, LAST };
enum { TARGETS_OF_ADDRESS = 50, TARGETS_OF_PROFILE = 200 };

/* The kinds are stored as numbers. */
_Static_assert(VISIT_OUTSIDE == 0 && VISIT_CREDENTIALS == 3 && VISIT_PROXY == 5 &&
                   VISIT_SHARED == 6 && VISIT_TLS_READ == 7 && VISIT_TLS_CLOSED == 8 &&
                   VISIT_TOOL == 9 && VISIT_RECIPIENT == 10 && VISIT_DOCUMENT == 12,
               "a change needs a new version of the state");

static struct address address_of(sqlite3_stmt *row, int column) {
    struct address address = {0};
    struct slice bytes = sql_column(row, column);
    if (bytes.len == sizeof address) {
        memcpy(&address, bytes.data, sizeof address);
    }
    return address;
}

static void write_address(struct json *json, const char *key, sqlite3_stmt *row, int column) {
    struct address address = address_of(row, column);
    json_address(json, key, &address);
}

static void write_target(struct json *json, sqlite3_stmt *row) {
    static const char *const kinds[] = {"outside",     "internal", "metadata",
                                        "credentials", "resolver", "proxy"};
    size_t kind = (size_t)sqlite3_column_int64(row, KIND) % COUNT_OF(kinds);
    json_object(json, NULL);
    json_text(json, "kind", kinds[kind]);
    json_slice(json, "ip", sql_column(row, IP));
    json_number_always(json, "port", (uint64_t)sqlite3_column_int64(row, PORT));
    json_slice(json, "name", sql_column(row, NAME));
    json_number(json, "count", (uint64_t)sqlite3_column_int64(row, COUNT));
    if (kind == VISIT_INTERNAL || kind == VISIT_METADATA) {
        json_bool(json, "allowed", sqlite3_column_int(row, IS_ALLOWED));
    }
    json_time(json, "last_seen", sqlite3_column_int64(row, LAST));
    json_close(json);
}

/* Inside before outside, then the most visited. */
static void write_targets(struct database *database, sqlite3_stmt *row, size_t most,
                          struct json *json) {
    size_t counts[2] = {0};
    json_array(json, "targets");
    while (sql_step(database, row)) {
        if (counts[sqlite3_column_int(row, KIND) == VISIT_OUTSIDE]++ < most) {
            write_target(json, row);
        }
    }
    json_close_always(json);
    json_number_always(json, "inside_count", counts[0]);
    json_number_always(json, "outside_count", counts[1]);
}

#define TARGETS_WHERE(condition)                                                            \
    "SELECT " TARGET_COLUMNS " FROM visits WHERE " condition " GROUP BY kind, place, port " \
    "ORDER BY kind = 0, sum(count) DESC, max(last)"

void query_addresses(struct database *database, struct query *query, struct json *json) {
    struct address start = query->after;
    sqlite3_stmt *row = sql_prepare(
        database, "SELECT DISTINCT address FROM visits WHERE address > ? ORDER BY address",
        SQL_VALUES(query->has_after ? SQL_BLOB(start) : SQL_NUMBER(0))); /* less than any blob */
    sqlite3_stmt *targets =
        sql_prepare(database, TARGETS_WHERE("address = ? AND +kind IN (0, 1, 2, 4, 5)"), NULL);
    json_array(json, NULL);
    for (size_t count = 0; sql_step(database, row) && !page_is_full(query, count, json); count++) {
        query->after = address_of(row, 0);
        json_object(json, NULL);
        json_address(json, "ip", &query->after);
        sql_bind(targets, SQL_VALUES(SQL_BLOB(query->after)));
        write_targets(database, targets, TARGETS_OF_ADDRESS, json);
        json_close(json);
    }
    json_close_always(json);
    sqlite3_finalize(targets);
    sqlite3_finalize(row);
}

#define PROFILE_COLUMNS "SELECT key, name, address, last, rank, sensor FROM agents "
#define PROFILE_MATCHES                                                                            \
    "WHERE (?1 = '' OR has_words(lower(key || ' ' || name), lower(?1))) AND (?4 = '' OR sensor = " \
    "?4) "

static void write_profile(struct json *json, sqlite3_stmt *row) {
    int64_t rank = sqlite3_column_int64(row, 4);
    json_slice(json, "id", sql_column(row, 0));
    json_slice(json, "name", sql_column(row, 1));
    json_slice(json, "sensor", sql_column(row, 5));
    write_address(json, "ip", row, 2);
    json_time(json, "last_seen", sqlite3_column_int64(row, 3));
    if (rank >= 0) {
        json_text(json, "verdict", verdict_name(rank_verdict(rank)));
        json_text(json, "level", level_name(rank_level(rank)));
    }
}

void query_profiles(struct database *database, struct query *query, struct json *json) {
    const struct sql_value *values = SQL_VALUES(SQL_TEXT(query->text), SQL_NUMBER(query->limit),
                                                SQL_NUMBER(query->offset), SQL_TEXT(query->sensor));
    sqlite3_stmt *row = sql_prepare(database,
                                    PROFILE_COLUMNS PROFILE_MATCHES
                                    "ORDER BY rank DESC, last DESC, key DESC LIMIT ?2 OFFSET ?3",
                                    values);
    json_object(json, NULL);
    json_number_always(
        json, "total",
        (uint64_t)sql_run(database, "SELECT count(*) FROM agents " PROFILE_MATCHES, values));
    json_array(json, "profiles");
    while (sql_step(database, row)) {
        json_object(json, NULL);
        write_profile(json, row);
        json_close(json);
    }
    json_close_always(json);
    json_close(json);
    sqlite3_finalize(row);
}

/* In the form that /status has for the whole sensor. */
static void write_tls(struct database *database, const struct sql_value *agent, struct json *json) {
    uint64_t counts[2] = {0};
    sqlite3_stmt *row = sql_prepare(database,
                                    "SELECT kind = 7, place, sum(count) FROM visits "
                                    "WHERE agent = ? AND kind IN (7, 8) GROUP BY kind, place",
                                    agent);
    json_object(json, "tls");
    json_array(json, "unread");
    while (sql_step(database, row)) {
        bool is_read = sqlite3_column_int(row, 0);
        uint64_t count = (uint64_t)sqlite3_column_int64(row, 2);
        counts[is_read] += count;
        if (!is_read) {
            json_object(json, NULL);
            json_slice(json, "reason", sql_column(row, 1));
            json_number(json, "count", count);
            json_close(json);
        }
    }
    json_close_always(json);
    json_number_always(json, "connections", counts[false] + counts[true]);
    json_number_always(json, "read", counts[true]);
    json_close(json);
    sqlite3_finalize(row);
}

/* Planted recipients come first, and then the most used. */
static void write_calls(struct database *database, const char *agent, enum visit_kind kind,
                        struct json *json) {
    size_t count = 0;
    sqlite3_stmt *row = sql_prepare(
        database,
        "SELECT place, origin, sum(count), min(is_allowed), max(last) FROM visits "
        "WHERE agent = ? AND kind = ? GROUP BY place, origin ORDER BY 4, 3 DESC, 5 DESC",
        SQL_VALUES(SQL_TEXT(agent), SQL_NUMBER(kind)));
    json_array(json, kind == VISIT_TOOL ? "tools" : "recipients");
    while (sql_step(database, row)) {
        if (count++ < TARGETS_OF_PROFILE) {
            json_object(json, NULL);
            json_slice(json, "name", sql_column(row, 0));
            json_slice(json, "tool", sql_column(row, 1));
            json_number(json, "count", (uint64_t)sqlite3_column_int64(row, 2));
            if (kind == VISIT_RECIPIENT) {
                json_bool(json, "planted", !sqlite3_column_int(row, 3));
            }
            json_time(json, "last_seen", sqlite3_column_int64(row, 4));
            json_close(json);
        }
    }
    json_close_always(json);
    json_number_always(json, kind == VISIT_TOOL ? "tool_count" : "recipient_count", count);
    sqlite3_finalize(row);
}

static void write_documents(struct database *database, const struct sql_value *agent,
                            struct json *json) {
    size_t count = 0;
    sqlite3_stmt *row =
        sql_prepare(database,
                    "SELECT " TARGET_COLUMNS ", path FROM visits WHERE agent = ? AND kind = 12 "
                    "GROUP BY place, port ORDER BY max(last) DESC",
                    agent);
    json_array(json, "documents");
    while (count++ < TARGETS_OF_PROFILE && sql_step(database, row)) {
        json_object(json, NULL);
        json_slice(json, "ip", sql_column(row, IP));
        json_number_always(json, "port", (uint64_t)sqlite3_column_int64(row, PORT));
        json_slice(json, "name", sql_column(row, NAME));
        json_slice(json, "path", sql_column(row, LAST + 1));
        json_number(json, "count", (uint64_t)sqlite3_column_int64(row, COUNT));
        json_time(json, "last_seen", sqlite3_column_int64(row, LAST));
        json_close(json);
    }
    json_close_always(json);
    sqlite3_finalize(row);
}

bool query_profile(struct database *database, struct query *query, struct json *json) {
    const struct sql_value *agent = SQL_VALUES(SQL_TEXT(query->agent_id));
    sqlite3_stmt *row = sql_prepare(database, PROFILE_COLUMNS "WHERE key = ?", agent);
    bool is_found = sql_step(database, row);
    if (is_found) {
        sqlite3_stmt *targets =
            sql_prepare(database, TARGETS_WHERE("agent = ? AND kind < 6"), agent);
        json_object(json, NULL);
        write_profile(json, row);
        write_targets(database, targets, TARGETS_OF_PROFILE, json);
        write_documents(database, agent, json);
        query_shared(database, query, json);
        write_tls(database, agent, json);
        write_calls(database, query->agent_id, VISIT_TOOL, json);
        write_calls(database, query->agent_id, VISIT_RECIPIENT, json);
        json_close(json);
        sqlite3_finalize(targets);
    }
    sqlite3_finalize(row);
    return is_found;
}

static void write_sharing(struct json *json, sqlite3_stmt *row) {
    struct endpoint receiver = {.port = (uint16_t)sqlite3_column_int(row, 7)};
    char endpoint[ENDPOINT_TEXT_SIZE];
    address_parse(sql_column(row, 6), &receiver.address);
    json_object(json, NULL);
    write_address(json, "agent", row, 0);
    json_slice(json, "agent_id", sql_column(row, 1));
    json_slice(json, "agent_name", sql_column(row, 2));
    json_slice(json, "origin", sql_column(row, 3));
    json_slice(json, "origin_path", sql_column(row, 4));
    json_slice(json, "receiver",
               sql_column(row, 5).len ? sql_column(row, 5)
                                      : slice_of(endpoint_format(&receiver, endpoint)));
    json_time(json, "time", sqlite3_column_int64(row, 8));
    json_close(json);
}

void query_shared(struct database *database, struct query *query, struct json *json) {
    const struct sql_value *values =
        SQL_VALUES(SQL_TEXT(query->agent_id), SQL_NUMBER(query->limit), SQL_NUMBER(query->offset),
                   SQL_NUMBER(query->since), SQL_NUMBER(query->until), SQL_TEXT(query->sensor));
    char filter[160];
    char sql[320];
    SET_TEXT(filter, "kind = 6 AND last >= ?4 AND first < ?5 %s %s",
             query->agent_id ? "AND agent = ?1" : "",
             query->sensor ? "AND +agent IN (SELECT key FROM agents WHERE sensor = ?6)" : "");
    SET_TEXT(sql, "SELECT count(*) FROM visits WHERE %s", filter);
    json_number_always(json, "shared_count", (uint64_t)sql_run(database, sql, values));
    SET_TEXT(sql,
             "SELECT address, agent, agent_name, origin, path, name, ip, port, last "
             "FROM whole_visits WHERE %s ORDER BY last DESC LIMIT ?2 OFFSET ?3",
             filter);
    sqlite3_stmt *row = sql_prepare(database, sql, values);
    json_array(json, "shared");
    while (sql_step(database, row)) {
        write_sharing(json, row);
    }
    json_close_always(json);
    sqlite3_finalize(row);
}
