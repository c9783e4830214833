#include "webhook.h"

#include <curl/curl.h>
#include <unistd.h>

#include "base/text.h"
#include "system/os.h"

enum { WEBHOOK_REFUSED };
enum { POLL_MILLISECONDS = 50, LONGEST_PAUSE_SECONDS = 600 };

struct webhook {
    struct destination destination;
    char shown[SERVER_TEXT_SIZE];
    CURL *curl;
    CURLM *multi;
    struct curl_slist *headers;
    struct progress posted;
    int64_t paused_until; /* as Retry-After has asked */
};

bool webhook_url_parse(const char *text, char shown[SERVER_TEXT_SIZE], struct problem *problem) {
    CURLU *url = require_memory(curl_url());
    char *scheme = NULL;
    char *host = NULL;
    bool is_valid = !curl_url_set(url, CURLUPART_URL, text, 0) &&
                    !curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) &&
                    !curl_url_get(url, CURLUPART_HOST, &host, 0) &&
                    (strcmp(scheme, "https") == 0 || strcmp(scheme, "http") == 0);
    if (is_valid) {
        text_format(shown, SERVER_TEXT_SIZE, "%s://%s", scheme, host);
    }
    curl_free(scheme);
    curl_free(host);
    curl_url_cleanup(url);
    return is_valid || FAIL(problem, "write a URL that starts with https:// or http://");
}

static curl_socket_t open_socket(void *dialler, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)purpose;
    return dialler_socket(dialler, &to->addr);
}

static int close_socket(void *dialler, curl_socket_t fd) {
    dialler_close(dialler, fd);
    return 0;
}

static size_t ignore_answer(const char *bytes, size_t size, size_t count, void *context) {
    (void)bytes;
    (void)context;
    return size * count;
}

/* Returns the answer's status, or 0 if there was none. */
static long post(struct webhook *webhook, struct slice notice, struct problem *problem) {
    int running = 1;
    long status = 0;
    curl_easy_setopt(webhook->curl, CURLOPT_POSTFIELDSIZE, (long)notice.len);
    curl_easy_setopt(webhook->curl, CURLOPT_POSTFIELDS, notice.data);
    curl_multi_add_handle(webhook->multi, webhook->curl);
    while (!dialler_is_interrupted(webhook->destination.dialler) &&
           curl_multi_perform(webhook->multi, &running) == CURLM_OK && running) {
        curl_multi_poll(webhook->multi, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    const CURLMsg *message = curl_multi_info_read(webhook->multi, &running);
    CURLcode result = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_easy_getinfo(webhook->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_multi_remove_handle(webhook->multi, webhook->curl);
    if (status < 200) {
        problem_set(problem, "%s", curl_easy_strerror(result));
    }
    return status < 200 ? 0 : status;
}

static bool explain(struct webhook *webhook, long status, struct problem *problem) {
    curl_off_t seconds = 0;
    curl_easy_getinfo(webhook->curl, CURLINFO_RETRY_AFTER, &seconds);
    seconds = seconds < 0 ? 0 : (curl_off_t)size_min((size_t)seconds, LONGEST_PAUSE_SECONDS);
    webhook->paused_until = steady_time() + seconds * SECOND;
    return FAIL(problem, "it answered %ld%s", status,
                status < 500 && status != 429 ? "; check the URL" : "");
}

static bool send_batch(struct destination *destination, const struct finding_batch *batch,
                       struct send_report *report) {
    struct webhook *webhook = CONTAINER_OF(destination, struct webhook, destination);
    dialler_wait(destination->dialler, -1, 0, webhook->paused_until);
    for (size_t i = batch_first_new(batch, &webhook->posted); i < batch->count; i++) {
        long status = post(webhook, batch->findings[i], &report->failure);
        /* These are about this one notice, which must not hold up the rest for ever. */
        bool is_refused = status == 400 || status == 413 || status == 422;
        if (!status || (status >= 300 && !is_refused)) {
            return status && explain(webhook, status, &report->failure);
        }
        if (is_refused) {
            report->counts[WEBHOOK_REFUSED]++;
            problem_set(&report->warning, "it refused a notice with status %ld", status);
        }
        progress_advance(&webhook->posted, batch, i + 1);
    }
    return true;
}

static void free_webhook(struct destination *destination) {
    struct webhook *webhook = CONTAINER_OF(destination, struct webhook, destination);
    curl_easy_cleanup(webhook->curl);
    curl_multi_cleanup(webhook->multi);
    curl_slist_free_all(webhook->headers);
    dialler_free(destination->dialler);
    free(webhook);
}

static const struct destination_type webhook_type = {
    .key = "webhook",
    .title = "the webhook",
    .spool_option = "webhook.spool",
    .spool_metric = "webhook_spool",
    .counters = {[WEBHOOK_REFUSED] = {"refused", "the webhook refused the notice of",
                                      .is_loss = true}},
    .takes_notices = true,
    .send = send_batch,
    .free = free_webhook,
};

static void set_options(struct webhook *webhook, const struct delivery_settings *settings) {
    CURL *curl = webhook->curl;
    curl_easy_setopt(curl, CURLOPT_URL, settings->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, webhook->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "egret/" EGRET_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)settings->timeout_seconds);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, ignore_answer);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, webhook->destination.dialler);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(curl, CURLOPT_CLOSESOCKETDATA, webhook->destination.dialler);
    if (settings->tls.ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, settings->tls.ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

struct destination *webhook_new(const struct webhook_settings *settings, struct problem *problem) {
    const struct delivery_settings *delivery = &settings->delivery;
    if (delivery->tls.ca_file && access(delivery->tls.ca_file, R_OK) != 0) {
        problem_set(problem, "cannot read webhook.ca_file %s: %m", delivery->tls.ca_file);
        return NULL;
    }
    struct webhook *webhook = allocate(sizeof *webhook);
    webhook_url_parse(delivery->url, webhook->shown, problem);
    webhook->destination =
        (struct destination){&webhook_type, delivery, webhook->shown, dialler_new(NULL, false, 0)};
    webhook->curl = require_memory(curl_easy_init());
    webhook->multi = require_memory(curl_multi_init());
    webhook->headers = require_memory(curl_slist_append(NULL, "Content-Type: application/json"));
    set_options(webhook, delivery);
    return &webhook->destination;
}
