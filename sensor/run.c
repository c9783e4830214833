/* The main thread's work: feeding the engine, reloading, and finishing. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "config/sigma_files.h"
#include "sensor.h"
#include "system/signals.h"

#define CHORE_INTERVAL (200 * MILLISECOND)
#define DROP_WINDOW (30 * SECOND)
#define WARNING_INTERVAL (60 * SECOND)
enum { FRAMES_PER_LOOK = 4096 };

static void say_who_is_watched(const struct ruleset *ruleset) {
    sigma_files_warn(ruleset);
    if (policy_trusts_no_client(ruleset->policy)) {
        log_note("no agents are named, so every client is treated as one; see --agents");
    }
}

static void reload_if_asked(struct sensor *sensor) {
    struct settings fresh;
    struct problem problem;
    if (!take_reload_request() || sensor->stop_at) {
        return;
    }
    publisher_reopen(sensor->publisher);
    bool is_sound = settings_load(&fresh, sensor->argc, sensor->argv, &problem);
    if (is_sound && fresh.processes != sensor->settings->processes) {
        is_sound = FAIL(&problem, "`processes` cannot change while egret runs; restart it");
    }
    if (is_sound && !fresh.workloads.cgroup != !sensor->settings->workloads.cgroup) {
        is_sound = FAIL(&problem, "`workloads` cannot change while egret runs; restart it");
    }
    if (is_sound) {
        engine_set_rules(sensor->engine, fresh.ruleset);
        say_who_is_watched(fresh.ruleset);
        log_note("reloaded agents, allow entries and rules");
    } else {
        log_warning("not reloaded, so the old settings stay: %s", problem.text);
    }
    settings_free(&fresh);
    pthread_mutex_lock(&sensor->lock);
    *(is_sound ? &sensor->capture.reloads : &sensor->capture.failed_reloads) += 1;
    pthread_mutex_unlock(&sensor->lock);
}

/* On this thread, so that a sensor that hangs falls silent. */
static void announce_health(struct sensor *sensor) {
    struct snapshot snapshot;
    struct buffer health = {0};
    if (!sensor->settings->redis.delivery.url || steady_time() < sensor->announce_at) {
        return;
    }
    sensor->announce_at = steady_time() + ANNOUNCEMENT_INTERVAL;
    sensor_snapshot(sensor, &snapshot);
    write_health(&snapshot, &health);
    for (size_t i = 0; i < sensor->deliveries.count; i++) {
        delivery_announce(sensor->deliveries.items[i].delivery, buffer_slice(&health));
    }
    buffer_free(&health);
}

static void stop_if_due(const struct sensor *sensor) {
    if (sensor->stop_at && steady_time() >= sensor->stop_at) {
        request_stop();
    }
}

bool sensor_keep_waiting(void *context) {
    struct sensor *sensor = context;
    stop_if_due(sensor);
    if (sensor->engine) {
        engine_input_is_silent(sensor->engine);
        reload_if_asked(sensor);
        engine_flush(sensor->engine);
        announce_health(sensor);
    }
    return !stop_requested();
}

static void show_progress(const struct sensor *sensor) {
    char line[96];
    double done = timeline_progress(sensor->timeline);
    uint64_t packets = engine_counters(sensor->engine)->packets;
    if (done < 0) {
        snprintf(line, sizeof line, "egret: %" PRIu64 " packets", packets);
    } else {
        snprintf(line, sizeof line, "egret: %.0f%%, %" PRIu64 " packets", done * 100, packets);
    }
    log_progress(line);
}

static bool read_files(struct sensor *sensor, struct problem *problem) {
    struct counters *counters = engine_counters(sensor->engine);
    int64_t next_chores = steady_time() + CHORE_INTERVAL;
    bool has_terminal = isatty(STDERR_FILENO);
    struct frame frame;
    for (size_t count = 1; !stop_requested(); count++) {
        enum timeline_result result = timeline_next(sensor->timeline, &frame, counters, problem);
        if (result != TIMELINE_FRAME) {
            return result == TIMELINE_END;
        }
        enum filter_result verdict =
            sensor->filter ? filter_apply(sensor->filter, &frame, problem) : FILTER_PASS;
        if (verdict == FILTER_PASS) {
            engine_frame(sensor->engine, &frame);
        } else if (verdict == FILTER_DROP) {
            counters->packets++;
            counters->packets_filtered++;
        } else {
            return false;
        }
        if (count % FRAMES_PER_LOOK == 0 && steady_time() >= next_chores) {
            next_chores = steady_time() + CHORE_INTERVAL;
            stop_if_due(sensor);
            reload_if_asked(sensor);
            engine_flush(sensor->engine);
            announce_health(sensor);
            if (has_terminal) {
                show_progress(sensor);
            }
        }
    }
    return true;
}

struct watch {
    int64_t next_chores, next_window, next_warnings;
    struct {
        uint64_t packets, drops;
    } older, newer; /* the counts at the starts of the last two windows */
    uint64_t packets;
    unsigned warned;
};

static void warn_of_poor_mirror(struct sensor *sensor, struct watch *watch) {
    struct snapshot snapshot;
    struct strings warnings = {0};
    sensor_snapshot(sensor, &snapshot);
    watch->warned = find_warnings(&snapshot.counters, watch->warned, &warnings);
    for (size_t i = 0; i < warnings.count; i++) {
        log_warning("%s", warnings.items[i]);
    }
    strings_free(&warnings);
}

static void do_live_chores(struct sensor *sensor, struct watch *watch, int64_t now) {
    struct counters *counters = engine_counters(sensor->engine);
    const char *down = live_check(sensor->live, counters);
    uint64_t packets = counters->packets - counters->packets_own;
    if (now >= watch->next_window) {
        watch->next_window = now + DROP_WINDOW;
        watch->older = watch->newer;
        watch->newer.packets = counters->packets;
        watch->newer.drops = counters->packets_dropped + counters->packets_shed;
    }
    engine_flush(sensor->engine);
    keyring_age(sensor->secrets);
    pthread_mutex_lock(&sensor->lock);
    sensor->capture.looped_at = now;
    sensor->capture.packet_at = packets != watch->packets ? now : sensor->capture.packet_at;
    sensor->capture.down_interface = down;
    sensor->capture.recent_packets = counters->packets - watch->older.packets;
    sensor->capture.recent_drops =
        counters->packets_dropped + counters->packets_shed - watch->older.drops;
    pthread_mutex_unlock(&sensor->lock);
    watch->packets = packets;
    announce_health(sensor);
    if (now >= watch->next_warnings) {
        watch->next_warnings = now + WARNING_INTERVAL;
        warn_of_poor_mirror(sensor, watch);
    }
}

static void watch_live(struct sensor *sensor) {
    struct frame_sink sink = engine_sink(sensor->engine);
    struct watch watch = {.next_warnings = steady_time() + WARNING_INTERVAL};
    for (size_t i = 0; i < sensor->observer.sources->count; i++) {
        log_note("watching %s", sensor->observer.sources->items[i]);
    }
    while (!stop_requested()) {
        live_poll(sensor->live, &sink);
        reload_if_asked(sensor);
        int64_t now = steady_time();
        if (now >= watch.next_chores) {
            watch.next_chores = now + CHORE_INTERVAL;
            stop_if_due(sensor);
            do_live_chores(sensor, &watch, now);
        }
    }
    live_drain(sensor->live, &sink);
    live_check(sensor->live, engine_counters(sensor->engine));
}

static bool print_baseline(const struct sensor *sensor) {
    struct buffer text = {0};
    baseline_write(sensor->baseline, sensor->settings->baseline, sensor->settings->ruleset, &text);
    bool is_written = write_all(sensor->output_fd, buffer_slice(&text));
    if (!is_written) {
        log_warning("cannot write the baseline: %m");
    }
    buffer_free(&text);
    return is_written;
}

/* After a signal, the exit status is about the stop, and warnings have told of this. */
static bool state_is_incomplete(const struct settings *settings, const struct snapshot *snapshot) {
    const struct storage_figures *storage = &snapshot->state.storage;
    return settings->state.folder && !settings->baseline && !snapshot->observer->is_live &&
           !stop_requested() && (!storage->is_on_disk || storage->has_lost_findings);
}

/* A stop that was asked for is no failure of delivery; the summary still tells what is left. */
static enum exit_status exit_status_of(const struct settings *settings,
                                       const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->delivery_count && !stop_requested(); i++) {
        if (delivery_is_incomplete(&snapshot->deliveries[i])) {
            return EXIT_UNDELIVERED;
        }
    }
    if (snapshot->output.printing.unwritten || state_is_incomplete(settings, snapshot)) {
        return EXIT_UNDELIVERED;
    }
    for (enum level level = settings->fail_level; settings->fails_on_level && level < LEVEL_COUNT;
         level++) {
        if (snapshot->output.findings[level]) {
            return EXIT_FOUND;
        }
    }
    return EXIT_DONE;
}

static enum exit_status conclude(struct sensor *sensor) {
    struct snapshot snapshot;
    bool is_printed = !sensor->baseline || print_baseline(sensor);
    if (sensor->state) {
        state_catch_up(sensor->state);
    }
    pthread_mutex_lock(&sensor->lock);
    sensor->capture.has_finished = true;
    pthread_mutex_unlock(&sensor->lock);
    sensor->announce_at = sensor->live ? NEVER : 0;
    announce_health(sensor);
    deliveries_drain(&sensor->deliveries);
    sensor_snapshot(sensor, &snapshot);
    log_summary(&snapshot);
    return is_printed ? exit_status_of(sensor->settings, &snapshot) : EXIT_UNDELIVERED;
}

bool sensor_analyse(struct sensor *sensor, struct problem *problem) {
    bool is_sound = true;
    if (sensor->live) {
        watch_live(sensor);
    } else {
        is_sound = read_files(sensor, problem);
    }
    sensor_close_secrets(sensor);
    engine_finish(sensor->engine);
    publisher_finish(sensor->publisher);
    recorder_finish(sensor->recorder);
    return is_sound;
}

enum exit_status sensor_run(struct sensor *sensor) {
    struct problem problem;
    char address[ENDPOINT_TEXT_SIZE];
    say_who_is_watched(sensor->settings->ruleset);
    if (sensor->server) {
        log_note("status at http://%s/", endpoint_format(server_endpoint(sensor->server), address));
    }
    bool is_sound = sensor_analyse(sensor, &problem);
    enum exit_status status = conclude(sensor);
    if (!is_sound) {
        log_note("%s", problem.text);
        return EXIT_BAD_INPUT;
    }
    if (sensor->server && !stop_requested()) {
        log_note("still serving the status; stop with Ctrl-C");
    }
    while (sensor->server && !stop_requested()) {
        announce_health(sensor);
        usleep(CHORE_INTERVAL / 2);
    }
    return status;
}
