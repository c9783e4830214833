#include "notices.h"

#include "base/json_value.h"
#include "base/utf8.h"
#include "queries.h"
#include "system/os.h"

enum { MOST_SENDS_TOLD = 5 };

void notices_note(struct database *database, enum level level, int64_t after) {
    sql_run(database,
            "INSERT OR IGNORE INTO news SELECT id, ?3 FROM findings CROSS JOIN incidents "
            "ON incidents.number = incident WHERE findings.number > ?1 AND incidents.rank > told "
            "AND (told >= 0 OR level >= ?2)",
            SQL_VALUES(SQL_NUMBER(after), SQL_NUMBER(level), SQL_NUMBER(wall_time())));
}

/* Slack needs its three entities. Others mention by a bare @, and link what has a scheme. */
static const char *harmless_form(uint32_t code, struct slice rest) {
    bool steers = code < ' ' || (code >= 0x7f && code <= 0x9f) ||
                  (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    switch (code) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '`':
        return "'";
    case '@':
        return "[at]";
    default:
        return steers ? " " : slice_starts(rest, "://") ? "[:]" : NULL;
    }
}

/* As a code span, in which no chat tool sees markup. */
static void add_wire_text(struct buffer *text, const char *before, struct json_token value) {
    struct buffer plain = {0};
    uint32_t code;
    json_value_add(value, &plain);
    buffer_printf(text, "%s`", before);
    for (struct slice rest = buffer_slice(&plain); rest.len;) {
        size_t len = size_max(utf8_peek(rest, &code), 1);
        const char *form = harmless_form(code, rest);
        struct slice character = slice_take(&rest, len);
        buffer_add(text, form ? slice_of(form) : character);
    }
    buffer_add_byte(text, '`');
    buffer_free(&plain);
}

static void add_sends(struct buffer *text, struct json_token incident) {
    size_t count = 0;
    uint64_t total = 0;
    slice_to_number(json_find(incident, "send_count").text, 10, &total);
    JSON_EACH (send, json_find(incident, "sends")) {
        if (total > 1 && count++ < MOST_SENDS_TOLD) {
            struct json_token origin = json_find(send.value, "origin");
            add_wire_text(text, "\n• to ", json_find(send.value, "receiver"));
            if (origin.text.len) {
                add_wire_text(text, " from ", origin);
            }
        }
    }
    if (total > MOST_SENDS_TOLD) {
        buffer_printf(text, "\n• and %" PRIu64 " more", total - MOST_SENDS_TOLD);
    }
}

static void write_text(const struct notifier *notifier, struct json_token incident, int64_t rank,
                       bool was_told, struct buffer *text) {
    static const char *const titles[VERDICT_COUNT] = {"Incident", "Suspected leak", "Secret sent",
                                                      "Proved leak"};
    struct json_token gravest = json_find(incident, "gravest");
    struct slice id = json_find(incident, "id").text;
    buffer_printf(text, "*%s* (%s%s)", titles[rank_verdict(rank)], level_name(rank_level(rank)),
                  was_told ? ", graver than before" : "");
    add_wire_text(text, ", seen by egret on ", json_find(json_find(gravest, "observer"), "name"));
    add_wire_text(text, "\n", json_find(gravest, "message"));
    add_sends(text, incident);
    buffer_printf(text, "\n%s%s%.*s", notifier->dashboard,
                  notifier->dashboard[0] ? "#incidents/" : "Incident ", (int)id.len,
                  (const char *)id.data);
}

static void give(struct database *database, const struct notifier *notifier, sqlite3_stmt *news) {
    struct buffer incident = {0};
    struct buffer text = {0};
    struct buffer notice = {0};
    struct json json = {.out = &incident};
    int64_t rank = sqlite3_column_int64(news, 1);
    sqlite3_stmt *row = sql_prepare(database, INCIDENT_COLUMNS "WHERE number = ?",
                                    SQL_VALUES(SQL_NUMBER(sqlite3_column_int64(news, 0))));
    if (sql_step(database, row)) {
        json_object(&json, NULL);
        write_incident_members(database, row, &json);
        json_close(&json);
        write_text(notifier, json_value_of(buffer_slice(&incident)), rank,
                   sqlite3_column_int(news, 2), &text);
        json = (struct json){.out = &notice};
        json_object(&json, NULL);
        json_slice(&json, "text", buffer_slice(&text));
        json_bool(&json, "unfurl_links", false); /* or Slack would fetch the thief's page */
        json_bool(&json, "unfurl_media", false);
        json_raw(&json, "incident", buffer_slice(&incident));
        json_close(&json);
        delivery_accept(notifier->delivery, rank_verdict(rank) ? LEVEL_CRITICAL : rank_level(rank),
                        buffer_slice(&notice));
    }
    sqlite3_finalize(row);
    buffer_free(&incident);
    buffer_free(&text);
    buffer_free(&notice);
}

void notices_give(struct database *database, const struct notifier *notifier, int64_t time) {
    const struct sql_value *due = SQL_VALUES(SQL_NUMBER(time));
    if (!sql_run(database, "SELECT 1 FROM news WHERE stored < ?", due)) {
        return;
    }
    sql_script(database, "BEGIN IMMEDIATE");
    sqlite3_stmt *news =
        sql_prepare(database,
                    "SELECT number, rank, told >= 0 FROM news CROSS JOIN incidents "
                    "ON id = incident WHERE stored < ? ORDER BY rank DESC, number",
                    due);
    while (sql_step(database, news)) {
        give(database, notifier, news);
    }
    sqlite3_finalize(news);
    delivery_commit(notifier->delivery);
    sql_run(database,
            "UPDATE incidents SET told = rank WHERE id IN "
            "(SELECT incident FROM news WHERE stored < ?)",
            due);
    sql_run(database, "DELETE FROM news WHERE stored < ?", due);
    sql_commit(database);
}
