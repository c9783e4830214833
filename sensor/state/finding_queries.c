#include "base/timer.h"
#include "queries.h"

enum {
    COLUMNS = 60,
    /* A search reads so many texts itself; beyond that it asks the index for so many. */
    MOST_READ = 20000,
    MOST_MATCHES = 5000,
    MOST_OF_LEAKS = 2000,
    MOST_SAMPLES = 12,
    SHORTEST_INDEXED = 3
};

/* A query as SQL. The numbers of its values are those of this enum, from ?1 on. */
enum {
    SINCE,
    UNTIL,
    RULE,
    AGENT,
    LOWEST,
    HIGHEST,
    INCIDENT,
    MATCHES,
    TEXT,
    PHRASE,
    LEVEL,
    LAST_TIME,
    LAST_NUMBER,
    SENSOR,
    VALUE_COUNT
};

struct selection {
    struct database *database;
    struct query *query;
    struct address lowest, highest;
    struct buffer matches; /* if known: their numbers, as a JSON array */
    struct buffer text, phrase;
    struct sql_value values[VALUE_COUNT + 1];
};

/* The index is named, since SQLite knows nothing of how the findings are spread. */
static const char *source_of(const struct selection *selection) {
    const struct query *query = selection->query;
    if (selection->matches.len) {
        return "(SELECT DISTINCT value FROM json_each(?8)) CROSS JOIN findings NOT INDEXED ON "
               "number = value";
    }
    if (query->incident) {
        return "findings INDEXED BY findings_by_incident";
    }
    if (query->agent_id) {
        return "findings INDEXED BY findings_by_agent";
    }
    if (query->sensor) {
        return "findings INDEXED BY findings_by_sensor";
    }
    return query->rule ? "findings INDEXED BY findings_by_rule"
                       : "findings INDEXED BY findings_by_level";
}

static bool has_index_of_times(const struct selection *selection) {
    return !selection->matches.len && !selection->query->incident;
}

static const char *levels_of(const struct query *query) {
    static const char *const lists[LEVEL_COUNT] = {"0, 1, 2, 3", "1, 2, 3", "2, 3", "3"};
    return lists[query->least_level];
}

/* `head` FROM `source` WHERE the filters, at these levels, and `tail`. */
static sqlite3_stmt *select_from(const struct selection *selection, const char *head,
                                 const char *source, const char *levels, const char *tail) {
    const struct query *query = selection->query;
    struct buffer sql = {0};
    buffer_printf(
        &sql, "%s FROM %s WHERE level IN (%s) AND time >= ?1 AND time < ?2%s%s%s%s%s %s", head,
        source, levels, query->rule ? " AND rule = ?3" : "",
        query->agent_id ? " AND agent = ?4" : "", query->sensor ? " AND sensor = ?14" : "",
        query->has_addresses ? " AND address BETWEEN ?5 AND ?6" : "",
        query->incident ? " AND incident = (SELECT number FROM incidents WHERE id = ?7)" : "",
        tail);
    sqlite3_stmt *statement =
        sql_prepare(selection->database, buffer_string(&sql), selection->values);
    buffer_free(&sql);
    return statement;
}

static sqlite3_stmt *select_all(const struct selection *selection, const char *head,
                                const char *tail) {
    return select_from(selection, head, source_of(selection), levels_of(selection->query), tail);
}

static int64_t number_of(const struct selection *selection, sqlite3_stmt *statement) {
    int64_t number =
        sql_step(selection->database, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return number;
}

/* Each gives the numbers of the findings that hold the text, and notes if it cannot give all. */
static sqlite3_stmt *search_by_reading(struct selection *selection, bool has_many) {
    char tail[160];
    SET_TEXT(tail,
             "ORDER BY time DESC, number DESC LIMIT %d) CROSS JOIN texts USING (number) "
             "WHERE has_words(shown, ?9)",
             MOST_READ);
    selection->query->is_partial = has_many;
    return select_all(selection, "SELECT number FROM (SELECT number", tail);
}

static sqlite3_stmt *search_by_index(struct selection *selection, struct buffer *hits) {
    sqlite3_stmt *found =
        sql_prepare(selection->database,
                    "SELECT json_group_array(rowid), count(*) FROM (SELECT rowid FROM search(?1) "
                    "ORDER BY rowid DESC LIMIT ?2)",
                    SQL_VALUES(selection->values[PHRASE], SQL_NUMBER(MOST_READ)));
    if (sql_step(selection->database, found)) {
        buffer_add(hits, sql_column(found, 0));
        selection->query->is_partial = sqlite3_column_int64(found, 1) == MOST_READ;
    }
    sqlite3_finalize(found);
    selection->values[MATCHES] = SQL_SLICE(buffer_slice(hits));
    return select_from(selection, "SELECT number",
                       "json_each(?8) CROSS JOIN findings NOT INDEXED ON number = value CROSS JOIN "
                       "texts USING (number)",
                       levels_of(selection->query), "AND has_words(shown, ?9)");
}

/* So many characters from the start of UTF-8 text. */
static struct slice take_characters(struct slice *text, size_t count) {
    size_t len = 0;
    while (len < text->len && ((slice_at(*text, len) & 0xc0) == 0x80 || count--)) {
        len++;
    }
    return slice_take(text, len);
}

static void add_phrase(struct buffer *query, struct slice text) {
    buffer_add_byte(query, '"');
    for (size_t i = 0; i < text.len; i++) {
        buffer_printf(query, slice_at(text, i) == '"' ? "\"%c" : "%c", slice_at(text, i));
    }
    buffer_add_text(query, "\" ");
}

/* The index walks a list for each character of a phrase, so of a long word it is asked for samples,
 * and what it finds is then read. */
static void add_samples(struct buffer *phrases, struct slice word, size_t most) {
    size_t characters = 0;
    for (size_t i = 0; i < word.len; i++) {
        characters += (slice_at(word, i) & 0xc0) != 0x80;
    }
    for (size_t i = 0; i < most && characters > most; i++) {
        struct slice rest = word;
        take_characters(&rest, i * (characters - SHORTEST_INDEXED) / (most - 1));
        add_phrase(phrases, take_characters(&rest, SHORTEST_INDEXED));
    }
    if (characters >= SHORTEST_INDEXED && characters <= most) {
        add_phrase(phrases, word);
    }
}

/* False if no word is long enough for the index. */
static bool set_text(struct selection *selection, struct slice text) {
    buffer_add(&selection->text, text);
    text = slice_to_lower(text, selection->text.data, text.len);
    size_t most = slice_find_byte(text, ' ') < text.len ? MOST_SAMPLES / 3 : MOST_SAMPLES;
    for (struct slice rest = text; rest.len && selection->phrase.len < 8 * (size_t)MOST_SAMPLES;) {
        add_samples(&selection->phrase, slice_split(&rest, ' '), most);
    }
    selection->values[TEXT] = SQL_SLICE(text);
    selection->values[PHRASE] = SQL_SLICE(buffer_slice(&selection->phrase));
    return selection->phrase.len > 0;
}

/* However many others match, those of the gravest leaks are among the matches. */
static void add_matches_of_leaks(struct selection *selection) {
    sqlite3_stmt *row =
        sql_prepare(selection->database,
                    "SELECT number FROM (SELECT findings.number FROM incidents INDEXED BY "
                    "incidents_by_rank CROSS JOIN findings ON incident = incidents.number WHERE "
                    "incidents.rank >= ?1 ORDER BY incidents.rank DESC, last DESC LIMIT ?2) CROSS "
                    "JOIN texts USING (number) WHERE has_words(shown, ?3)",
                    SQL_VALUES(SQL_NUMBER(VERDICT_SUSPECTED * LEVEL_COUNT),
                               SQL_NUMBER(MOST_OF_LEAKS), selection->values[TEXT]));
    struct buffer *matches = &selection->matches;
    while (sql_step(selection->database, row)) {
        matches->len--; /* the closing bracket */
        buffer_printf(matches, "%s%lld]", matches->len > 1 ? "," : "",
                      sqlite3_column_int64(row, 0));
    }
    sqlite3_finalize(row);
    selection->values[MATCHES] = SQL_SLICE(buffer_slice(matches));
}

/* Narrows the selection to the numbers that `found` gives. False if they were too many for that. */
static bool take_matches(struct selection *selection, sqlite3_stmt *found) {
    struct json json = {.out = &selection->matches};
    size_t count = 0;
    json_array(&json, NULL);
    while (sql_step(selection->database, found) && ++count <= MOST_MATCHES) {
        json_number(&json, NULL, (uint64_t)sqlite3_column_int64(found, 0));
    }
    json_close_always(&json);
    sqlite3_finalize(found);
    selection->values[MATCHES] = SQL_SLICE(buffer_slice(&selection->matches));
    return count <= MOST_MATCHES;
}

/* The work is bounded whatever the text. Where the other filters leave few findings, all of those
 * are read, so a common word is found in every leak however old. */
static void search(struct selection *selection) {
    struct buffer hits = {0};
    char tail[32];
    SET_TEXT(tail, "LIMIT 1 OFFSET %d", MOST_READ);
    bool is_indexed = set_text(selection, slice_of(selection->query->text));
    bool has_many = number_of(selection, select_all(selection, "SELECT 1", tail));
    sqlite3_stmt *found = has_many && is_indexed ? search_by_index(selection, &hits)
                                                 : search_by_reading(selection, has_many);
    selection->query->is_partial |= !take_matches(selection, found);
    if (selection->query->is_partial) {
        add_matches_of_leaks(selection);
    }
    buffer_free(&hits);
}

static void selection_init(struct selection *selection, struct database *database,
                           struct query *query) {
    const struct network *network = &query->addresses;
    *selection = (struct selection){database, query, network->address, network->address};
    for (unsigned bit = network->prefix; bit < 128; bit++) {
        selection->lowest.bytes[bit / 8] &= (uint8_t) ~(0x80 >> bit % 8);
        selection->highest.bytes[bit / 8] |= (uint8_t)(0x80 >> bit % 8);
    }
    struct sql_value *values = selection->values;
    for (size_t i = 0; i < VALUE_COUNT; i++) {
        values[i] = SQL_NUMBER(INT64_MAX);
    }
    values[SINCE] = SQL_NUMBER(query->since);
    values[UNTIL] = SQL_NUMBER(query->until);
    values[RULE] = SQL_TEXT(query->rule);
    values[AGENT] = SQL_TEXT(query->agent_id);
    values[LOWEST] = SQL_BLOB(selection->lowest);
    values[HIGHEST] = SQL_BLOB(selection->highest);
    values[SENSOR] = SQL_TEXT(query->sensor);
    values[INCIDENT] = SQL_TEXT(query->incident);
    if (query->text) {
        search(selection);
    }
}

static void selection_free(struct selection *selection) {
    buffer_free(&selection->matches);
    buffer_free(&selection->text);
    buffer_free(&selection->phrase);
}

void write_record(struct database *database, int64_t number, const char *key, struct json *json) {
    sqlite3_stmt *record =
        sql_prepare(database, "SELECT json FROM records WHERE number = ? AND json_valid(json)",
                    SQL_VALUES(SQL_NUMBER(number)));
    if (sql_step(database, record)) {
        json_raw(json, key, sql_column(record, 0));
    } else {
        database_fail(database, SQLITE_CORRUPT, "a finding in it is damaged");
    }
    sqlite3_finalize(record);
}

static sqlite3_stmt *select_page(struct selection *selection) {
    const struct query *query = selection->query;
    bool is_by_time = query->order == ORDER_TIME;
    /* No index has the order of arrival. Few findings are sorted; many soon turn up in the table.
     */
    bool reads_table = !is_by_time && has_index_of_times(selection) &&
                       !take_matches(selection, select_all(selection, "SELECT number", ""));
    char tail[128];
    if (query->cursor.number) {
        selection->values[LAST_NUMBER] = SQL_NUMBER(query->cursor.number);
        selection->values[LAST_TIME] = SQL_NUMBER(query->cursor.time);
    }
    if (query->cursor.number && is_by_time && query->cursor.time < query->until) {
        selection->values[UNTIL] = SQL_NUMBER(query->cursor.time + 1);
    }
    SET_TEXT(tail, "AND %s number DESC LIMIT %zu",
             is_by_time ? "(time < ?12 OR number < ?13) ORDER BY time DESC,"
                        : "number < ?13 ORDER BY",
             query->limit + 1);
    return select_from(selection, "SELECT number, time",
                       reads_table ? "findings NOT INDEXED" : source_of(selection),
                       levels_of(query), tail);
}

void query_findings(struct database *database, struct query *query, struct json *json) {
    struct selection selection;
    selection_init(&selection, database, query);
    sqlite3_stmt *row = select_page(&selection);
    json_array(json, NULL);
    for (size_t count = 0; sql_step(database, row) && !page_is_full(query, count, json); count++) {
        query->cursor =
            (struct cursor){sqlite3_column_int64(row, 0),
                            query->order == ORDER_TIME ? sqlite3_column_int64(row, 1) : 0};
        write_record(database, query->cursor.number, NULL, json);
    }
    json_close_always(json);
    sqlite3_finalize(row);
    selection_free(&selection);
}

struct histogram {
    int64_t start, step;
    uint64_t columns[COLUMNS][LEVEL_COUNT];
};

/* Bars of a round length that span the findings. False if there are none. */
static bool choose_bars(const struct selection *selection, struct histogram *histogram) {
    static const int64_t steps[] = {1, 2, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600};
    int64_t first =
        number_of(selection, select_all(selection, "SELECT time + 1", "ORDER BY time LIMIT 1")) - 1;
    if (first < 0) {
        return false;
    }
    int64_t last =
        number_of(selection, select_all(selection, "SELECT time", "ORDER BY time DESC LIMIT 1"));
    int64_t least = (last - first) / (COLUMNS - 1) + 1;
    histogram->step = (least / DAY + 1) * DAY;
    for (size_t i = COUNT_OF(steps); i-- > 0 && steps[i] * SECOND >= least;) {
        histogram->step = steps[i] * SECOND;
    }
    histogram->start = first - first % histogram->step;
    return true;
}

/* Counting a range of an index is several times faster than reading its rows. */
static void count_ranges(struct selection *selection, struct histogram *histogram) {
    const struct query *query = selection->query;
    sqlite3_stmt *count =
        select_from(selection, "SELECT count(*)", source_of(selection), "?11", "");
    for (int64_t i = 0; i < COLUMNS; i++) {
        int64_t start = histogram->start + i * histogram->step;
        int64_t end = start + histogram->step;
        selection->values[SINCE].number = start > query->since ? start : query->since;
        selection->values[UNTIL].number = end < query->until ? end : query->until;
        for (enum level level = query->least_level; level < LEVEL_COUNT; level++) {
            selection->values[LEVEL].number = level;
            sql_bind(count, selection->values);
            if (sql_step(selection->database, count)) {
                histogram->columns[i][level] = (uint64_t)sqlite3_column_int64(count, 0);
            }
        }
    }
    sqlite3_finalize(count);
}

static void count_rows(const struct selection *selection, struct histogram *histogram) {
    sqlite3_stmt *row = select_all(selection, "SELECT time, level", "");
    while (sql_step(selection->database, row)) {
        int64_t column = (sqlite3_column_int64(row, 0) - histogram->start) / histogram->step;
        histogram->columns[(uint64_t)column % COLUMNS][rank_level(sqlite3_column_int(row, 1))]++;
    }
    sqlite3_finalize(row);
}

static void write_histogram(const struct histogram *histogram, struct json *json) {
    uint64_t total = 0;
    json_time(json, "start", histogram->start);
    json_number(json, "step_seconds", (uint64_t)(histogram->step / SECOND));
    json_object(json, "levels");
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        json_array(json, level_name(level));
        for (size_t i = 0; i < COLUMNS; i++) {
            json_number_always(json, NULL, histogram->columns[i][level]);
            total += histogram->columns[i][level];
        }
        json_close(json);
    }
    json_close(json);
    json_number_always(json, "total", total);
}

/* Hops from one to the next in the index. */
static void write_rules(struct database *database, struct json *json) {
    sqlite3_stmt *row = sql_prepare(
        database,
        "WITH RECURSIVE rules (id) AS (SELECT '' UNION ALL SELECT (SELECT min(rule) FROM findings "
        "WHERE rule > id) FROM rules WHERE id IS NOT NULL LIMIT 1000) SELECT id FROM rules",
        NULL);
    json_array(json, "rules");
    while (sql_step(database, row)) {
        json_slice(json, NULL, sql_column(row, 0));
    }
    json_close_always(json);
    sqlite3_finalize(row);
}

void query_finding_counts(struct database *database, struct query *query, struct json *json) {
    struct selection selection;
    struct histogram histogram = {.step = SECOND};
    selection_init(&selection, database, query);
    bool has_findings = choose_bars(&selection, &histogram);
    if (has_findings && has_index_of_times(&selection)) {
        count_ranges(&selection, &histogram);
    } else if (has_findings) {
        count_rows(&selection, &histogram);
    }
    json_object(json, NULL);
    write_histogram(&histogram, json);
    json_bool(json, "partial", query->is_partial);
    json_number_always(json, "removed",
                       (uint64_t)sql_run(database, "SELECT sum(removed) FROM tally", NULL));
    write_rules(database, json);
    json_close(json);
    selection_free(&selection);
}
