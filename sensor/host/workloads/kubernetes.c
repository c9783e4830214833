#include "kubernetes.h"

#include <curl/curl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "json_fields.h"
#include "system/os.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define LARGEST_ANSWER (32 * MIB)
/* A closed connection's packets are still being captured for so long. */
#define PORT_LINGER (5 * SECOND)
enum { PAGE = 100, MOST_PAGES = 1000, WATCH_SECONDS = 300, CONNECT_SECONDS = 10 };
enum { SHORTEST_PAUSE_MS = 250, LONGEST_PAUSE_MS = 15000, POLL_MS = 100, RECENT_PORTS = 8 };
enum { OK = 200, EXPIRED = 410 };

struct kubernetes {
    const struct kubernetes_settings *settings;
    struct pods *pods;
    CURL *curl;
    CURLM *multi;
    char url[512];     /* of this node's pods */
    char version[128]; /* where the watch goes on; empty until there has been a list */
    struct buffer answer;
    bool is_watching, has_complained;
    long status;
    char error[CURL_ERROR_SIZE];
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;
    atomic_uint_fast64_t errors;
    size_t sockets_opened;
    struct {
        _Atomic uint16_t number;
        _Atomic int64_t until;
    } ports[RECENT_PORTS];
};

static void take_event(struct kubernetes *api, struct slice line) {
    json_t *event = json_loadb((const char *)line.data, line.len, 0, NULL);
    const json_t *object = json_object_get(event, "object");
    struct slice type = text_of(json_object_get(event, "type"));
    if (!event || slice_is(type, "ERROR")) { /* mostly a version too old to go on from */
        api->version[0] = '\0';
    } else if (api->version[0]) {
        COPY_TEXT(api->version, text_of(member_at(object, "metadata", "resourceVersion")));
    }
    if (slice_is(type, "ADDED") || slice_is(type, "MODIFIED")) {
        pods_update(api->pods, object);
    }
    json_decref(event);
}

static size_t on_bytes(char *data, size_t size, size_t count, void *context) {
    struct kubernetes *api = context;
    struct slice bytes = slice_make(data, size * count);
    curl_easy_getinfo(api->curl, CURLINFO_RESPONSE_CODE, &api->status);
    while (api->is_watching && api->status == OK && slice_find_byte(bytes, '\n') < bytes.len) {
        buffer_add(&api->answer, slice_split(&bytes, '\n'));
        take_event(api, buffer_slice(&api->answer));
        api->answer.len = 0;
    }
    buffer_add(&api->answer, bytes);
    return api->answer.len > LARGEST_ANSWER ? 0 : size * count;
}

/* The port is fixed before the SYN leaves, so that the capture can tell egret's own connection. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    struct kubernetes *api = context;
    struct sockaddr_storage local = {.ss_family = (sa_family_t)to->family};
    struct endpoint bound;
    int fd = socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    (void)purpose;
    if (fd >= 0 && bind(fd, (struct sockaddr *)&local, to->addrlen) == 0 &&
        getsockname(fd, (struct sockaddr *)&local, &(socklen_t){sizeof local}) == 0 &&
        endpoint_from_sockaddr((struct sockaddr *)&local, &bound)) {
        size_t slot = api->sockets_opened++ % RECENT_PORTS;
        api->ports[slot].number = bound.port;
        api->ports[slot].until = INT64_MAX;
    }
    return fd;
}

static int close_socket(void *context, curl_socket_t fd) {
    struct kubernetes *api = context;
    struct sockaddr_storage local;
    struct endpoint bound = {.port = 0};
    if (getsockname(fd, (struct sockaddr *)&local, &(socklen_t){sizeof local}) == 0) {
        endpoint_from_sockaddr((struct sockaddr *)&local, &bound);
    }
    for (size_t i = 0; i < RECENT_PORTS; i++) {
        if (api->ports[i].number == bound.port) {
            api->ports[i].until = steady_time() + PORT_LINGER;
        }
    }
    return close(fd);
}

bool kubernetes_uses_port(const struct kubernetes *api, uint16_t local_port) {
    for (size_t i = 0; i < RECENT_PORTS; i++) {
        if (api->ports[i].number == local_port && steady_time() < api->ports[i].until) {
            return true;
        }
    }
    return false;
}

static CURLcode perform(struct kubernetes *api) {
    int running = 1;
    curl_multi_add_handle(api->multi, api->curl);
    while (!api->is_stopping && curl_multi_perform(api->multi, &running) == CURLM_OK && running) {
        curl_multi_poll(api->multi, NULL, 0, POLL_MS, NULL);
    }
    const CURLMsg *message = curl_multi_info_read(api->multi, &running);
    CURLcode result = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_easy_getinfo(api->curl, CURLINFO_RESPONSE_CODE, &api->status);
    curl_multi_remove_handle(api->multi, api->curl);
    return result;
}

static bool explain_status(const struct kubernetes *api, struct problem *problem) {
    json_t *status = json_loadb((const char *)api->answer.data, api->answer.len, 0, NULL);
    problem_set(problem, "status %ld: %.300s", api->status,
                (const char *)text_of(json_object_get(status, "message")).data);
    json_decref(status);
    return false;
}

/* The token is read for each request, since the kubelet replaces it. */
static bool get(struct kubernetes *api, const char *query, const char *value,
                struct problem *problem) {
    const char *token_file = api->settings->token_file;
    char *token = file_read_secret(token_file ? token_file : SERVICE_ACCOUNT "/token", problem);
    api->status = 0;
    if (!token) {
        return false;
    }
    struct buffer url = {0};
    char *escaped = require_memory(curl_easy_escape(api->curl, value, 0));
    buffer_printf(&url, "%s&%s=%s", api->url, query, escaped);
    curl_easy_setopt(api->curl, CURLOPT_URL, buffer_string(&url));
    curl_easy_setopt(api->curl, CURLOPT_XOAUTH2_BEARER, token);
    curl_free(escaped);
    buffer_free(&url);
    free(token);
    api->answer.len = 0;
    CURLcode result = perform(api);
    if (result != CURLE_OK) {
        return FAIL(problem, "%s", api->error[0] ? api->error : curl_easy_strerror(result));
    }
    return api->status == OK || explain_status(api, problem);
}

static bool list(struct kubernetes *api, struct problem *problem) {
    char query[32];
    json_t *page = NULL;
    struct slice next = NO_BYTES;
    char first_query[32]; /* version 0 may come from a cache, and the watch then catches up */
    SET_TEXT(first_query, "limit=%d&resourceVersion", PAGE);
    SET_TEXT(query, "limit=%d&continue", PAGE);
    api->is_watching = false;
    for (size_t n = 0; n < MOST_PAGES && (!n || next.len); n++) {
        bool is_read = n ? get(api, query, (const char *)next.data, problem)
                         : get(api, first_query, "0", problem);
        json_decref(page);
        if (!is_read) {
            return false;
        }
        page = json_loadb((const char *)api->answer.data, api->answer.len, 0, NULL);
        const json_t *items = json_object_get(page, "items");
        for (size_t i = 0; i < json_array_size(items); i++) {
            pods_update(api->pods, json_array_get(items, i));
        }
        next = text_of(member_at(page, "metadata", "continue"));
    }
    COPY_TEXT(api->version, text_of(member_at(page, "metadata", "resourceVersion")));
    json_decref(page);
    buffer_free(&api->answer);
    return api->version[0] || FAIL(problem, "the answer is no list of pods");
}

static bool watch(struct kubernetes *api, struct problem *problem) {
    char query[96];
    SET_TEXT(query, "watch=1&allowWatchBookmarks=1&timeoutSeconds=%d&resourceVersion",
             WATCH_SECONDS);
    api->is_watching = true;
    bool has_ended_well = get(api, query, api->version, problem) || api->status == EXPIRED;
    if (!has_ended_well || api->status == EXPIRED) {
        api->version[0] = '\0';
    }
    return has_ended_well;
}

static bool follow(struct kubernetes *api, struct problem *problem) {
    if (!api->version[0] && !list(api, problem)) {
        return false;
    }
    if (api->has_complained) {
        api->has_complained = false;
        log_note("the Kubernetes API answers again");
    }
    return watch(api, problem);
}

static void *run(void *argument) {
    struct kubernetes *api = argument;
    struct problem problem;
    for (int64_t pause = SHORTEST_PAUSE_MS; !api->is_stopping;) {
        int64_t start = steady_time();
        bool is_well = follow(api, &problem) || api->is_stopping;
        api->errors += !is_well;
        if (!is_well && !api->has_complained) {
            api->has_complained = true;
            log_warning("new pods will have no names until the Kubernetes API answers: %s",
                        problem.text);
        }
        bool has_lasted = steady_time() - start > LONGEST_PAUSE_MS * MILLISECOND;
        pause = is_well || has_lasted ? SHORTEST_PAUSE_MS
                                      : (int64_t)size_min(2 * (size_t)pause, LONGEST_PAUSE_MS);
        uint32_t chance; /* so that the nodes do not all come back together */
        random_fill(&chance, sizeof chance);
        for (int64_t waited = chance % (pause / 2); waited < pause && !api->is_stopping;
             waited += POLL_MS) {
            usleep(POLL_MS * MILLISECOND);
        }
    }
    return NULL;
}

static bool find_url(struct kubernetes *api, struct problem *problem) {
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");
    if (api->settings->url) {
        SET_TEXT(api->url, "%s", api->settings->url);
    } else if (host && port) {
        SET_TEXT(api->url, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    }
    if (!slice_starts(slice_of(api->url), "https://")) {
        return FAIL(problem,
                    "outside a pod, kubernetes.url must give the API as https://host:port");
    }
    char *node = require_memory(curl_easy_escape(api->curl, api->settings->node, 0));
    bool has_slash = slice_ends_nocase(slice_of(api->url), "/");
    ADD_TEXT(api->url, "%sapi/v1/pods?fieldSelector=spec.nodeName%%3D%s", has_slash ? "" : "/",
             node);
    curl_free(node);
    return true;
}

static void set_options(struct kubernetes *api) {
    const char *ca_file = api->settings->ca_file;
    CURL *curl = api->curl;
    curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file ? ca_file : SERVICE_ACCOUNT "/ca.crt");
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "egret/" EGRET_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)WATCH_SECONDS + CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, api->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, api);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, api);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETDATA, api);
}

struct kubernetes *kubernetes_new(const struct kubernetes_settings *settings, struct pods *pods,
                                  struct problem *problem) {
    struct kubernetes *api = allocate(sizeof *api);
    api->settings = settings;
    api->pods = pods;
    api->curl = require_memory(curl_easy_init());
    api->multi = require_memory(curl_multi_init());
    if (!find_url(api, problem)) {
        kubernetes_free(api);
        return NULL;
    }
    set_options(api);
    return api;
}

void kubernetes_start(struct kubernetes *api) {
    api->has_thread = true;
    thread_start(&api->thread, "kubernetes", run, api);
}

void kubernetes_free(struct kubernetes *api) {
    if (!api) {
        return;
    }
    api->is_stopping = true;
    if (api->has_thread) {
        pthread_join(api->thread, NULL);
    }
    curl_easy_cleanup(api->curl);
    curl_multi_cleanup(api->multi);
    buffer_free(&api->answer);
    free(api);
}

uint64_t kubernetes_errors(const struct kubernetes *api) {
    return api->errors;
}
