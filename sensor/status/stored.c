#include "stored.h"

#include <fcntl.h>
#include <unistd.h>

#include "parameters.h"

static void query_sharing(struct database *database, struct query *query, struct json *json) {
    json_object(json, NULL);
    query_shared(database, query, json);
    json_close(json);
}

static const struct route_of_list {
    const char *path;
    void (*query)(struct database *database, struct query *query, struct json *json);
    size_t usual_limit;
} lists[] = {
    {"/findings", query_findings, 100},   {"/findings/counts", query_finding_counts},
    {"/incidents", query_incidents, 100}, {"/incidents/counts", query_incident_counts},
    {"/agents", query_addresses, 5000},   {"/profiles", query_profiles, 100},
    {"/shared", query_sharing, 200},      {"/sensors", query_sensors},
};

static const struct route_of_list *list_at(const char *path) {
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (strcmp(path, lists[i].path) == 0) {
            return &lists[i];
        }
    }
    return NULL;
}

/* The ID of `start`ID, or NULL. */
static const char *id_after(const char *path, const char *start) {
    return slice_starts(slice_of(path), start) ? path + strlen(start) : NULL;
}

static bool write_incident(struct database *database, const struct stored *stored,
                           struct query *query, struct json *json) {
    char capture[sizeof "evidence/.pcapng" + EVENT_ID_SIZE];
    SET_TEXT(capture, "evidence/%s.pcapng", query->incident);
    json_object(json, NULL);
    bool is_found = query_incident(database, query, json);
    json_bool(json, "capture",
              is_found && stored->folder >= 0 && faccessat(stored->folder, capture, F_OK, 0) == 0);
    json_bool(json, "can_triage", stored->has_token);
    json_close(json);
    return is_found;
}

bool answer_stored(const struct stored *stored, struct MHD_Connection *connection, const char *path,
                   struct answer *answer) {
    const struct route_of_list *list = list_at(path);
    const char *incident = id_after(path, "/incidents/");
    const char *agent = id_after(path, "/profiles/");
    if (!list && !incident && !agent) {
        return false;
    }
    struct query query = {.limit = list ? list->usual_limit : 200};
    const char *fault = parameters_read(connection, &query);
    if (fault) {
        refuse(answer, MHD_HTTP_BAD_REQUEST, fault);
        return true;
    }
    if (query.sensor && slice_equal(slice_of(query.sensor), slice_of(stored->sensor_name))) {
        query.sensor = NULL; /* all that a sensor has is its own */
    }
    struct problem problem;
    struct json json = {.out = &answer->body};
    struct database *database = state_read_begin(stored->state);
    bool is_found = true;
    if (list) {
        list->query(database, &query, &json);
    } else if (incident) {
        query.incident = incident;
        is_found = write_incident(database, stored, &query, &json);
    } else {
        query.agent_id = agent;
        is_found = query_profile(database, &query, &json);
    }
    answer->is_partial = query.is_partial;
    if (!state_read_end(stored->state, &problem)) {
        answer->body.len = 0;
        refuse(answer, MHD_HTTP_SERVICE_UNAVAILABLE, problem.text);
    } else if (!is_found) {
        answer->body.len = 0;
        refuse(answer, MHD_HTTP_NOT_FOUND, "none has that id; it may have been removed");
    } else if (query.has_more) {
        parameters_link_next(connection, path, &query, &answer->link);
    }
    return true;
}
