#include "triage_route.h"

#include <jansson.h>

#define START "/incidents/"
enum { LONGEST_OWNER = 128, LONGEST_NOTE = 4000 };

static struct slice incident_in(const char *path) {
    struct slice rest = slice_from(slice_of(path), strlen(START));
    struct slice id = slice_split(&rest, '/');
    return slice_starts(slice_of(path), START) && slice_equal(rest, SLICE("triage")) ? id
                                                                                     : NO_BYTES;
}

bool is_triage_path(const char *path) {
    return incident_in(path).len > 0;
}

/* A browser that has been given the token as a password sends it for any site's page. A proxy may
 * change Host, so the browser's own word on the site comes first. */
static bool is_from_other_site(struct MHD_Connection *connection) {
    struct slice site = request_header(connection, "Sec-Fetch-Site");
    struct slice origin = request_header(connection, "Origin");
    if (site.len) {
        return !slice_is(site, "same-origin");
    }
    return origin.len && !slice_equal(slice_from(origin, slice_find(origin, SLICE("://")) + 3),
                                      request_header(connection, "Host"));
}

/* Returns what is wrong, or NULL. The texts belong to `object`. */
static const char *read_change(json_t *object, struct triage *change) {
    const char *status = NULL;
    if (json_unpack(object, "{s?s, s?s, s?s !}", "status", &status, "owner", &change->owner, "note",
                    &change->note) != 0 ||
        !json_object_size(object)) {
        return "send a JSON object with any of status, owner and note, each as text";
    }
    change->has_status = status != NULL;
    if (status && !triage_parse(slice_of(status), &change->status)) {
        return TRIAGE_CHOICES;
    }
    return slice_of(change->owner).len > LONGEST_OWNER || slice_of(change->note).len > LONGEST_NOTE
               ? "owner is 128 bytes at most, and note 4,000"
               : NULL;
}

static void apply(const struct stored *stored, struct MHD_Connection *connection, const char *path,
                  const struct triage *change, struct answer *answer) {
    char *id = string_copy(incident_in(path));
    char *page = string_copy(slice_first(slice_of(path), strlen(START) + strlen(id)));
    bool is_stored = state_triage(stored->state, id, change);
    answer_stored(stored, connection, page, answer);
    if (!is_stored && answer->status == MHD_HTTP_OK) {
        answer->status = MHD_HTTP_ACCEPTED;
    }
    free(id);
    free(page);
}

void answer_triage(const struct stored *stored, struct MHD_Connection *connection, const char *path,
                   struct slice body, struct answer *answer) {
    struct slice type = request_header(connection, "Content-Type");
    if (!stored->has_token) {
        refuse(answer, MHD_HTTP_FORBIDDEN,
               "triage needs a token; set EGRET_STATUS_TOKEN or status.token_file");
    } else if (is_from_other_site(connection)) {
        refuse(answer, MHD_HTTP_FORBIDDEN, "another site's page may not triage");
    } else if (!slice_is(slice_trim(slice_split(&type, ';')), JSON)) {
        /* No form can send this type, and no script on another site without asking first. */
        refuse(answer, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "send Content-Type: " JSON);
    } else if (body.len > LARGEST_TRIAGE) {
        refuse(answer, MHD_HTTP_CONTENT_TOO_LARGE, "the body is 16 KiB at most");
    } else {
        struct triage change = {0};
        json_t *object = json_loadb((const char *)body.data, body.len, 0, NULL);
        const char *fault = read_change(object, &change);
        if (fault) {
            refuse(answer, MHD_HTTP_BAD_REQUEST, fault);
        } else {
            apply(stored, connection, path, &change, answer);
        }
        json_decref(object);
    }
}
