/* The command line. Most flags are another way to set a key of the configuration. */
#include <getopt.h>

#include "keys.h"

const char settings_help[] =
    "egret finds AI agents that read cloud credentials or internal pages and send them out.\n"
    "\n"
    "Usage: egret -r FILE|DIR|- [-r ...] [options]   read pcap or pcapng, also gz, zst, lz4\n"
    "       egret -i IFACE [-i ...] [options]        watch live\n"
    "       egret --console --redis URL --state DIR --status PORT\n"
    "                                                one dashboard for all sensors\n"
    "\n"
    "What to watch\n"
    "  -c, --config FILE         YAML configuration; flags win over it\n"
    "      --agents LIST         addresses and CIDRs, comma-separated; \"auto\" adds hosts\n"
    "                            that call a model API (default: every client)\n"
    "      --filter BPF          analyse only the packets that match\n"
    "      --sigma FILE|DIR      also evaluate these Sigma rules; repeatable\n"
    "      --processes           with -i on the agent's host: name the process\n"
    "      --workloads CGROUP    with -i on the agents' host: each pod or container under this\n"
    "                            cgroup folder is an agent, and its loopback is watched\n"
    "      --keylog FILE|DIR     TLS secrets, as SSLKEYLOGFILE writes them; repeatable\n"
    "      --tls-probes CGROUP   with -i on the agents' host: take TLS secrets from the\n"
    "                            processes under this cgroup folder\n"
    "\n"
    "Where findings go\n"
    "      --format FORMAT       text, json or ocsf; default: text on a terminal, else json\n"
    "  -o, --output FILE         append there instead of standard output\n"
    "      --log KINDS           any of http,dns,tls,flow,tools: also print each of these, "
    "unmasked\n"
    "      --redis URL           redis[s]://[[user]:password@]host[:port][/db] or unix:///path;\n"
    "                            or set EGRET_REDIS_URL\n"
    "      --spool DIR           keep findings on disk until Redis has them\n"
    "      --syslog URL          udp://, tcp:// or tls://, then host[:port]\n"
    "      --webhook URL         post a notice of each grave incident, as Slack takes it;\n"
    "                            or set EGRET_WEBHOOK_URL\n"
    "      --status [ADDR:]PORT  dashboard, /healthz, /status, /findings and /metrics;\n"
    "                            off loopback it needs EGRET_STATUS_TOKEN\n"
    "      --state DIR           keep findings, incidents and what is known of agents\n"
    "                            across restarts\n"
    "      --evidence            with --state: also keep each incident's packets\n"
    "      --name NAME           observer.name (default: the host's name)\n"
    "      --baseline yaml|nftables\n"
    "                            print what the traffic needs allowed, instead of findings\n"
    "\n"
    "Running\n"
    "      --threads N           analysis threads (default: 1)\n"
    "      --user NAME           become this user once the capture is open\n"
    "      --fail-on LEVEL       exit 1 on a finding of low, medium, high or critical and above\n"
    "      --doctor              with the flags of a run: say what it would not see, and what\n"
    "                            fixes that; exit 1 if anything needs fixing\n"
    "      --check-config        check the configuration and exit\n"
    "      --list-rules          list the rules, loaded and skipped, and exit\n"
    "  -h, --help\n"
    "      --version\n"
    "\n"
    "Examples\n"
    "  egret -i any --keylog /run/egret-keys --user egret --doctor\n"
    "  egret -r capture.pcap --status 8080\n"
    "  egret -i eth1 --agents 10.20.0.0/24 --redis redis://localhost --user egret\n"
    "\n"
    "SIGHUP reloads agents, allow entries and rules, and reopens the output file.\n"
    "Exit status: 0 done; 1 a finding reached --fail-on; 2 bad usage, configuration or input;\n"
    "3 findings could not be delivered or written.\n";

enum { LONG_ONLY = 256 };

static const struct flag {
    const char *name;
    int letter;
    const char *section, *key; /* the key that it sets */
    enum { TAKES_NOTHING, TAKES_VALUE, TAKES_LIST } takes;
    enum action action;
} flags[] = {
    {"config", 'c', .takes = TAKES_VALUE},
    {"read", 'r', .takes = TAKES_VALUE},
    {"baseline", .takes = TAKES_VALUE},
    {"interface", 'i', NULL, "interfaces", TAKES_VALUE},
    {"output", 'o', NULL, "output", TAKES_VALUE},
    {"agents", 0, NULL, "agents", TAKES_LIST},
    {"log", 0, NULL, "log", TAKES_LIST},
    {"filter", 0, NULL, "filter", TAKES_VALUE},
    {"sigma", 0, NULL, "sigma", TAKES_VALUE},
    {"keylog", 0, NULL, "keylog", TAKES_VALUE},
    {"tls-probes", 0, NULL, "tls_probes", TAKES_VALUE},
    {"workloads", 0, NULL, "workloads", TAKES_VALUE},
    {"format", 0, NULL, "format", TAKES_VALUE},
    {"name", 0, NULL, "name", TAKES_VALUE},
    {"threads", 0, NULL, "threads", TAKES_VALUE},
    {"user", 0, NULL, "user", TAKES_VALUE},
    {"fail-on", 0, NULL, "fail_on", TAKES_VALUE},
    {"processes", 0, NULL, "processes", TAKES_NOTHING},
    {"redis", 0, "redis", "url", TAKES_VALUE},
    {"spool", 0, "redis", "spool", TAKES_VALUE},
    {"syslog", 0, "syslog", "url", TAKES_VALUE},
    {"webhook", 0, "webhook", "url", TAKES_VALUE},
    {"console", 0, NULL, "console", TAKES_NOTHING},
    {"state", 0, "state", "folder", TAKES_VALUE},
    {"evidence", 0, "evidence", "enabled", TAKES_NOTHING},
    {"status", 0, "status", "listen", TAKES_VALUE},
    {"doctor", .action = ACTION_DOCTOR},
    {"check-config", .action = ACTION_CHECK},
    {"list-rules", .action = ACTION_LIST_RULES},
    {"help", 'h', .action = ACTION_HELP},
    {"version", .action = ACTION_VERSION},
};

static bool is_flag(const struct flag *flag, const char *name) {
    return strcmp(flag->name, name) == 0;
}

static const struct key *key_named(const struct key *keys, const char *name) {
    while (strcmp(keys->name, name) != 0) {
        keys++;
    }
    return keys;
}

static bool set_key(struct settings *settings, const struct flag *flag,
                    const struct reading_place *at, struct slice text) {
    const struct key *key = key_named(
        flag->section ? key_named(settings_keys, flag->section)->inner : settings_keys, flag->key);
    bool is_valid;
    do {
        struct slice part = flag->takes == TAKES_LIST ? slice_trim(slice_split(&text, ','))
                                                      : slice_take(&text, text.len);
        struct node node = {.text = string_copy(part), .is_null = !part.len};
        is_valid =
            require_scalar(at, &node) && key->read(at, &node, key, (char *)settings + key->offset);
        free(node.text);
    } while (is_valid && text.len);
    return is_valid;
}

/* A flag replaces the file's list; given again, it adds to its own. */
static void clear_list(struct settings *settings, const struct flag *flag) {
    if (is_flag(flag, "agents")) {
        policy_clear_agents(settings->ruleset->policy);
    } else if (is_flag(flag, "log")) {
        settings->logs = 0;
    } else if (is_flag(flag, "sigma")) {
        strings_free(&settings->sigma_paths);
    } else if (is_flag(flag, "keylog")) {
        strings_free(&settings->keylogs);
    } else if (is_flag(flag, "interface")) {
        strings_free(&settings->interfaces);
    }
}

static bool apply(struct settings *settings, const struct flag *flag, char *value,
                  struct problem *problem) {
    struct buffer name = {0};
    buffer_printf(&name, "--%s", flag->name);
    struct reading_place at = {NULL, buffer_string(&name), problem};
    bool is_valid = true;
    if (flag->key) {
        is_valid = set_key(settings, flag, &at, slice_of(value ? value : "true"));
    } else if (is_flag(flag, "read")) {
        *ARRAY_ADD(settings->files.items, settings->files.count) = string_copy(slice_of(value));
    } else if (is_flag(flag, "baseline")) {
        int choice = read_choice(&at, &(struct node){.text = value}, NAMES("yaml", "nftables"));
        settings->baseline = choice ? BASELINE_NFTABLES : BASELINE_YAML;
        is_valid = choice >= 0;
    }
    buffer_free(&name);
    return is_valid;
}

static bool explain_usage(int code, const char *word, struct problem *problem) {
    const char *nearest = NULL;
    int len = (int)strcspn(word, "="); /* what follows may be a password */
    char name[64];
    slice_to_string(slice_make(word + strspn(word, "-"), (size_t)len - strspn(word, "-")), name,
                    sizeof name);
    if (code == ':') {
        return FAIL(problem, "%.*s needs a value; see egret --help", len, word);
    }
    if (optopt > 0 && optopt < LONG_ONLY) {
        return FAIL(problem, "unknown option -%c; see egret --help", optopt);
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        keep_nearest(name, flags[i].name, &nearest);
    }
    return FAIL(problem, "cannot use %.*s like this; did you mean --%s? See egret --help", len,
                word, nearest);
}

static const struct flag *flag_of(int code) {
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (code == flags[i].letter || code == LONG_ONLY + (int)i) {
            return &flags[i];
        }
    }
    return NULL;
}

static bool choose_input(struct settings *settings, const bool *seen, struct problem *problem) {
    if (settings->files.count && seen[flag_of('i') - flags]) {
        return FAIL(problem, "-r and -i cannot be combined; run egret once for each");
    }
    if (settings->files.count) { /* so that a sensor's configuration can be tried on a capture */
        strings_free(&settings->interfaces);
    }
    return true;
}

bool options_apply(struct settings *settings, int argc, char **argv, bool finds_config,
                   struct problem *problem) {
    struct option options[COUNT_OF(flags) + 1] = {{0}};
    bool seen[COUNT_OF(flags)] = {false};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        options[i] =
            (struct option){flags[i].name, flags[i].takes ? required_argument : no_argument, NULL,
                            LONG_ONLY + (int)i};
    }
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, "+:c:r:i:o:h", options, NULL)) != -1;) {
        const struct flag *flag = flag_of(code);
        if (!flag) {
            return explain_usage(code, argv[optind - 1], problem);
        }
        if (finds_config && is_flag(flag, "config")) {
            if (settings->config_path) {
                return FAIL(
                    problem,
                    "-c is given twice, and egret reads one configuration file; join the two");
            }
            settings->config_path = string_copy(slice_of(optarg));
        }
        settings->action = flag->action ? flag->action : settings->action;
        if (!finds_config && !seen[flag - flags]) {
            clear_list(settings, flag);
        }
        seen[flag - flags] = true;
        if (!finds_config && !apply(settings, flag, flag->takes ? optarg : NULL, problem)) {
            return false;
        }
    }
    if (optind < argc) {
        const char *word = strchr(argv[optind], '@') || strstr(argv[optind], "://")
                               ? "..."
                               : argv[optind]; /* it may hold a password */
        return FAIL(
            problem,
            "unexpected argument \"%s\"; each capture needs its own -r, or give their folder",
            word);
    }
    return choose_input(settings, seen, problem);
}
