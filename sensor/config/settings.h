/* Everything that the command line, the environment and the configuration file can say. */
#pragma once

#include "policy/policy.h"
#include "system/log.h"

enum action { ACTION_RUN, ACTION_CHECK, ACTION_LIST_RULES, ACTION_HELP, ACTION_VERSION };
enum format { FORMAT_AUTO, FORMAT_TEXT, FORMAT_JSON };
enum baseline { BASELINE_NONE, BASELINE_YAML, BASELINE_NFTABLES };

/* An empty key name switches that output off. */
struct redis_settings {
    char *url, *password_file, *stream, *channel, *list, *spool;
    size_t stream_length, list_length, timeout_seconds, drain_seconds, queue_bytes, spool_bytes;
    bool exactly_once;
};

struct status_settings {
    char *listen, *token, *token_file;
    struct strings hosts;
    size_t findings, max_drop_percent, max_idle_seconds, max_stuck_seconds;
};

/* Owns its strings; NULL is "not set". */
struct settings {
    enum action action;
    char *config_path;
    struct policy *policy;
    struct limits limits;
    struct strings files, interfaces, sigma_paths;
    char *filter, *output, *user, *name;
    enum format format;
    enum baseline baseline;
    unsigned logs;
    size_t threads, ring_bytes;
    bool fails_on_level;
    enum level fail_level;
    bool separate_tenants, processes;
    struct redis_settings redis;
    struct status_settings status;
};

/* The defaults, then the file, then the environment, then the flags. Free them after a failure too.
 */
bool settings_load(struct settings *settings, int argc, char **argv, struct problem *problem);
void settings_free(struct settings *settings);

extern const char settings_help[];

bool status_address_parse(const char *text, struct endpoint *endpoint);
