#include "server.h"

#include <errno.h>
#include <unistd.h>

#include "access.h"
#include "capture_route.h"
#include "listener.h"
#include "system/assets.h"
#include "system/os.h"
#include "triage_route.h"

struct server {
    const struct status_settings *settings;
    struct server_sources sources;
    struct stored stored;
    struct endpoint endpoint;
    char *token;
    int fd;
    struct clients clients;
    struct listener *listener;
};

static void answer_health(const struct snapshot *snapshot, struct answer *answer) {
    struct strings problems = {0};
    find_problems(snapshot, &problems);
    for (size_t i = 0; i < problems.count; i++) {
        refuse(answer, MHD_HTTP_SERVICE_UNAVAILABLE, problems.items[i]);
    }
    buffer_add_text(&answer->body, problems.count ? "" : "ok\n");
    strings_free(&problems);
}

/* False if the path names none. */
static bool answer_asset(const char *path, struct answer *answer) {
    const char *name = strcmp(path, "/") == 0 ? "index.html" : path + (*path == '/');
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css"},
                                           {".js", "text/javascript"},
                                           {".svg", "image/svg+xml"}};
    for (const struct asset *asset = assets; asset->name; asset++) {
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            if (strcmp(asset->name, name) == 0 && slice_ends_nocase(slice_of(name), types[i][0])) {
                answer->type = types[i][1];
                buffer_add(&answer->body, slice_make(asset->data, asset->len));
                return true;
            }
        }
    }
    return false;
}

/* The dashboard's files hold no data, and a browser needs them to ask for the token. The page
 * itself comes with the refusal. */
static void answer_stranger(const char *path, struct answer *answer) {
    if (!answer_asset(path, answer)) {
        refuse(answer, MHD_HTTP_UNAUTHORIZED,
               "give the token as a bearer token, or as the password of any user");
    } else if (slice_starts(slice_of(answer->type), "text/html")) {
        answer->status = MHD_HTTP_UNAUTHORIZED;
    }
}

static void answer_path(const struct server *server, struct MHD_Connection *connection,
                        const char *path, struct answer *answer) {
    struct snapshot snapshot;
    server->sources.take_snapshot(server->sources.context, &snapshot);
    if (strcmp(path, "/healthz") == 0) {
        answer->type = TEXT;
        answer_health(&snapshot, answer);
    } else if (strcmp(path, "/metrics") == 0) {
        answer->type = "text/plain; version=0.0.4; charset=utf-8";
        write_metrics(&snapshot, &answer->body);
    } else if (strcmp(path, "/status") == 0) {
        write_status(&snapshot, server->sources.state, &answer->body);
    } else if (strcmp(path, "/sensors") == 0 && !snapshot.is_console) {
        buffer_add_byte(&answer->body, '[');
        write_health(&snapshot, &answer->body);
        buffer_add_byte(&answer->body, ']');
    } else if (!answer_capture(server->sources.recorder, &server->stored, path, answer) &&
               !answer_stored(&server->stored, connection, path, answer) &&
               !answer_asset(path, answer)) {
        refuse(answer, MHD_HTTP_NOT_FOUND,
               "not found; try /, /healthz, /status, /findings, /incidents, /agents or /metrics");
    }
}

static enum MHD_Result send_answer(struct server *server, struct MHD_Connection *connection,
                                   struct answer *answer) {
    /* A copy, since the buffer may have twice the room that is charged for. */
    struct MHD_Response *response =
        answer->file ? answer->file
                     : require_memory(MHD_create_response_from_buffer(
                           answer->body.len, answer->body.data, MHD_RESPMEM_MUST_COPY));
    client_gets_answer(&server->clients, connection, answer->body.len);
    MHD_add_response_header(response, "Content-Type", answer->type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
    MHD_add_response_header(response, "Cross-Origin-Resource-Policy", "same-origin");
    MHD_add_response_header(response, "Content-Security-Policy",
                            "default-src 'none'; script-src 'self'; style-src 'self'; img-src "
                            "'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
                            "frame-ancestors 'none'; require-trusted-types-for 'script'");
    if (answer->status == MHD_HTTP_UNAUTHORIZED) {
        /* At "Basic" a browser would put a prompt of its own before the dashboard's. */
        bool is_for_dashboard = request_header(connection, "X-Requested-With").len ||
                                slice_starts(slice_of(answer->type), "text/html");
        MHD_add_response_header(response, "WWW-Authenticate",
                                is_for_dashboard ? "Bearer realm=\"egret\""
                                                 : "Basic realm=\"egret\"");
    } else if (answer->status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        MHD_add_response_header(response, "Allow", answer->allowed);
    } else if (answer->link.len) {
        MHD_add_response_header(response, "Link", buffer_string(&answer->link));
    }
    if (answer->is_partial) {
        MHD_add_response_header(response, "Egret-Partial", "true");
    }
    buffer_free(&answer->body);
    buffer_free(&answer->link);
    enum MHD_Result result = MHD_queue_response(connection, answer->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state) {
    struct server *server = context;
    struct answer answer = {.status = MHD_HTTP_OK, .type = JSON};
    (void)version;
    bool is_triage = is_triage_path(path);
    struct buffer *body = *state;
    if (!client_asks(connection)) {
        return MHD_NO;
    }
    if (is_triage ? strcmp(method, "POST") != 0
                  : strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        answer.allowed = is_triage ? "POST" : "GET, HEAD";
        refuse(&answer, MHD_HTTP_METHOD_NOT_ALLOWED,
               "only /incidents/ID/triage changes anything, and only by POST");
    } else if (!body) { /* answering at the first call would close the connection */
        *state = allocate(sizeof *body);
        return MHD_YES;
    } else if (*upload_size) {
        size_t room = is_triage ? LARGEST_TRIAGE + 1 - body->len : 0;
        buffer_add(body, slice_make(upload, size_min(*upload_size, room)));
        *upload_size = 0;
        return MHD_YES;
    } else if (server->token && !authorization_has_token(
                                    request_header(connection, "Authorization"), server->token)) {
        answer_stranger(path, &answer);
    } else if (!server->token &&
               !host_is_expected(request_header(connection, "Host"), &server->settings->hosts)) {
        refuse(&answer, MHD_HTTP_FORBIDDEN,
               "unexpected Host header; use localhost, or add the name to status.hosts");
    } else if (strcmp(path, "/healthz") != 0 && !client_has_turn(connection)) {
        return MHD_YES; /* asked again at its turn */
    } else if (is_triage) {
        answer_triage(&server->stored, connection, path, buffer_slice(body), &answer);
    } else {
        answer_path(server, connection, path, &answer);
    }
    return send_answer(server, connection, &answer);
}

static bool find_token(struct server *server, struct problem *problem) {
    const struct status_settings *settings = server->settings;
    if (settings->token || settings->token_file) {
        server->token = settings->token ? string_copy(slice_of(settings->token))
                                        : file_read_secret(settings->token_file, problem);
        return server->token != NULL;
    }
    return address_is_loopback(&server->endpoint.address) ||
           FAIL(problem,
                "the status server on %s would be open to the network; set EGRET_STATUS_TOKEN or "
                "status.token_file, or listen on 127.0.0.1",
                settings->listen);
}

bool server_listen(struct server *server, struct problem *problem) {
    char text[ENDPOINT_TEXT_SIZE];
    server->fd = listener_socket(&server->endpoint);
    if (server->fd >= 0) {
        return true;
    }
    const char *error = strerror(errno);
    return FAIL(problem, "cannot serve the status on %s: %s; give --status another address or port",
                endpoint_format(&server->endpoint, text), error);
}

struct server *server_new(const struct status_settings *settings, struct problem *problem) {
    struct server *server = allocate(sizeof *server);
    server->settings = settings;
    server->fd = -1;
    status_address_parse(settings->listen, &server->endpoint);
    if (!find_token(server, problem)) {
        server_free(server);
        return NULL;
    }
    return server;
}

bool server_start(struct server *server, const struct server_sources *sources,
                  struct problem *problem) {
    server->sources = *sources;
    server->stored = (struct stored){sources->state, sources->state_folder, sources->sensor_name,
                                     server->token != NULL};
    server->listener = listener_start(server->fd, &server->clients, on_request, server);
    return server->listener || FAIL(problem, "cannot start the status server: %m");
}

void server_free(struct server *server) {
    if (!server) {
        return;
    }
    if (server->listener) {
        listener_stop(server->listener);
    }
    if (server->fd >= 0) {
        close(server->fd);
    }
    free(server->token);
    free(server);
}

uint64_t server_clients_cut(const struct server *server) {
    return server->clients.cut_short;
}

const struct endpoint *server_endpoint(const struct server *server) {
    return &server->endpoint;
}
