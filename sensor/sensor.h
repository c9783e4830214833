/* The running sensor: all of its parts, and the order in which they start and stop. */
#pragma once

#include "baseline/baseline.h"
#include "capture/filter.h"
#include "capture/live.h"
#include "capture/timeline.h"
#include "config/settings.h"
#include "deliveries.h"
#include "engine/engine.h"
#include "evidence/recorder.h"
#include "host/tls_probes.h"
#include "host/tracker.h"
#include "host/workloads/workloads.h"
#include "secrets/keylog_files.h"
#include "status/server.h"
#include "system/os.h"

enum exit_status { EXIT_DONE, EXIT_FOUND, EXIT_BAD_INPUT, EXIT_UNDELIVERED };

/* All zeros but the first group to start with. A part that is not in use stays NULL. */
struct sensor {
    const struct settings *settings;
    int argc; /* to load the settings again */
    char **argv;
    /* For a trial: when it ends, by steady_time(), and who hears where agents go. */
    int64_t stop_at;
    void (*visit)(void *visitor, const struct visit *visit);
    void *visitor;

    struct timeline *timeline;
    struct filter *filter;
    struct live *live;
    struct tracker *tracker;
    struct workloads *workloads;
    struct keyring *secrets;
    struct keylog_files *keylogs;
    struct tls_probes *probes;
    struct engine *engine;
    struct observer observer;
    struct local_addresses own_addresses;

    int output_fd;
    struct publisher *publisher;
    struct deliveries deliveries;
    struct baseline_study *baseline;
    int state_folder; /* of --state; -1 without it, or if the disk was too full to make it */
    struct recorder *recorder;
    struct server *server;
    struct state *state;

    int64_t started_at, announce_at;
    pthread_mutex_t lock; /* guards `capture` against the status server */
    struct capture_state capture;
};

/* Opens all that may take privilege, gives that up, and starts the threads. */
bool sensor_start(struct sensor *sensor, struct problem *problem);
/* Analyses until the input ends or a signal comes. False if the input turned out to be bad. */
bool sensor_analyse(struct sensor *sensor, struct problem *problem);
/* The same, and then reports. */
enum exit_status sensor_run(struct sensor *sensor);
/* Takes the last secrets that have come, and ends all waiting for more. */
void sensor_close_secrets(struct sensor *sensor);
/* Also after a start that failed. */
void sensor_free(struct sensor *sensor);

void sensor_snapshot(void *context, struct snapshot *snapshot);
/* run.c: what to do while a pipe is silent. */
bool sensor_keep_waiting(void *context);
