#include "settings.h"

#include <unistd.h>

#include "base/shortcuts.h"
#include "keys.h"
#include "sigma_files.h"
#include "system/os.h"

#define AT(member) offsetof(struct settings, member)

static bool read_listen(const struct reading_place *at, const struct node *node,
                        const struct key *key, void *value) {
    struct endpoint endpoint;
    if (!read_string(at, node, key, value)) {
        return false;
    }
    return status_address_parse(node->text, &endpoint) ||
           BAD_VALUE(at, node,
                     "\"%s\" is not a port, or an address with a port such as 0.0.0.0:8080",
                     node->text);
}

static bool read_format(const struct reading_place *at, const struct node *node,
                        const struct key *key, void *value) {
    int choice = read_choice(at, node, NAMES("text", "json", "ocsf"));
    (void)key;
    *(enum format *)value = (enum format)(FORMAT_TEXT + choice);
    return choice >= 0;
}

static bool read_logs(const struct reading_place *at, const struct node *node,
                      const struct key *key, void *value) {
    (void)key;
    for (size_t i = 0; i < node_length(node); i++) {
        int choice =
            read_choice(at, node_item(node, i), NAMES("http", "dns", "tls", "flow", "tools"));
        if (choice < 0) {
            return false;
        }
        *(unsigned *)value |= 1U << choice;
    }
    return true;
}

static bool read_fail_on(const struct reading_place *at, const struct node *node,
                         const struct key *key, void *value) {
    struct settings *settings = value;
    (void)key;
    settings->fails_on_level = true;
    return read_level(at, node, &settings->fail_level);
}

static bool read_ports(const struct reading_place *at, const struct node *node,
                       const struct key *key, void *value) {
    struct port_list *list = value;
    (void)key;
    *list = (struct port_list){.is_set = true};
    if (node_length(node) > MOST_TUNNEL_PORTS) {
        return BAD_VALUE(at, node, "more than %d ports", MOST_TUNNEL_PORTS);
    }
    for (size_t i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        if (!require_scalar(at, item)) {
            return false;
        }
        if (!port_parse(slice_of(item->text), &list->ports[i])) {
            return BAD_VALUE(at, item, "\"%s\" is not a port from 1 to 65535", item->text);
        }
    }
    return true;
}

static const struct key tunnel_port_keys[] = {
    {"vxlan", read_ports, AT(tunnel_ports.vxlan)},
    {"geneve", read_ports, AT(tunnel_ports.geneve)},
    {"tzsp", read_ports, AT(tunnel_ports.tzsp)},
    {0},
};

static const struct key limit_keys[] = {
#define X(name, usual, least, most, divided) {#name, read_number, AT(limits.name), least, most},
    EGRET_LIMITS(X)
#undef X
        {0},
};

static const struct key state_keys[] = {
    {"folder", read_string, AT(state.folder)},
    {"days", read_number, AT(state.days), 1, 3650},
    {"file_bytes", read_number, AT(state.bytes), 8 * MIB, 1048576 * MIB},
    {0},
};

static const struct key status_keys[] = {
    {"listen", read_listen, AT(status.listen)},
    {"token_file", read_string, AT(status.token_file)},
    {"hosts", read_strings, AT(status.hosts)},
    {"findings", read_number, AT(status.findings), 1, 1000000},
    {"max_drop_percent", read_number, AT(status.max_drop_percent), 0, 100},
    {"max_idle_seconds", read_number, AT(status.max_idle_seconds), 0, 8640000},
    {"max_stuck_seconds", read_number, AT(status.max_stuck_seconds), 1, 86400},
    {0},
};

static const struct key kubernetes_keys[] = {
    {"node", read_string, AT(workloads.kubernetes.node)},
    {"url", read_string, AT(workloads.kubernetes.url)},
    {"token_file", read_string, AT(workloads.kubernetes.token_file)},
    {"ca_file", read_string, AT(workloads.kubernetes.ca_file)},
    {0},
};

const struct key settings_keys[] = {
    {"agents", read_agents, AT(ruleset)},
    {"same_agent", read_same_agent, AT(ruleset)},
    {"internal", read_internal, AT(ruleset)},
    {"metadata_endpoints", read_metadata_endpoints, AT(ruleset)},
    {"proxies", read_proxies, AT(ruleset)},
    {"model_apis", read_model_apis, AT(ruleset)},
    {"own_domains", read_own_domains, AT(ruleset)},
    {"model_accounts", read_model_accounts, AT(ruleset)},
    {"secret_formats", read_secret_formats, AT(ruleset)},
    {"allow", read_allow, AT(ruleset)},
    {"rules", read_rules, AT(ruleset)},
    {"sigma", read_strings, AT(sigma_paths)},
    {"name", read_string, AT(name)},
    {"interfaces", read_strings, AT(interfaces)},
    {"filter", read_string, AT(filter)},
    {"ring_bytes", read_number, AT(ring_bytes), MIB, 2047 * MIB},
    {"threads", read_number, AT(threads), 1, 256},
    {"user", read_string, AT(user)},
    {"processes", read_flag, AT(processes)},
    {"workloads", read_string, AT(workloads.cgroup)},
    {"runtime_folders", read_strings, AT(workloads.runtime_folders)},
    {"kubernetes", read_section, 0, .inner = kubernetes_keys},
    {"keylog", read_strings, AT(keylogs)},
    {"tls_probes", read_string, AT(tls_probes)},
    {"separate_tenants", read_flag, AT(separate_tenants)},
    {"tunnel_ports", read_section, 0, .inner = tunnel_port_keys},
    {"output", read_string, AT(output)},
    {"format", read_format, AT(format)},
    {"log", read_logs, AT(logs)},
    {"fail_on", read_fail_on, 0},
    {"redis", read_section, 0, .inner = redis_keys},
    {"syslog", read_section, 0, .inner = syslog_keys},
    {"webhook", read_section, 0, .inner = webhook_keys},
    {"console", read_flag, AT(is_console)},
    {"state", read_section, 0, .inner = state_keys},
    {"evidence", read_section, 0, .inner = evidence_keys},
    {"status", read_section, 0, .inner = status_keys},
    {"limits", read_section, 0, .inner = limit_keys},
    {0},
};

/* An eighth of the memory within bounds, and never more than a quarter. */
static struct limits limits_for_machine(void) {
    struct limits limits = limits_default();
    size_t memory = memory_size();
    limits.proof_bytes =
        size_min(size_max(memory / 8, limits.proof_bytes), size_min(memory / 4, 2048 * MIB));
    return limits;
}

static void set_defaults(struct settings *settings) {
    char host_name[256] = "";
    gethostname(host_name, sizeof host_name - 1);
    *settings = (struct settings){
        .ruleset = ruleset_new(),
        .limits = limits_for_machine(),
        .name = string_copy(slice_of(host_name)),
        .threads = 1,
        .ring_bytes = 64 * MIB,
        .state = {.days = 90, .bytes = 1024 * MIB},
        .evidence = EVIDENCE_DEFAULTS,
        .status = {.findings = 5000,
                   .max_drop_percent = 1,
                   .max_idle_seconds = 600,
                   .max_stuck_seconds = 30},
    };
    set_delivery_defaults(settings);
}

/* Paths in the file are relative to the file, so that it works from any folder. */
static void resolve(const char *config_path, char **path) {
    const char *slash = strrchr(config_path, '/');
    if (*path && slash && **path != '/') {
        struct buffer full = {0};
        buffer_printf(&full, "%.*s%s", (int)(slash + 1 - config_path), config_path, *path);
        free(*path);
        *path = string_copy(buffer_slice(&full));
        buffer_free(&full);
    }
}

static void resolve_paths(struct settings *settings) {
    char **paths[] = {&settings->output, &settings->state.folder, &settings->status.token_file,
                      &settings->workloads.kubernetes.token_file,
                      &settings->workloads.kubernetes.ca_file};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        resolve(settings->config_path, paths[i]);
    }
    visit_delivery_paths(settings, resolve, settings->config_path);
    for (size_t i = 0; i < settings->sigma_paths.count; i++) {
        resolve(settings->config_path, &settings->sigma_paths.items[i]);
    }
    for (size_t i = 0; i < settings->keylogs.count; i++) {
        resolve(settings->config_path, &settings->keylogs.items[i]);
    }
}

static bool read_file(struct settings *settings, struct yaml *yaml, struct problem *problem) {
    struct reading_place at = {settings->config_path, NULL, problem};
    struct buffer text = {.secret = true};
    bool is_read = file_read(at.file, YAML_LARGEST_FILE, &text, problem);
    if (is_read && !yaml_tree_parse(buffer_slice(&text), yaml)) {
        is_read = FAIL(problem, "%s:%zu: %s", at.file, yaml->error_line, yaml->error);
    }
    buffer_free(&text);
    for (size_t i = 0; is_read && i < yaml->document_count; i++) {
        if (i > 0 && !yaml->documents[i]->is_null) {
            return BAD_VALUE(&at, yaml->documents[i],
                             "a second document; remove the --- line before it");
        }
        is_read = read_keys(&at, yaml->documents[i], settings_keys, settings);
    }
    resolve_paths(settings);
    return is_read;
}

static bool read_environment(struct settings *settings, struct problem *problem) {
    const char *token = getenv("EGRET_STATUS_TOKEN");
    const char *node = getenv("EGRET_NODE_NAME");
    if (node && *node) {
        free(settings->workloads.kubernetes.node);
        settings->workloads.kubernetes.node = string_copy(slice_of(node));
    }
    if (token && *token) {
        settings->status.token = string_copy(slice_of(token));
    }
    if (!shortcuts_turn_off(slice_of(getenv("EGRET_SHORTCUTS_OFF")))) {
        return FAIL(problem, "EGRET_SHORTCUTS_OFF names an unknown shortcut; "
                             "docs/performance.md lists them");
    }
    return read_delivery_environment(settings, problem);
}

static bool check_selectors(const struct settings *settings, struct problem *problem) {
    const struct policy *policy = settings->ruleset->policy;
    for (size_t i = 0; i < policy->selector_count; i++) {
        const struct selector *selector = &policy->selectors[i];
        if (!settings->processes && (selector_needs_process(selector) ||
                                     (selector->container && !settings->workloads.cgroup))) {
            return FAIL(problem, "`agents` selects processes, which needs --processes and -i; add "
                                 "them, or give --agents");
        }
        if (!settings->workloads.cgroup && !workload_selector_is_empty(&selector->workload)) {
            return FAIL(problem, "`agents` selects workloads, which needs --workloads and -i; add "
                                 "them, or give --agents");
        }
        if (!settings->workloads.kubernetes.node &&
            (selector->workload.namespaces.count || selector->workload.pods.count)) {
            return FAIL(problem, "`agents` selects by namespace or pod, which only Kubernetes "
                                 "knows; set kubernetes.node or EGRET_NODE_NAME");
        }
    }
    return true;
}

static bool check_console(const struct settings *settings, struct problem *problem) {
    if (settings->files.count || settings->interfaces.count || settings->baseline ||
        settings->evidence.is_enabled || settings->syslog.delivery.url ||
        settings->redis.delivery.spool) {
        return FAIL(problem, "a console only reads Redis; leave -r, -i, --baseline, --evidence, "
                             "--spool and --syslog to the sensors");
    }
    if (!settings->redis.delivery.url || !*settings->redis.stream || !settings->state.folder ||
        !settings->status.listen) {
        return FAIL(problem, "--console needs --redis with a stream, --state and --status");
    }
    return check_deliveries(settings, problem);
}

static bool check_together(const struct settings *settings, struct problem *problem) {
    bool runs = settings->action == ACTION_RUN;
    if (settings->is_console) {
        return check_console(settings, problem);
    }
    if (runs && !settings->files.count && !settings->interfaces.count) {
        return FAIL(problem, "nothing to read; give -r FILE or -i IFACE (see egret --help)");
    }
    if (settings->processes && settings->files.count) {
        return FAIL(problem,
                    "a capture file does not tell processes; use --processes with -i only");
    }
    if (settings->tls_probes && settings->files.count) {
        return FAIL(problem,
                    "probes see only what runs now; use --tls-probes with -i, or give --keylog");
    }
    if (settings->workloads.cgroup && settings->files.count) {
        return FAIL(problem,
                    "a capture file does not tell workloads; use --workloads with -i only");
    }
    if (settings->interfaces.count && settings->workloads.kubernetes.node &&
        !settings->workloads.cgroup) {
        return FAIL(problem,
                    "kubernetes.node names the pods that --workloads finds; give that too");
    }
    if (settings->evidence.is_enabled && !settings->state.folder) {
        return FAIL(problem, "evidence is kept in the state folder; give --state DIR too");
    }
    return check_selectors(settings, problem) && check_deliveries(settings, problem);
}

static bool apply_flags(struct settings *settings, int argc, char **argv, struct problem *problem) {
    char *findings_file = settings->output;
    settings->output = NULL;
    bool is_sound =
        options_apply(settings, argc, argv, false, problem) &&
        (!settings->baseline || baseline_check_output(settings->output, findings_file, problem));
    if (settings->output || settings->baseline) {
        free(findings_file);
    } else {
        settings->output = findings_file;
    }
    return is_sound;
}

bool settings_load(struct settings *settings, int argc, char **argv, struct problem *problem) {
    struct yaml yaml = {0};
    set_defaults(settings);
    if (!options_apply(settings, argc, argv, true, problem)) {
        return false;
    }
    if (settings->action == ACTION_HELP || settings->action == ACTION_VERSION) {
        return true;
    }
    bool is_sound = (!settings->config_path || read_file(settings, &yaml, problem)) &&
                    read_environment(settings, problem) &&
                    apply_flags(settings, argc, argv, problem) &&
                    evidence_apply_settings(settings, problem) &&
                    check_together(settings, problem) && sigma_files_load(settings, problem);
    if (is_sound && yaml.document_count) {
        is_sound =
            check_allowed_rules(&(struct reading_place){settings->config_path, "allow", problem},
                                node_get(yaml.documents[0], "allow"), settings->ruleset);
    }
    yaml_tree_free(&yaml);
    return is_sound;
}

void settings_free(struct settings *settings) {
    char *strings[] = {settings->config_path,
                       settings->filter,
                       settings->tls_probes,
                       settings->workloads.cgroup,
                       settings->workloads.kubernetes.node,
                       settings->workloads.kubernetes.url,
                       settings->workloads.kubernetes.token_file,
                       settings->workloads.kubernetes.ca_file,
                       settings->output,
                       settings->user,
                       settings->name,
                       settings->state.folder,
                       settings->status.listen,
                       settings->status.token,
                       settings->status.token_file};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        free(strings[i]);
    }
    free_delivery_settings(settings);
    strings_free(&settings->files);
    strings_free(&settings->keylogs);
    strings_free(&settings->workloads.runtime_folders);
    strings_free(&settings->interfaces);
    strings_free(&settings->sigma_paths);
    strings_free(&settings->status.hosts);
    ruleset_release(settings->ruleset);
}
