/* Everything that the command line, the environment and the configuration file can say. */
#pragma once

#include "baseline/baseline.h"
#include "evidence/evidence_settings.h"
#include "host/workloads/workload_settings.h"
#include "output/redis/redis.h"
#include "output/render.h"
#include "output/syslog/syslog_output.h"
#include "output/webhook.h"
#include "rules/ruleset.h"
#include "state/state_settings.h"
#include "status/status_settings.h"
#include "system/log.h"

enum action {
    ACTION_RUN,
    ACTION_CHECK,
    ACTION_DOCTOR,
    ACTION_LIST_RULES,
    ACTION_HELP,
    ACTION_VERSION
};
/* Owns its strings; NULL is "not set". */
struct settings {
    enum action action;
    char *config_path;
    struct ruleset *ruleset; /* a reference */
    struct limits limits;
    struct tunnel_ports tunnel_ports;
    struct strings files, interfaces, sigma_paths, keylogs;
    char *tls_probes, *filter, *output, *user, *name;
    enum format format;
    enum baseline baseline;
    unsigned logs;
    size_t threads, ring_bytes;
    bool fails_on_level;
    enum level fail_level;
    bool separate_tenants, processes, is_console;
    struct workload_settings workloads;
    struct redis_settings redis;
    struct syslog_settings syslog;
    struct webhook_settings webhook;
    struct state_settings state;
    struct evidence_settings evidence;
    struct status_settings status;
};

/* The defaults, then the file, then the environment, then the flags. Free them after a failure too.
 */
bool settings_load(struct settings *settings, int argc, char **argv, struct problem *problem);
void settings_free(struct settings *settings);

extern const char settings_help[];
