#include "server.h"

#include <errno.h>
#include <microhttpd.h>
#include <unistd.h>

#include "access.h"
#include "system/assets.h"
#include "system/os.h"

/* Local clients share one address, so the limit for an address is generous. */
enum {
    MOST_CONNECTIONS = 64,
    MOST_FROM_ONE = 32,
    IDLE_SECONDS = 10,
    BACKLOG = 64,
    DEFAULT_LIMIT = 100,
    MOST_FINDINGS = 10000
};

#define JSON "application/json"
#define TEXT "text/plain; charset=utf-8"

struct server {
    const struct status_settings *settings;
    struct server_sources sources;
    struct endpoint endpoint;
    char *token;
    int fd;
    struct MHD_Daemon *daemon;
};

struct answer {
    unsigned status;
    const char *type;
    struct buffer body;
};

static void refuse(struct answer *answer, unsigned status, const char *why) {
    answer->status = status;
    answer->type = TEXT;
    buffer_printf(&answer->body, "%s\n", why);
}

static void answer_health(const struct snapshot *snapshot, struct answer *answer) {
    struct strings problems = {0};
    find_problems(snapshot, &problems);
    for (size_t i = 0; i < problems.count; i++) {
        refuse(answer, MHD_HTTP_SERVICE_UNAVAILABLE, problems.items[i]);
    }
    buffer_add_text(&answer->body, problems.count ? "" : "ok\n");
    strings_free(&problems);
}

static const char *parameter(struct MHD_Connection *connection, const char *name) {
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return value && *value ? value : NULL;
}

static void answer_findings(const struct server *server, struct MHD_Connection *connection,
                            struct answer *answer) {
    const char *level = parameter(connection, "level");
    const char *agent = parameter(connection, "agent");
    const char *limit = parameter(connection, "limit");
    struct recent_query query = {.rule = parameter(connection, "rule"),
                                 .has_agents = agent != NULL};
    uint64_t count = DEFAULT_LIMIT;
    if (level && !level_parse(slice_of(level), &query.least_level)) {
        refuse(answer, MHD_HTTP_BAD_REQUEST, "level is low, medium, high or critical");
    } else if (agent && !network_parse(slice_of(agent), &query.agents)) {
        refuse(answer, MHD_HTTP_BAD_REQUEST, "agent is an address or a CIDR range");
    } else if (limit && !slice_to_number(slice_of(limit), 10, &count)) {
        refuse(answer, MHD_HTTP_BAD_REQUEST, "limit is a whole number");
    } else {
        query.limit = size_min(count, MOST_FINDINGS);
        recent_write(server->sources.recent, &query, &answer->body);
    }
}

static void answer_asset(const char *name, struct answer *answer) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css"},
                                           {".js", "text/javascript"},
                                           {".svg", "image/svg+xml"}};
    for (const struct asset *asset = assets; asset->name; asset++) {
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            if (strcmp(asset->name, name) == 0 && slice_ends_nocase(slice_of(name), types[i][0])) {
                answer->type = types[i][1];
                buffer_add(&answer->body, slice_make(asset->data, asset->len));
                return;
            }
        }
    }
    refuse(answer, MHD_HTTP_NOT_FOUND,
           "not found; try /, /healthz, /status, /findings, /agents or /metrics");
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
        write_status(&snapshot, server->sources.inventory, &answer->body);
    } else if (strcmp(path, "/agents") == 0) {
        write_agents(server->sources.inventory, &answer->body);
    } else if (strcmp(path, "/findings") == 0) {
        answer_findings(server, connection, answer);
    } else {
        answer_asset(strcmp(path, "/") == 0 ? "index.html" : path + (*path == '/'), answer);
    }
}

static struct slice header(struct MHD_Connection *connection, const char *name) {
    return slice_of(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name));
}

static enum MHD_Result send_answer(struct MHD_Connection *connection, struct answer *answer) {
    struct MHD_Response *response = require_memory(MHD_create_response_from_buffer(
        answer->body.len, answer->body.data, MHD_RESPMEM_MUST_FREE));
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
        MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"egret\"");
    } else if (answer->status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    }
    enum MHD_Result result = MHD_queue_response(connection, answer->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state) {
    const struct server *server = context;
    struct answer answer = {MHD_HTTP_OK, JSON, {0}};
    (void)version;
    (void)upload;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        refuse(&answer, MHD_HTTP_METHOD_NOT_ALLOWED, "this server is read-only");
    } else if (!*state ||
               *upload_size) { /* answering at the first call would close the connection */
        *state = context;
        *upload_size = 0;
        return MHD_YES;
    } else if (server->token &&
               !authorization_has_token(header(connection, "Authorization"), server->token)) {
        refuse(&answer, MHD_HTTP_UNAUTHORIZED,
               "give the token as a bearer token, or as the password of any user");
    } else if (!server->token &&
               !host_is_expected(header(connection, "Host"), &server->settings->hosts)) {
        refuse(&answer, MHD_HTTP_FORBIDDEN,
               "unexpected Host header; use localhost, or add the name to status.hosts");
    } else {
        answer_path(server, connection, path, &answer);
    }
    return send_answer(connection, &answer);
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
    struct sockaddr_storage address;
    socklen_t len = endpoint_to_sockaddr(&server->endpoint, &address);
    char text[ENDPOINT_TEXT_SIZE];
    server->fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (server->fd >= 0 &&
        setsockopt(server->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(server->fd, (struct sockaddr *)&address, len) == 0 &&
        listen(server->fd, BACKLOG) == 0) {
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
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, server->fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MOST_FROM_ONE,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return server->daemon || FAIL(problem, "cannot start the status server: %m");
}

void server_free(struct server *server) {
    if (!server) {
        return;
    }
    if (server->daemon) {
        MHD_stop_daemon(server->daemon);
    } else if (server->fd >= 0) {
        close(server->fd);
    }
    free(server->token);
    free(server);
}

const struct endpoint *server_endpoint(const struct server *server) {
    return &server->endpoint;
}
