#include "sensor.h"

#include <unistd.h>

#include "secrets/keylog.h"
#include "state/folder.h"
#include "system/log_queue.h"
#include "system/privilege.h"

static void on_finding(void *context, const struct finding *finding) {
    struct sensor *sensor = context;
    if (sensor->baseline) {
        baseline_finding(sensor->baseline, finding);
    }
    if (sensor->state) { /* first, so that what is printed can be asked for */
        state_finding(sensor->state, finding);
    }
    publisher_finding(sensor->publisher, finding);
}

static void on_transaction(void *context, const struct transaction *transaction) {
    publisher_transaction(((struct sensor *)context)->publisher, transaction);
}

static void on_need(void *context, const struct need_seen *seen) {
    baseline_need(((struct sensor *)context)->baseline, seen);
}

static void on_visit(void *context, const struct visit *visit) {
    struct sensor *sensor = context;
    if (sensor->state) {
        state_visit(sensor->state, visit);
    }
    if (sensor->visit) {
        sensor->visit(sensor->visitor, visit);
    }
}

static bool is_own_request(const struct sensor *sensor, bool is_udp, const struct endpoint *client,
                           const struct endpoint *server) {
    const struct endpoint *status = sensor->server ? server_endpoint(sensor->server) : NULL;
    if (status && !is_udp && server->port == status->port) {
        if (status_listens_everywhere(status)
                ? local_addresses_contain(&sensor->own_addresses, &server->address)
                : endpoint_equal(server, status)) {
            return true;
        }
    }
    return (deliveries_own(&sensor->deliveries, is_udp, client, server) ||
            (sensor->workloads && !is_udp &&
             workloads_use_port(sensor->workloads, client->port))) &&
           local_addresses_contain(&sensor->own_addresses, &client->address);
}

static bool is_own(void *context, const struct packet *packet) {
    bool is_udp = packet->transport == TRANSPORT_UDP;
    return (is_udp || packet->transport == TRANSPORT_TCP) &&
           (is_own_request(context, is_udp, &packet->source, &packet->destination) ||
            is_own_request(context, is_udp, &packet->destination, &packet->source));
}

void sensor_snapshot(void *context, struct snapshot *snapshot) {
    struct sensor *sensor = context;
    *snapshot = (struct snapshot){&sensor->settings->status, &sensor->observer, steady_time(),
                                  sensor->started_at};
    pthread_mutex_lock(&sensor->lock);
    snapshot->capture = sensor->capture;
    pthread_mutex_unlock(&sensor->lock);
    engine_figures(sensor->engine, &snapshot->counters, &snapshot->gauges);
    struct counters of_secrets = keyring_counters(sensor->secrets);
    counters_add(&snapshot->counters, &of_secrets);
    if (sensor->workloads) {
        workloads_count(sensor->workloads, &snapshot->counters);
    }
    if (sensor->recorder) {
        struct counters of_evidence = recorder_counters(sensor->recorder);
        counters_add(&snapshot->counters, &of_evidence);
    }
    snapshot->capture.lost_probes = sensor->probes && tls_probes_have_failed(sensor->probes);
    snapshot->output = publisher_figures(sensor->publisher);
    snapshot->counters.limit_output = snapshot->output.shed + snapshot->output.printing.shed;
    snapshot->counters.limit_messages = log_queue_dropped();
    snapshot->counters.limit_status_clients =
        sensor->server ? server_clients_cut(sensor->server) : 0;
    snapshot->keylog_trouble = keyring_trouble(sensor->secrets);
    if (sensor->state) {
        snapshot->state = state_figures(sensor->state);
        snapshot->counters.limit_inventory = snapshot->state.visits_lost;
        snapshot->counters.limit_state = snapshot->state.shed;
    }
    snapshot->capture.lost_processes = sensor->tracker && tracker_has_failed(sensor->tracker);
    snapshot->delivery_count = deliveries_figures(&sensor->deliveries, snapshot->deliveries);
    snapshot->keeps_evidence = sensor->recorder != NULL;
}

static void let_go_of_frames(void *context) {
    const struct sensor *sensor = context;
    if (sensor->engine) {
        engine_let_go(sensor->engine);
    }
}

static void on_embedded_secrets(void *context, struct slice text) {
    const struct sensor *sensor = context;
    struct keylog_parser parser = {0};
    keylog_parse(&parser, text, sensor->secrets);
    keylog_parse_end(&parser, sensor->secrets);
}

/* Key logs are followed whenever the packets are not all there yet. */
static bool has_endless_input(const struct sensor *sensor) {
    return sensor->live || timeline_has_pipe(sensor->timeline);
}

static bool open_secrets(struct sensor *sensor, struct problem *problem) {
    const struct settings *settings = sensor->settings;
    if (settings->tls_probes &&
        !(sensor->probes = tls_probes_open(settings->tls_probes, sensor->secrets, problem))) {
        return false;
    }
    if (!has_endless_input(sensor)) {
        keyring_expect_all_at_once(sensor->secrets);
    }
    return !settings->keylogs.count ||
           (sensor->keylogs = keylog_files_open(&settings->keylogs, has_endless_input(sensor),
                                                sensor->secrets, problem));
}

static struct secrets_setup start_secrets(struct sensor *sensor) {
    bool is_growing = sensor->live ? sensor->keylogs || sensor->probes : has_endless_input(sensor);
    if (sensor->keylogs && is_growing) {
        keylog_files_follow(sensor->keylogs);
    }
    if (sensor->probes) {
        tls_probes_start(sensor->probes);
    }
    return (struct secrets_setup){is_growing || keyring_is_used(sensor->secrets) ? sensor->secrets
                                                                                 : NULL,
                                  is_growing, sensor->probes != NULL};
}

void sensor_close_secrets(struct sensor *sensor) {
    keylog_files_close(sensor->keylogs);
    sensor->keylogs = NULL;
    keyring_close(sensor->secrets);
}

/* The interfaces last, so that no captured connection is older than the watch on its owner. */
static bool open_live(struct sensor *sensor, struct problem *problem) {
    const struct settings *settings = sensor->settings;
    if ((settings->processes && !(sensor->tracker = tracker_open(problem))) ||
        (settings->workloads.cgroup &&
         !(sensor->workloads = workloads_open(&settings->workloads, problem)))) {
        return false;
    }
    sensor->live = live_open(&settings->interfaces, settings->filter, settings->ring_bytes,
                             sensor->workloads ? workloads_tap(sensor->workloads) : NULL, problem);
    sensor->observer = (struct observer){settings->name, &settings->interfaces, true};
    sensor->own_addresses = local_addresses_read();
    return sensor->live != NULL;
}

static bool open_input(struct sensor *sensor, struct problem *problem) {
    const struct settings *settings = sensor->settings;
    if (settings->files.count) {
        sensor->filter = settings->filter ? filter_new(settings->filter, problem) : NULL;
        sensor->timeline =
            sensor->filter || !settings->filter
                ? timeline_open(&settings->files,
                                (struct input_hooks){sensor_keep_waiting, let_go_of_frames,
                                                     on_embedded_secrets, sensor},
                                problem)
                : NULL;
        sensor->observer = (struct observer){
            settings->name, sensor->timeline ? timeline_names(sensor->timeline) : NULL, false};
        return sensor->timeline != NULL;
    }
    return open_live(sensor, problem);
}

static bool open_output(struct sensor *sensor, const struct identity *identity,
                        struct problem *problem) {
    const char *path = sensor->settings->output;
    bool is_new = path && access(path, F_OK) != 0;
    sensor->output_fd = path ? output_open(path) : STDOUT_FILENO;
    if (sensor->output_fd < 0) {
        return FAIL(problem, "cannot write to %s: %m; check its folder and permissions", path);
    }
    if (is_new) {
        identity_adopt(identity, sensor->output_fd);
    }
    return true;
}

/* A baseline is made in place of findings, so it sends nothing. */
static bool open_services(struct sensor *sensor, struct problem *problem) {
    const struct settings *settings = sensor->settings;
    if (!settings->baseline && !deliveries_configure(&sensor->deliveries, settings, problem)) {
        return false;
    }
    if (settings->status.listen && !settings->baseline) {
        sensor->server = server_new(&settings->status, problem);
        return sensor->server && server_listen(sensor->server, problem);
    }
    return true;
}

/* The spool is read only after the change of user, which shows at once whether that user can. */
static bool drop_privilege_and_open_spool(struct sensor *sensor, const struct identity *identity,
                                          struct problem *problem) {
    if (!deliveries_make_folders(&sensor->deliveries, identity, problem) ||
        ((sensor->live || identity->name) && !privilege_drop(identity, problem))) {
        return false;
    }
    if (sensor->live && geteuid() == 0) {
        log_warning(
            "running as root, though without capabilities; give --user to become someone else");
    }
    return deliveries_open_spools(&sensor->deliveries, problem);
}

static struct recorder *start_recorder(const struct sensor *sensor) {
    const struct settings *settings = sensor->settings;
    if (!settings->evidence.is_enabled || settings->baseline) {
        return NULL;
    }
    if (sensor->state_folder < 0) {
        log_warning("without the state folder, no evidence is kept; detection goes on");
        return NULL;
    }
    return recorder_start(&(struct recorder_setup){&settings->evidence, &settings->limits,
                                                   &settings->tunnel_ports, sensor->secrets,
                                                   sensor->state_folder, sensor->live != NULL});
}

static void start_outputs(struct sensor *sensor) {
    const struct settings *settings = sensor->settings;
    bool is_stored = sensor->server || (settings->state.folder && !settings->baseline);
    sensor->baseline = settings->baseline ? baseline_new() : NULL;
    struct publisher_setup publishing = {
        .observer = sensor->observer,
        .fd = sensor->baseline ? -1 : sensor->output_fd,
        .path = sensor->baseline ? NULL : settings->output,
        .format = settings->format,
        .queue_bytes = settings->limits.output_bytes,
        .may_block = !sensor->live,
        .is_stored = is_stored,
    };
    deliveries_start(&sensor->deliveries, publishing.deliveries);
    struct notifier notifier = deliveries_notifier(&sensor->deliveries, settings);
    if (is_stored || notifier.delivery) {
        sensor->state = state_start(
            &(struct state_setup){&settings->state, &sensor->observer, settings->status.findings,
                                  sensor->live ? 0 : FILE_PATIENCE, notifier});
    }
    sensor->publisher = publisher_start(&publishing);
}

static void start_threads(struct sensor *sensor) {
    const struct settings *settings = sensor->settings;
    log_queue_start();
    start_outputs(sensor);
    sensor->recorder = start_recorder(sensor);
    if (sensor->tracker) {
        tracker_start(sensor->tracker);
    }
    if (sensor->workloads) {
        workloads_start(sensor->workloads);
    }
    struct engine_setup setup = {
        .watching = {.limits = &settings->limits,
                     .sink = {on_finding, on_transaction,
                              sensor->state || sensor->visit ? on_visit : NULL, sensor,
                              sensor->baseline ? on_need : NULL, recorder_keeper(sensor->recorder)},
                     .processes = sensor->tracker ? tracker_source(sensor->tracker) : NULL,
                     .logs = settings->logs,
                     .familiar = sensor->state ? state_familiar(sensor->state) : NULL,
                     .workloads = sensor->workloads ? workloads_source(sensor->workloads) : NULL},
        .threads = settings->threads,
        .separates_tenants = settings->separate_tenants,
        .tunnel_ports = settings->tunnel_ports,
        .is_own = sensor->live && (sensor->deliveries.count || sensor->server || sensor->workloads)
                      ? is_own
                      : NULL,
        .own_context = sensor,
        .is_live = sensor->live != NULL,
        .secrets = start_secrets(sensor),
        .record = sensor->recorder ? recorder_frame : NULL,
        .record_context = sensor->recorder,
    };
    random_fill(&setup.watching.seed, sizeof setup.watching.seed);
    sensor->engine = engine_new(&setup, settings->ruleset);
}

bool sensor_start(struct sensor *sensor, struct problem *problem) {
    struct identity identity;
    pthread_mutex_init(&sensor->lock, NULL);
    sensor->state_folder = -1;
    sensor->started_at = sensor->capture.looped_at = sensor->capture.packet_at = steady_time();
    sensor->secrets = keyring_new(&sensor->settings->limits);
    if (!identity_find(sensor->settings->user, &identity, problem) ||
        !open_input(sensor, problem) || !open_secrets(sensor, problem) ||
        !open_services(sensor, problem) || !open_output(sensor, &identity, problem) ||
        !state_folder_open(sensor->settings->baseline ? NULL : sensor->settings->state.folder,
                           &identity, &sensor->state_folder, problem) ||
        !drop_privilege_and_open_spool(sensor, &identity, problem)) {
        return false;
    }
    start_threads(sensor);
    if (sensor->server &&
        !server_start(sensor->server,
                      &(struct server_sources){sensor_snapshot, sensor, sensor->state,
                                               sensor->state_folder, sensor->recorder,
                                               sensor->settings->name},
                      problem)) {
        engine_finish(sensor->engine);
        publisher_finish(sensor->publisher);
        return false;
    }
    return true;
}

void sensor_free(struct sensor *sensor) {
    server_free(sensor->server);
    if (sensor->engine) {
        engine_free(sensor->engine);
        sensor->engine = NULL;
    }
    recorder_free(sensor->recorder);
    publisher_free(sensor->publisher);
    state_free(sensor->state);
    deliveries_free(&sensor->deliveries);
    baseline_free(sensor->baseline);
    tracker_close(sensor->tracker);
    keylog_files_close(sensor->keylogs);
    tls_probes_close(sensor->probes);
    keyring_free(sensor->secrets);
    live_close(sensor->live);
    workloads_close(sensor->workloads);
    timeline_free(sensor->timeline);
    filter_free(sensor->filter);
    free(sensor->own_addresses.items);
    log_queue_finish();
}
