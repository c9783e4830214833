/* What the status server asks of the state. Each writes JSON, and leaves a failure in `database`.
 */
#pragma once

#include "database.h"
#include "output/json.h"
#include "rows.h"

enum order { ORDER_USUAL, ORDER_TIME, ORDER_GRAVITY };

/* The last item of a page. It outlives that item. */
struct cursor {
    int64_t number; /* 0 for the start */
    int64_t time, rank;
};

/* Texts are NULL for any. Each query uses the fields that it names. */
struct query {
    enum level least_level;
    enum incident_verdict least_verdict;
    const char *rule, *agent_id, *incident, *text, *sensor;
    bool has_status;
    enum triage_status status;
    bool has_addresses;
    struct network addresses;
    int64_t since, until; /* the latter is left out */

    enum order order;
    struct cursor cursor;
    size_t offset;
    bool has_after;
    struct address after;
    size_t limit, most_bytes; /* the item that passes `most_bytes` is the last */

    /* Set by the query. */
    bool has_more;   /* and then it asks for the next page */
    bool is_partial; /* a search stopped before the oldest findings */
};

/* By level, rule, sensor, agent_id, addresses, incident, text and time. The usual order is of
 * arrival. */
void query_findings(struct database *database, struct query *query, struct json *json);
/* The same, counted by level and over time. */
void query_finding_counts(struct database *database, struct query *query, struct json *json);

/* By level, verdict, status, sensor, agent_id and time. The usual order is of time. */
void query_incidents(struct database *database, struct query *query, struct json *json);
void query_incident_counts(struct database *database, struct query *query, struct json *json);
/* The members of `incident`, with its findings, into an open object. False if there is none. */
bool query_incident(struct database *database, struct query *query, struct json *json);

/* By address, from `after` on. */
void query_addresses(struct database *database, struct query *query, struct json *json);
/* By text, the gravest first, from `offset` on. */
void query_profiles(struct database *database, struct query *query, struct json *json);
/* That of `agent_id`. False if there is none. */
bool query_profile(struct database *database, struct query *query, struct json *json);
/* `shared` and `shared_count`, into an open object; by sensor, agent_id and time, from `offset` on.
 */
void query_shared(struct database *database, struct query *query, struct json *json);

/* A console's sensors, those in trouble first. */
void query_sensors(struct database *database, struct query *query, struct json *json);
struct sensor_counts {
    uint64_t known, silent, unhealthy;
};
struct sensor_counts count_sensors(struct database *database);
void find_bookmark(struct database *database, const char *stream, struct bookmark *bookmark);

/* The rest is for the files of queries. */
#define INCIDENT_COLUMNS                                                                  \
    "SELECT number, last, rank, id, agent, (SELECT name FROM agents WHERE key = agent), " \
    "first, findings, urgency, sensor, status, owner, is_triaged FROM incidents "
/* The first pieces of a leak may look merely suspicious, and an incident's id never changes. So
 * this gives the proved incident in which the agent of `suspect` sent to the same peer at that
 * time. */
#define PROVED_INCIDENT_OF_SUSPECT                                                                 \
    "(SELECT id FROM (SELECT id, number FROM incidents INDEXED BY incidents_by_agent WHERE agent " \
    "= suspect.agent AND rank >= 12 AND first < suspect.last + 6e7 AND last > suspect.first - "    \
    "6e7 LIMIT 16) AS proved WHERE " PEER_OF("proved") " = " PEER_OF("suspect") ")"
#define PEER_OF(incident)                                                                       \
    "(SELECT (json ->> '$.egret.target') || ifnull(json ->> '$.destination.domain', '') || "    \
    "ifnull(json ->> '$.egret.chain.recipient', '') FROM findings JOIN records USING (number) " \
    "WHERE incident = " incident ".number AND json_valid(json) ORDER BY rank DESC)"
/* Of a row of INCIDENT_COLUMNS, into an open object. Returns its place in the order of gravity. */
struct cursor write_incident_members(struct database *database, sqlite3_stmt *row,
                                     struct json *json);
/* Writes the finding with this number. */
void write_record(struct database *database, int64_t number, const char *key, struct json *json);
/* Whether a page that has `count` items is full. If so, notes that there are more. */
static inline bool page_is_full(struct query *query, size_t count, const struct json *json) {
    bool is_full = count >= query->limit || json->out->len >= query->most_bytes;
    query->has_more = is_full && count;
    return is_full;
}
