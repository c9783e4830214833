/* The doctor's checks of the setup. Each opens a part as a run would, and repeats its error. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "doctor.h"
#include "output/redis/resp.h"

#define SERVICE_CONFIG "/etc/egret/egret.yaml"
#define DROP_INS "/etc/systemd/system/egret.service.d"
#define LEAST_FREE (64 * MIB)

static bool is_for_service(const struct doctor *doctor) {
    return slice_is(slice_of(doctor->settings->config_path), SERVICE_CONFIG) &&
           !doctor->settings->files.count && access("/run/systemd/system", F_OK) == 0;
}

/* systemd keeps this link while the unit runs. */
void examine_service(struct doctor *doctor) {
    if (is_for_service(doctor) &&
        lstat("/run/systemd/units/invocation:egret.service", &(struct stat){0}) != 0) {
        remark(doctor, REMARK_FIX, "service",
               "it is not running; sudo systemctl enable --now egret");
    }
}

/* Under sudo the doctor has rights that the service lacks. */
static void examine_drop_in(struct doctor *doctor, const char *topic, const char *name) {
    char path[128];
    SET_TEXT(path, DROP_INS "/%s.conf", name);
    if (is_for_service(doctor) && access(path, F_OK) != 0) {
        remark(doctor, REMARK_FIX, topic,
               "the service lacks the rights for this; copy egret's drop-ins/%s.conf to " DROP_INS,
               name);
    }
}

static bool examine_part(struct doctor *doctor, const char *topic, const char *drop_in,
                         const void *opened, const struct problem *problem) {
    remark(doctor, opened ? REMARK_OK : REMARK_FIX, topic, "%s",
           opened ? "the kernel takes egret's BPF programs" : problem->text);
    examine_drop_in(doctor, topic, drop_in);
    return opened != NULL;
}

static void examine_probes(struct doctor *doctor, struct keyring *keyring) {
    const char *cgroup = doctor->trial.tls_probes;
    struct buffer path = {0};
    struct buffer events = {0};
    struct problem problem;
    struct tls_probes *probes = tls_probes_open(cgroup, keyring, &problem);
    buffer_printf(&path, "%s/cgroup.events", cgroup);
    if (!examine_part(doctor, "probes", "tls-probes", probes, &problem)) {
        doctor->trial.tls_probes = NULL;
    } else if (file_read(buffer_string(&path), KIB, &events, &problem) &&
               slice_contains(buffer_slice(&events), "populated 0")) {
        remark(doctor, REMARK_FIX, "probes",
               "no process runs under %s; start the agent, or name the cgroup in its "
               "/proc/PID/cgroup",
               cgroup);
    }
    tls_probes_close(probes);
    buffer_free(&path);
    buffer_free(&events);
}

static bool examine_helpers(struct doctor *doctor) {
    struct settings *trial = &doctor->trial;
    struct problem problem;
    bool has_all = true;
    if (trial->processes) {
        struct tracker *tracker = tracker_open(&problem);
        has_all = trial->processes =
            examine_part(doctor, "processes", "processes", tracker, &problem);
        tracker_close(tracker);
    }
    if (trial->workloads.cgroup) {
        struct workloads *workloads = workloads_open(&trial->workloads, &problem);
        if (!examine_part(doctor, "workloads", "workloads", workloads, &problem)) {
            has_all = false;
            trial->workloads.cgroup = NULL;
        }
        workloads_close(workloads);
    }
    if (trial->tls_probes) {
        struct keyring *keyring = keyring_new(&trial->limits);
        examine_probes(doctor, keyring);
        keyring_free(keyring);
    }
    return has_all;
}

static bool is_pipe(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static bool read_key_log(const struct doctor *doctor, char *path, uint64_t *secrets,
                         struct problem *problem) {
    struct keyring *keyring = keyring_new(&doctor->settings->limits);
    struct strings paths = {.items = &path, .count = 1};
    struct keylog_files *files = keylog_files_open(&paths, false, keyring, problem);
    bool is_read = files != NULL;
    *secrets = keyring_counters(keyring).tls_secrets;
    keylog_files_close(files);
    keyring_free(keyring);
    return is_read;
}

/* What the doctor read from a pipe, the service would not get. */
static void choose_key_logs(struct doctor *doctor) {
    struct strings *chosen = &doctor->trial.keylogs;
    for (size_t i = 0; i < doctor->settings->keylogs.count; i++) {
        char *path = doctor->settings->keylogs.items[i];
        if (!is_pipe(path) && read_key_log(doctor, path, &(uint64_t){0}, &(struct problem){""})) {
            *ARRAY_ADD(chosen->items, chosen->count) = string_copy(slice_of(path));
        }
    }
}

void examine_key_logs(struct doctor *doctor) {
    for (size_t i = 0; i < doctor->settings->keylogs.count; i++) {
        char *path = doctor->settings->keylogs.items[i];
        struct problem problem;
        uint64_t secrets;
        if (is_pipe(path)) {
            remark(doctor, REMARK_NOTE, "key log", "%s is a pipe, and is left to the service",
                   path);
        } else if (!read_key_log(doctor, path, &secrets, &problem)) {
            remark(doctor, REMARK_FIX, "key log", "%s", problem.text);
        } else if (!secrets) {
            remark(doctor, REMARK_NOTE, "key log",
                   "%s holds no secret yet; start the agent with SSLKEYLOGFILE set to a file there",
                   path);
        } else {
            remark(doctor, REMARK_OK, "key log", "%s can be read, and holds secrets", path);
        }
    }
}

bool examine_sources(struct doctor *doctor) {
    const struct settings *trial = &doctor->trial;
    struct problem problem;
    /* Without its helper, a selector would match everything or nothing. */
    bool has_agents = examine_helpers(doctor) || !trial->ruleset->policy->selector_count;
    choose_key_logs(doctor);
    if (!trial->files.count && !trial->interfaces.count) {
        remark(doctor, REMARK_FIX, "capture", "there is nothing to watch; give -i any, or -c FILE");
        return false;
    }
    struct live *live = trial->files.count ? NULL
                                           : live_open(&trial->interfaces, trial->filter,
                                                       trial->ring_bytes, NULL, &problem);
    bool is_open = live || trial->files.count;
    if (!is_open) {
        remark(doctor, REMARK_FIX, "capture", "%s", problem.text);
    }
    live_close(live);
    return is_open && has_agents;
}

/* `name` is a file in the folder, or else NULL. */
static bool may_write(const char *path, const char *name) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_writable = folder >= 0 && faccessat(folder, ".", R_OK | W_OK | X_OK, 0) == 0 &&
                       (!name || faccessat(folder, name, R_OK | W_OK, 0) == 0 || errno == ENOENT);
    int cause = errno;
    if (folder >= 0) {
        close(folder);
    }
    errno = cause;
    return is_writable;
}

struct place_in_use {
    const char *topic, *path;
    bool is_file;
    const char *file_inside;
};

static void examine_place(struct doctor *doctor, struct place_in_use place, bool has_changed_user) {
    bool is_new = access(place.path, F_OK) != 0 && errno == ENOENT;
    if (is_new == has_changed_user) {
        return;
    }
    char *copy = string_copy(slice_of(place.path));
    const char *used = is_new ? dirname(copy) : place.path;
    struct statvfs disk;
    if (place.is_file && !is_new ? access(used, W_OK) != 0
                                 : !may_write(used, is_new ? NULL : place.file_inside)) {
        remark(doctor, REMARK_FIX, place.topic, "cannot write to %s: %s; %s", used, strerror(errno),
               errno == ENOENT ? "make that folder" : "give it, and all in it, to egret's user");
    } else if (statvfs(used, &disk) == 0 && disk.f_blocks &&
               !slice_starts(slice_of(used), "/dev/") &&
               disk.f_bavail * disk.f_frsize < LEAST_FREE) {
        remark(doctor, REMARK_FIX, place.topic, "the disk of %s is nearly full; free some", used);
    } else {
        remark(doctor, REMARK_OK, place.topic, "%s can be written", place.path);
    }
    free(copy);
}

void examine_places(struct doctor *doctor, bool has_changed_user) {
    const struct settings *settings = doctor->settings;
    const struct place_in_use places[] = {
        {"output", settings->output, .is_file = true},
        {"state", settings->state.folder, .file_inside = "egret.db"},
        {"spool", settings->redis.delivery.spool},
        {"spool", settings->syslog.delivery.spool},
        {"spool", settings->webhook.delivery.spool}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (places[i].path) {
            examine_place(doctor, places[i], has_changed_user);
        }
    }
    if (has_changed_user && !settings->state.folder && settings->interfaces.count) {
        remark(doctor, REMARK_NOTE, "state",
               "a restart forgets incidents and agents' model accounts; set `state` or --state");
    }
}

static void remark_on_failure(struct doctor *doctor, const struct destination *destination,
                              const struct problem *failure) {
    remark(doctor, REMARK_FIX, destination->type->key, "%s: %s%s", destination->url, failure->text,
           strchr(failure->text, ';') ? "" : "; check that it runs, and its URL");
}

void examine_stream(struct doctor *doctor) {
    const struct redis_settings *settings = &doctor->settings->redis;
    struct resp_answer answer = {0};
    struct problem problem;
    struct destination *redis = redis_new(settings, &problem);
    if (!redis) {
        remark(doctor, REMARK_FIX, "redis", "%s", problem.text);
    } else if (redis_ask(redis, false, NAMES("XRANGE", settings->stream, "0", "0"), &answer,
                         &problem)) {
        remark(doctor, REMARK_OK, "redis", "%s lets the console read", redis->url);
    } else {
        remark_on_failure(doctor, redis, &problem);
    }
    freeReplyObject(answer.reply);
    destination_free(redis);
}

void examine_destination(struct doctor *doctor, struct destination *destination) {
    const char *topic = destination->type->key;
    struct send_report report = {0};
    if (destination->type->takes_notices || slice_starts(slice_of(destination->url), "udp:")) {
        remark(doctor, REMARK_NOTE, topic, "only a real finding would show whether %s takes it",
               destination->url);
    } else if (!destination->type->send(destination, &(struct finding_batch){0}, &report)) {
        remark_on_failure(doctor, destination, &report.failure);
    } else if (report.warning.text[0]) {
        remark(doctor, REMARK_FIX, topic, "%s: %s", destination->url, report.warning.text);
    } else {
        remark(doctor, REMARK_OK, topic, "%s answers", destination->url);
    }
}
