#include "redis.h"

#include "system/os.h"
#include "writer.h"

struct redis {
    struct destination destination;
    struct redis_url url;
    char *sentinel_password;
    struct redis_writer writer;
    bool was_health_refused;
};

static void explain_denial(const struct redis_writer *writer, const char *consequence,
                           struct problem *problem) {
    static const char *const kinds[REDIS_TARGETS] = {"stream", "list", "channel"};
    struct buffer names = {0};
    for (size_t i = 0; i < REDIS_TARGETS; i++) {
        if (writer->denied & TARGET_BIT(i)) {
            buffer_printf(&names, "%sthe %s %s", names.len ? " or " : "", kinds[i],
                          writer->names[i]);
        }
    }
    problem_set(problem,
                "NOPERM this user may not write to %s%s; docs/redis.md has the ACL that "
                "egret needs",
                buffer_string(&names), consequence);
    buffer_free(&names);
}

bool writer_may_deliver(const struct redis_writer *writer, struct problem *problem) {
    unsigned keeping = writer->wanted & ~TARGET_BIT(TARGET_CHANNEL);
    if ((keeping ? keeping : writer->wanted) & ~writer->denied) {
        return true;
    }
    explain_denial(writer, "", problem);
    return false;
}

/* Cloud logins last minutes, and a helper writes the next one to the file. A file that cannot be
 * read now, as when only root may, leaves the password as it is. */
static void renew_password(struct redis *redis, const char *path, char **password,
                           struct redis_login *login) {
    char *latest = path ? file_read_secret(path, &(struct problem){""}) : NULL;
    if (latest && strcmp(latest, *password) != 0) {
        char *old = *password;
        login->password = *password = latest;
        latest = old;
        router_reset(&redis->writer.router);
    }
    if (latest) {
        explicit_bzero(latest, strlen(latest));
    }
    free(latest);
}

static void renew_passwords(struct redis *redis) {
    struct redis_writer *writer = &redis->writer;
    renew_password(redis, writer->settings->password_file, &redis->url.password,
                   &writer->router.login);
    renew_password(redis, writer->settings->sentinel.password_file, &redis->sentinel_password,
                   &writer->router.sentinels.login);
}

/* Any node of a Cluster can publish, so the channel's connection is free to follow the health. */
bool redis_ask(struct destination *destination, bool is_on_health, const char *const *words,
               struct resp_answer *answer, struct problem *problem) {
    struct redis *redis = CONTAINER_OF(destination, struct redis, destination);
    struct redis_router *router = &redis->writer.router;
    struct resp_commands commands = {0};
    renew_passwords(redis);
    resp_command(&commands, words);
    bool is_done = router_send(router, is_on_health ? TARGET_CHANNEL : TARGET_STREAM, &commands,
                               answer, problem);
    if (!is_done && !is_on_health) {
        router_reset(router);
    }
    resp_commands_free(&commands);
    return is_done;
}

/* A stream, since every sensor's ACL allows XADD. It has room for two rounds of 1,000 sensors. */
static void announce(struct destination *destination, struct slice health) {
    struct redis *redis = CONTAINER_OF(destination, struct redis, destination);
    struct buffer key = {0};
    struct resp_answer answer = {0};
    struct problem problem;
    char *text = string_copy(health);
    buffer_printf(&key, "%s" HEALTH_SUFFIX, redis->writer.names[TARGET_STREAM]);
    if (redis->writer.wanted & ~redis->writer.denied & TARGET_BIT(TARGET_STREAM) &&
        !redis_ask(destination, true,
                   NAMES("XADD", buffer_string(&key), "MAXLEN", "~", "2000", "*", "health", text),
                   &answer, &problem) &&
        answer.reply && !redis->was_health_refused) {
        redis->was_health_refused = true;
        log_note(
            "a console will show this sensor as silent, since Redis refuses its health in %s: %s",
            buffer_string(&key), problem.text);
    }
    freeReplyObject(answer.reply);
    buffer_free(&key);
    free(text);
}

static bool send_batch(struct destination *destination, const struct finding_batch *batch,
                       struct send_report *report) {
    struct redis *redis = CONTAINER_OF(destination, struct redis, destination);
    struct redis_writer *writer = &redis->writer;
    renew_passwords(redis);
    if (!(writer->settings->exactly_once ? write_by_script : write_plainly)(writer, batch,
                                                                            report)) {
        /* Also after an error reply: the name may lead to a new primary by now. */
        router_reset(&writer->router);
        return false;
    }
    if (writer->denied) {
        explain_denial(writer, ", so findings go only to the rest", &report->warning);
        report->counts[REDIS_PARTIAL] = batch->count;
    }
    return true;
}

static void free_redis(struct destination *destination) {
    struct redis *redis = CONTAINER_OF(destination, struct redis, destination);
    router_reset(&redis->writer.router);
    finding_queue_drop(&redis->writer.delivered, redis->writer.delivered.count);
    dialler_free(destination->dialler);
    redis_url_free(&redis->url);
    if (redis->sentinel_password) {
        explicit_bzero(redis->sentinel_password, strlen(redis->sentinel_password));
    }
    free(redis->sentinel_password);
    free(redis);
}

static const struct destination_type redis_type = {
    .key = "redis",
    .title = "Redis",
    .spool_option = "--spool",
    .spool_metric = "spool",
    .counters =
        {
            [REDIS_PARTIAL] = {"partial", "the ACL kept from the stream, the list or the channel"},
            [REDIS_REPLAYED] = {"replayed", "Redis had lost, and was sent again"},
            [REDIS_LOST] = {"lost", "Redis had lost, and could not be sent again", .is_loss = true},
        },
    .announce = announce,
    .send = send_batch,
    .free = free_redis,
};

/* Replaces the password if there is a file. */
static bool read_password(const char *path, char **password, struct problem *problem) {
    if (path) {
        free(*password);
        *password = file_read_secret(path, problem);
    }
    return !path || *password;
}

struct destination *redis_new(const struct redis_settings *settings, struct problem *problem) {
    const struct delivery_settings *delivery = &settings->delivery;
    struct redis *redis = allocate(sizeof *redis);
    struct redis_writer *writer = &redis->writer;
    struct tls_client *tls = NULL;
    redis->destination = (struct destination){&redis_type, delivery, redis->url.shown};
    if (!redis_url_parse(delivery->url, settings->sentinel.master ? SENTINEL_PORT : REDIS_PORT,
                         &redis->url, problem) ||
        !read_password(settings->password_file, &redis->url.password, problem) ||
        !read_password(settings->sentinel.password_file, &redis->sentinel_password, problem) ||
        (redis->url.uses_tls && !(tls = tls_client_new(&delivery->tls, "redis", problem)))) {
        free_redis(&redis->destination);
        return NULL;
    }
    redis->destination.dialler =
        dialler_new(tls, false, (int64_t)delivery->timeout_seconds * SECOND);
    writer->settings = settings;
    writer->names[TARGET_STREAM] = settings->stream;
    writer->names[TARGET_LIST] = settings->list;
    writer->names[TARGET_CHANNEL] = settings->channel;
    for (size_t i = 0; i < REDIS_TARGETS; i++) {
        writer->wanted |= *writer->names[i] ? TARGET_BIT(i) : 0;
    }
    router_init(&writer->router, settings, &redis->url, redis->sentinel_password,
                redis->destination.dialler);
    return &redis->destination;
}
