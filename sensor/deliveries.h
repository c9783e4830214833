/* The sensor's deliveries, to Redis, syslog and a webhook, taken through their life together. */
#pragma once

#include "config/settings.h"
#include "output/publisher.h"
#include "state/notices.h"
#include "system/privilege.h"

/* All zeros to start with. */
struct deliveries {
    size_t count;
    struct {
        struct destination *destination;
        int spool_folder; /* until the spool takes it over */
        struct spool *spool;
        struct delivery *delivery;
    } items[MOST_DELIVERIES];
};

/* These four are the steps of a start, in order. */
/* Reads passwords and certificates, and connects to nothing. */
bool deliveries_configure(struct deliveries *deliveries, const struct settings *settings,
                          struct problem *problem);
bool deliveries_make_folders(struct deliveries *deliveries, const struct identity *identity,
                             struct problem *problem);
bool deliveries_open_spools(struct deliveries *deliveries, struct problem *problem);
void deliveries_start(struct deliveries *deliveries, struct publisher_delivery *for_publisher);

struct notifier deliveries_notifier(const struct deliveries *deliveries,
                                    const struct settings *settings);
/* Returns how many there are. */
size_t deliveries_figures(const struct deliveries *deliveries, struct delivery_figures *figures);
/* Whether the packet belongs to one of their connections, from `client` to `server`. */
bool deliveries_own(const struct deliveries *deliveries, bool is_udp, const struct endpoint *client,
                    const struct endpoint *server);
/* Gives each its time to deliver what is left. */
void deliveries_drain(const struct deliveries *deliveries);
/* After any step. */
void deliveries_free(struct deliveries *deliveries);
