#include "doctor.h"

#include <stdio.h>
#include <unistd.h>

#include "config/sigma_files.h"
#include "system/privilege.h"
#include "system/signals.h"

#define TRIAL_TIME (3 * SECOND)

void remark(struct doctor *doctor, enum remark kind, const char *topic, const char *format, ...) {
    static const char *const labels[] = {"ok", "note", "FIX"};
    struct buffer text = {0};
    struct buffer shown = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    add_printable(&shown, buffer_slice(&text));
    printf("%-4s  %-9s  %s\n", labels[kind], topic, buffer_string(&shown));
    fflush(stdout); /* a helper that is forked later must not print it again */
    doctor->fixes += kind == REMARK_FIX;
    buffer_free(&text);
    buffer_free(&shown);
}

static struct settings without_outputs(const struct settings *settings) {
    static char nowhere[] = "/dev/null";
    struct settings trial = *settings;
    trial.output = nowhere;
    trial.redis.delivery.url = trial.syslog.delivery.url = trial.webhook.delivery.url = NULL;
    trial.state.folder = trial.status.listen = NULL;
    trial.evidence.is_enabled = false;
    trial.baseline = 0;
    trial.keylogs = (struct strings){0};
    trial.threads = 1; /* so that note_visit() needs no lock */
    return trial;
}

static void hold_trial(struct doctor *doctor) {
    struct sensor sensor = {.settings = &doctor->trial, .visit = note_visit, .visitor = doctor};
    struct problem problem = {""};
    struct snapshot snapshot;
    sensor.stop_at = steady_time() + TRIAL_TIME;
    if (sensor_start(&sensor, &problem) && sensor_analyse(&sensor, &problem)) {
        sensor_snapshot(&sensor, &snapshot);
        examine_traffic(doctor, &snapshot);
    } else {
        remark(doctor, REMARK_FIX, "capture", "%s", problem.text);
    }
    sensor_free(&sensor);
}

/* Before the change of user, since passwords and certificates are read then. */
static void configure_outputs(struct doctor *doctor, struct deliveries *deliveries) {
    const struct settings *settings = doctor->settings;
    struct problem problem;
    struct server *server =
        settings->status.listen ? server_new(&settings->status, &problem) : NULL;
    if (settings->status.listen && !server) {
        remark(doctor, REMARK_FIX, "status", "%s", problem.text);
    }
    server_free(server);
    if (!deliveries_configure(deliveries, settings, &problem)) {
        remark(doctor, REMARK_FIX, "delivery", "%s", problem.text);
    }
    if (settings->is_console) {
        examine_stream(doctor);
    }
}

static void examine(struct doctor *doctor, const struct identity *identity) {
    struct deliveries deliveries = {0};
    struct problem problem;
    configure_outputs(doctor, &deliveries);
    examine_service(doctor);
    examine_places(doctor, false);
    if (!doctor->settings->is_console && examine_sources(doctor)) {
        hold_trial(doctor);
    }
    if (identity->name && geteuid() != identity->uid && !privilege_drop(identity, &problem)) {
        remark(doctor, REMARK_FIX, "user", "%s", problem.text);
    }
    examine_key_logs(doctor);
    examine_places(doctor, true);
    for (size_t i = 0; i < deliveries.count; i++) {
        examine_destination(doctor, deliveries.items[i].destination);
    }
    deliveries_free(&deliveries);
}

enum exit_status doctor_run(const struct settings *settings) {
    struct doctor doctor = {.settings = settings, .trial = without_outputs(settings)};
    struct identity identity = {0};
    struct problem problem;
    signals_install();
    sigma_files_warn(settings->ruleset);
    if (!identity_find(settings->user, &identity, &problem)) {
        remark(&doctor, REMARK_FIX, "user", "%s", problem.text);
        identity.name = doctor.trial.user = NULL;
    }
    if (identity.name && geteuid() != 0 && geteuid() != identity.uid) {
        remark(&doctor, REMARK_FIX, "user", "only root can try things as %s; run this with sudo",
               identity.name);
    } else {
        examine(&doctor, &identity);
    }
    strings_free(&doctor.trial.keylogs);
    printf("%zu %s to fix%s.\n", doctor.fixes, doctor.fixes == 1 ? "thing" : "things",
           doctor.fixes || doctor.agent_count || settings->is_console ? ""
                                                                      : ", but no agent was seen");
    return doctor.fixes ? EXIT_FOUND : EXIT_DONE;
}
