/* The sections `redis`, `syslog` and `webhook`. */
#include "keys.h"
#include "output/redis/node_list.h"
#include "output/redis/redis_url.h"

#define AT(member) offsetof(struct settings, member)

static bool read_redis_url(const struct reading_place *at, const struct node *node,
                           const struct key *key, void *value) {
    struct redis_url url;
    struct problem problem;
    if (!read_string(at, node, key, value)) {
        return false;
    }
    bool is_valid = redis_url_parse(node->text, REDIS_PORT, &url, &problem);
    redis_url_free(&url);
    return is_valid || BAD_VALUE(at, node, "%s", problem.text);
}

/* The value is not quoted back. */
static bool read_web_url(const struct reading_place *at, const struct node *node,
                         const struct key *key, void *value) {
    char shown[SERVER_TEXT_SIZE];
    struct problem problem;
    return read_string(at, node, key, value) && (webhook_url_parse(node->text, shown, &problem) ||
                                                 BAD_VALUE(at, node, "%s", problem.text));
}

static bool read_variable(const char *name, value_reader *read, char **value,
                          struct problem *problem) {
    struct node node = {.text = getenv(name)};
    return !node.text || !*node.text ||
           read(&(struct reading_place){NULL, name, problem}, &node, NULL, value);
}

bool read_delivery_environment(struct settings *settings, struct problem *problem) {
    return read_variable("EGRET_REDIS_URL", read_redis_url, &settings->redis.delivery.url,
                         problem) &&
           read_variable("EGRET_WEBHOOK_URL", read_web_url, &settings->webhook.delivery.url,
                         problem);
}

static bool read_least_level(const struct reading_place *at, const struct node *node,
                             const struct key *key, void *value) {
    (void)key;
    return read_level(at, node, value);
}

/* The value is not quoted back: it may be a URL with a password. */
static bool read_nodes(const struct reading_place *at, const struct node *node,
                       const struct key *key, void *value) {
    struct server_address server;
    if (node_length(node) >= MOST_CONFIGURED_NODES) {
        return BAD_VALUE(at, node, "more than %d; a few are enough to find the rest",
                         MOST_CONFIGURED_NODES - 1);
    }
    if (!read_strings(at, node, key, value)) {
        return false;
    }
    for (size_t i = 0; i < node_length(node); i++) {
        if (!server_address_parse(slice_of(node_item(node, i)->text), REDIS_PORT, &server)) {
            return BAD_VALUE(at, node_item(node, i),
                             "write host[:port]; the scheme and the password are the URL's");
        }
    }
    return true;
}

static bool read_syslog_url(const struct reading_place *at, const struct node *node,
                            const struct key *key, void *value) {
    struct syslog_url url;
    struct problem problem;
    return read_string(at, node, key, value) && (syslog_url_parse(node->text, &url, &problem) ||
                                                 BAD_VALUE(at, node, "%s", problem.text));
}

static bool read_format(const struct reading_place *at, const struct node *node,
                        const struct key *key, void *value) {
    int choice = read_choice(at, node, NAMES("json", "ocsf"));
    (void)key;
    *(enum format *)value = choice ? FORMAT_OCSF : FORMAT_JSON;
    return choice >= 0;
}

static bool read_facility(const struct reading_place *at, const struct node *node,
                          const struct key *key, void *value) {
    static const unsigned codes[] = {1, 3, 4, 10, 16, 17, 18, 19, 20, 21, 22, 23};
    int choice = read_choice(at, node,
                             NAMES("user", "daemon", "auth", "authpriv", "local0", "local1",
                                   "local2", "local3", "local4", "local5", "local6", "local7"));
    (void)key;
    *(unsigned *)value = choice >= 0 ? codes[choice] : 0;
    return choice >= 0;
}

static bool read_framing(const struct reading_place *at, const struct node *node,
                         const struct key *key, void *value) {
    int choice = read_choice(at, node, NAMES("length", "newline"));
    (void)key;
    *(bool *)value = choice == 1;
    return choice >= 0;
}

/* The keys of a struct delivery_settings that lies at `base`, but for its URL. */
#define IN(base, member) ((base) + offsetof(struct delivery_settings, member))
// clang-format off
#define DELIVERY_KEYS(base)                                                      \
    {"format", read_format, IN(base, format)},                                   \
    {"ca_file", read_string, IN(base, tls.ca_file)},                             \
    {"cert_file", read_string, IN(base, tls.cert_file)},                         \
    {"key_file", read_string, IN(base, tls.key_file)},                           \
    {"server_name", read_string, IN(base, tls.server_name)},                     \
    QUEUE_KEYS(base)
#define QUEUE_KEYS(base)                                                         \
    {"timeout_seconds", read_number, IN(base, timeout_seconds), 1, 600},         \
    {"drain_seconds", read_number, IN(base, drain_seconds), 0, 86400},           \
    {"queue_bytes", read_number, IN(base, queue_bytes), 16 * KIB, 65536 * MIB},  \
    {"spool", read_string, IN(base, spool)},                                     \
    {"spool_bytes", read_number, IN(base, spool_bytes), 16 * KIB, 1048576 * MIB}
// clang-format on

static const struct key sentinel_keys[] = {
    {"master", read_string, AT(redis.sentinel.master)},
    {"user", read_string, AT(redis.sentinel.user)},
    {"password_file", read_string, AT(redis.sentinel.password_file)},
    {0},
};

const struct key redis_keys[] = {
    {"url", read_redis_url, AT(redis.delivery.url)},
    {"password_file", read_string, AT(redis.password_file)},
    {"nodes", read_nodes, AT(redis.nodes)},
    {"sentinel", read_section, 0, .inner = sentinel_keys},
    {"stream", read_string, AT(redis.stream)},
    {"stream_length", read_number, AT(redis.stream_length), 1, 1000000000},
    {"channel", read_string, AT(redis.channel)},
    {"list", read_string, AT(redis.list)},
    {"list_length", read_number, AT(redis.list_length), 1, 1000000000},
    {"exactly_once", read_flag, AT(redis.exactly_once)},
    {"replay_bytes", read_number, AT(redis.replay_bytes), 0, 1024 * MIB},
    DELIVERY_KEYS(AT(redis.delivery)),
    {0},
};

const struct key syslog_keys[] = {
    {"url", read_syslog_url, AT(syslog.delivery.url)},
    {"facility", read_facility, AT(syslog.facility)},
    {"framing", read_framing, AT(syslog.ends_with_newline)},
    {"message_bytes", read_number, AT(syslog.message_bytes), 480, 65000},
    DELIVERY_KEYS(AT(syslog.delivery)),
    {0},
};

const struct key webhook_keys[] = {
    {"url", read_web_url, AT(webhook.delivery.url)},
    {"level", read_least_level, AT(webhook.level)},
    {"dashboard_url", read_web_url, AT(webhook.dashboard_url)},
    {"ca_file", read_string, AT(webhook.delivery.tls.ca_file)},
    QUEUE_KEYS(AT(webhook.delivery)),
    {0},
};

void set_delivery_defaults(struct settings *settings) {
    static const struct delivery_settings usual = {.format = FORMAT_JSON,
                                                   .timeout_seconds = 5,
                                                   .drain_seconds = 30,
                                                   .queue_bytes = 32 * MIB,
                                                   .spool_bytes = 1024 * MIB};
    settings->redis = (struct redis_settings){.delivery = usual,
                                              .stream = string_copy(SLICE("egret:findings")),
                                              .channel = string_copy(SLICE("egret:findings")),
                                              .list = string_copy(NO_BYTES),
                                              .stream_length = 100000,
                                              .list_length = 100000,
                                              .replay_bytes = 8 * MIB,
                                              .exactly_once = true};
    settings->webhook = (struct webhook_settings){usual, LEVEL_HIGH};
    /* local0, and a size within rsyslog's default. */
    settings->syslog = (struct syslog_settings){usual, .facility = 16, .message_bytes = 8000};
}

void visit_delivery_paths(struct settings *settings, path_visitor *visit, const char *context) {
    struct delivery_settings *all[] = {&settings->redis.delivery, &settings->syslog.delivery,
                                       &settings->webhook.delivery};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        visit(context, &all[i]->spool);
        visit(context, &all[i]->tls.ca_file);
        visit(context, &all[i]->tls.cert_file);
        visit(context, &all[i]->tls.key_file);
    }
    visit(context, &settings->redis.password_file);
    visit(context, &settings->redis.sentinel.password_file);
}

/* Whoever names a certificate believes that the connection is encrypted. */
static bool check_tls(const struct delivery_settings *delivery, const char *section,
                      const char *scheme, struct problem *problem) {
    const struct tls_files *tls = &delivery->tls;
    return !delivery->url || slice_starts_nocase(slice_of(delivery->url), scheme) ||
           !(tls->ca_file || tls->cert_file || tls->key_file || tls->server_name) ||
           FAIL(problem, "%s: there are settings for TLS, but the URL does not use it; write %s",
                section, scheme);
}

static bool check_redis(const struct redis_settings *redis, struct problem *problem) {
    if (redis->delivery.spool && !redis->delivery.url) {
        return FAIL(problem,
                    "--spool holds findings for Redis; give --redis too, or use syslog.spool");
    }
    if (redis->delivery.url && !*redis->stream && !*redis->channel && !*redis->list) {
        return FAIL(problem, "redis: stream, channel and list are all empty; name one of them");
    }
    if (*redis->list && strcmp(redis->list, redis->stream) == 0) {
        return FAIL(problem,
                    "redis: the list and the stream cannot share the key \"%s\"; rename one",
                    redis->list);
    }
    if (!redis->sentinel.master && (redis->sentinel.user || redis->sentinel.password_file)) {
        return FAIL(
            problem,
            "redis.sentinel: `master` is missing; give the name that the Sentinels monitor");
    }
    return check_tls(&redis->delivery, "redis", "rediss://", problem);
}

bool check_deliveries(const struct settings *settings, struct problem *problem) {
    const struct delivery_settings *syslog = &settings->syslog.delivery;
    if (syslog->spool && !syslog->url) {
        return FAIL(problem, "syslog.spool holds findings for a syslog server; give --syslog too");
    }
    if (syslog->spool &&
        slice_equal(slice_of(syslog->spool), slice_of(settings->redis.delivery.spool))) {
        return FAIL(problem, "Redis and syslog cannot share a spool; give each its own folder");
    }
    return check_redis(&settings->redis, problem) &&
           check_tls(syslog, "syslog", "tls://", problem) &&
           check_tls(&settings->webhook.delivery, "webhook", "https://", problem);
}

static void free_path(const char *context, char **path) {
    (void)context;
    free(*path);
}

void free_delivery_settings(struct settings *settings) {
    struct redis_settings *redis = &settings->redis;
    char *strings[] = {redis->delivery.url,
                       redis->delivery.tls.server_name,
                       redis->stream,
                       redis->channel,
                       redis->list,
                       redis->sentinel.master,
                       redis->sentinel.user,
                       settings->webhook.delivery.url,
                       settings->webhook.dashboard_url,
                       settings->syslog.delivery.url,
                       settings->syslog.delivery.tls.server_name};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        free(strings[i]);
    }
    visit_delivery_paths(settings, free_path, NULL);
    strings_free(&redis->nodes);
}
