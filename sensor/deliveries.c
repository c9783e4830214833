#include "deliveries.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/os.h"
#include "system/signals.h"

/* What they get after a signal, so that egret is gone within a second. */
#define LAST_CHANCE (400 * MILLISECOND)
#define SIGNAL_CHECK_INTERVAL (200 * MILLISECOND)

static bool add(struct deliveries *deliveries, struct destination *destination) {
    if (destination) {
        deliveries->items[deliveries->count++].destination = destination;
    }
    return destination != NULL;
}

bool deliveries_configure(struct deliveries *deliveries, const struct settings *settings,
                          struct problem *problem) {
    return (!settings->redis.delivery.url || settings->is_console ||
            add(deliveries, redis_new(&settings->redis, problem))) &&
           (!settings->syslog.delivery.url ||
            add(deliveries, syslog_new(&settings->syslog, settings->name, problem))) &&
           (!settings->webhook.delivery.url ||
            add(deliveries, webhook_new(&settings->webhook, problem)));
}

static bool open_spool_folder(const char *path, const struct identity *identity, int *folder,
                              struct problem *problem) {
    bool is_new = mkdir(path, 0700) == 0;
    *folder = is_new || errno == EEXIST ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (*folder < 0) {
        return FAIL(problem, "cannot use the spool %s: %m; it must be a folder, in one that exists",
                    path);
    }
    if (is_new) {
        identity_adopt(identity, *folder);
    }
    return true;
}

bool deliveries_make_folders(struct deliveries *deliveries, const struct identity *identity,
                             struct problem *problem) {
    for (size_t i = 0; i < deliveries->count; i++) {
        const char *path = deliveries->items[i].destination->settings->spool;
        if (path &&
            !open_spool_folder(path, identity, &deliveries->items[i].spool_folder, problem)) {
            return false;
        }
    }
    return true;
}

bool deliveries_open_spools(struct deliveries *deliveries, struct problem *problem) {
    for (size_t i = 0; i < deliveries->count; i++) {
        const char *path = deliveries->items[i].destination->settings->spool;
        if (path && !(deliveries->items[i].spool =
                          spool_open(deliveries->items[i].spool_folder, path, problem))) {
            return false;
        }
    }
    return true;
}

void deliveries_start(struct deliveries *deliveries, struct publisher_delivery *for_publisher) {
    for (size_t i = 0; i < deliveries->count; i++) {
        struct destination *destination = deliveries->items[i].destination;
        deliveries->items[i].delivery = delivery_start(destination, deliveries->items[i].spool);
        if (!destination->type->takes_notices) {
            for_publisher[i] = (struct publisher_delivery){deliveries->items[i].delivery,
                                                           destination->settings->format};
        }
    }
}

/* A server that listens on every address is reached by its host's name. */
static void find_dashboard(const struct settings *settings, struct notifier *notifier) {
    const char *url = settings->webhook.dashboard_url;
    char host[256] = "";
    struct endpoint listen;
    if (url) {
        SET_TEXT(notifier->dashboard, "%s%s", url, url[strlen(url) - 1] == '/' ? "" : "/");
    } else if (!settings->status.listen ||
               !status_address_parse(settings->status.listen, &listen)) {
        return;
    } else if (status_listens_everywhere(&listen)) {
        gethostname(host, sizeof host - 1);
        SET_TEXT(notifier->dashboard, "http://%s:%u/", host, listen.port);
    } else {
        SET_TEXT(notifier->dashboard, "http://%s/", endpoint_format(&listen, host));
    }
}

struct notifier deliveries_notifier(const struct deliveries *deliveries,
                                    const struct settings *settings) {
    struct notifier notifier = {.level = settings->webhook.level};
    for (size_t i = 0; i < deliveries->count; i++) {
        if (deliveries->items[i].destination->type->takes_notices) {
            notifier.delivery = deliveries->items[i].delivery;
        }
    }
    find_dashboard(settings, &notifier);
    return notifier;
}

size_t deliveries_figures(const struct deliveries *deliveries, struct delivery_figures *figures) {
    for (size_t i = 0; i < deliveries->count; i++) {
        figures[i] = delivery_figures(deliveries->items[i].delivery);
    }
    return deliveries->count;
}

bool deliveries_own(const struct deliveries *deliveries, bool is_udp, const struct endpoint *client,
                    const struct endpoint *server) {
    for (size_t i = 0; i < deliveries->count; i++) {
        if (dialler_owns(deliveries->items[i].destination->dialler, is_udp, server, client->port)) {
            return true;
        }
    }
    return false;
}

static void drain(struct delivery *delivery, const struct destination *destination, int64_t start) {
    size_t seconds = destination->settings->drain_seconds;
    if (delivery_wait(delivery, start + LAST_CHANCE - steady_time()) || stop_requested() ||
        !seconds) {
        return;
    }
    log_note("waiting up to %zu s for %s to take %zu findings", seconds, destination->type->title,
             delivery_figures(delivery).waiting);
    while (steady_time() < start + (int64_t)seconds * SECOND && !stop_requested() &&
           !delivery_wait(delivery, SIGNAL_CHECK_INTERVAL)) {
    }
}

/* They all work meanwhile, so their times run from the same start. */
void deliveries_drain(const struct deliveries *deliveries) {
    int64_t start = steady_time();
    for (size_t i = 0; i < deliveries->count; i++) {
        drain(deliveries->items[i].delivery, deliveries->items[i].destination, start);
    }
}

void deliveries_free(struct deliveries *deliveries) {
    for (size_t i = 0; i < deliveries->count; i++) {
        delivery_free(deliveries->items[i].delivery);
        spool_close(deliveries->items[i].spool);
        destination_free(deliveries->items[i].destination);
    }
}
