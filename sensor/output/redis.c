#include "redis.h"

#include <errno.h>
#include <hiredis.h>
#include <inttypes.h>

#include "redis_socket.h"
#include "system/os.h"

/* With this first line, Redis 7 refuses the script before any write when it is out of memory. The
 * checks come first for the same reason: a finding goes to all of its keys or to none. */
#define SCRIPT_FLAGS "#!lua\n"
static const char script[] = SCRIPT_FLAGS
    "local stream_length, list_length, channel = ARGV[1], ARGV[2], ARGV[3]\n"
    "local function check(key, wanted, ...)\n"
    "  local kind = wanted and redis.call('TYPE', key).ok or 'none'\n"
    "  if kind ~= 'none' and kind ~= wanted then\n"
    "    return redis.error_reply('WRONGTYPE ' .. key .. ' is a ' .. kind .. ', not a ' .. "
    "wanted)\n"
    "  elseif redis.acl_check_cmd and not redis.acl_check_cmd(...) then\n"
    "    return redis.error_reply('NOPERM ' .. (...) .. ' on ' .. key .. ' is not allowed')\n"
    "  end\n"
    "end\n"
    "local refusal = check(KEYS[1], 'string', 'SET', KEYS[1], '0')\n"
    "  or stream_length ~= '0' and check(KEYS[2], 'stream', 'XADD', KEYS[2], '*', 'f', 'v')\n"
    "  or list_length ~= '0' and check(KEYS[3], 'list', 'RPUSH', KEYS[3], 'v')\n"
    "  or channel ~= '' and check(channel, nil, 'PUBLISH', channel, 'v')\n"
    "if refusal then return refusal end\n"
    "local mark = tonumber(redis.call('GET', KEYS[1]) or 0)\n"
    "for i = 4, #ARGV, 2 do\n"
    "  if tonumber(ARGV[i]) > mark then\n"
    "    local finding = ARGV[i + 1]\n"
    "    if stream_length ~= '0' then\n"
    "      redis.call('XADD', KEYS[2], 'MAXLEN', '~', stream_length, '*', 'finding', finding)\n"
    "    end\n"
    "    if list_length ~= '0' then redis.call('RPUSH', KEYS[3], finding) end\n"
    "    redis.call('SET', KEYS[1], ARGV[i], 'EX', 30 * 86400)\n"
    "    if channel ~= '' then redis.call('PUBLISH', channel, finding) end\n"
    "  end\n"
    "end\n"
    "if list_length ~= '0' then redis.call('LTRIM', KEYS[3], '-' .. list_length, -1) end\n"
    "return 1\n";

enum { SCRIPT_ARGUMENTS = 9, NUMBER_SIZE = 24 };

struct redis {
    const struct redis_settings *settings;
    struct redis_url url;
    struct redis_dialler dialler;
    pthread_mutex_t lock; /* guards `context` against redis_interrupt() */
    redisContext *context;
    size_t awaited;      /* replies */
    bool predates_flags; /* Redis 6 */
};

struct redis *redis_new(const struct redis_settings *settings, struct problem *problem) {
    struct redis *redis = allocate(sizeof *redis);
    redis->settings = settings;
    pthread_mutex_init(&redis->lock, NULL);
    bool is_sound = redis_url_parse(settings->url, &redis->url, problem);
    if (is_sound && settings->password_file) {
        free(redis->url.password);
        redis->url.password = file_read_secret(settings->password_file, problem);
        is_sound = redis->url.password != NULL;
    }
    if (!is_sound) {
        redis_free(redis);
        return NULL;
    }
    return redis;
}

static void set_context(struct redis *redis, redisContext *context) {
    pthread_mutex_lock(&redis->lock);
    redisFree(redis->context);
    redis->context = context;
    pthread_mutex_unlock(&redis->lock);
    redis->awaited = 0;
}

void redis_free(struct redis *redis) {
    if (redis) {
        set_context(redis, NULL);
        redis_url_free(&redis->url);
        free(redis);
    }
}

const char *redis_name(const struct redis *redis) {
    return redis->url.shown;
}

void redis_interrupt(struct redis *redis) {
    atomic_store(&redis->dialler.is_interrupted, true);
    pthread_mutex_lock(&redis->lock);
    if (redis->context) {
        shutdown(redis->context->fd, SHUT_RDWR);
    }
    pthread_mutex_unlock(&redis->lock);
}

bool redis_owns(const struct redis *redis, const struct endpoint *server, uint16_t local_port) {
    return server->port == redis->url.port && redis_dialled(&redis->dialler, server, local_port);
}

/* The format is always a literal: data goes through %s and %b, which hiredis sends as they are. */
static void queue_command(struct redis *redis, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    require_memory(redisvAppendCommand(redis->context, format, arguments) == REDIS_OK ? redis
                                                                                      : NULL);
    va_end(arguments);
    redis->awaited++;
}

static const char *remedy_for(struct slice error) {
    static const char *const remedies[][2] = {
        {"NOAUTH", "; give the password in the URL or in redis.password_file"},
        {"WRONGPASS", "; check the user and the password"},
        {"NOPERM", "; docs/operations.md has the ACL that egret needs"},
        {"WRONGTYPE", "; delete that key, or name another under `redis`"},
        {"OOM", "; raise maxmemory, or lower redis.stream_length"},
        {"READONLY", "; point egret at the primary"},
        {"MOVED", "; Redis Cluster is not supported"},
        {"CROSSSLOT", "; Redis Cluster is not supported"},
        {"ERR unknown command", "; if scripts are switched off, set redis.exactly_once to false"},
    };
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        if (slice_starts(error, remedies[i][0])) {
            return remedies[i][1];
        }
    }
    return "";
}

/* Some errors quote the command's arguments, and one of those may be the password. */
static void explain_error(struct redis *redis, struct slice error, struct problem *problem) {
    size_t len = size_min(size_min(slice_find(error, SLICE(", with args")),
                                   slice_find(error, slice_of(redis->url.password))),
                          200);
    redis->predates_flags |= slice_contains(error, "near '#'");
    problem_set(problem, "%.*s%s", (int)len, error.data, remedy_for(error));
}

static bool collect_replies(struct redis *redis, struct problem *problem) {
    for (; redis->awaited; redis->awaited--) {
        void *received = NULL;
        if (redisGetReply(redis->context, &received) != REDIS_OK) {
            bool timed_out = redis->context->err == REDIS_ERR_IO && errno == EAGAIN;
            return FAIL(problem, "%s", timed_out ? "no answer in time" : redis->context->errstr);
        }
        redisReply *reply = received;
        bool is_error = reply->type == REDIS_REPLY_ERROR;
        if (is_error) {
            explain_error(redis, slice_make(reply->str, reply->len), problem);
        }
        freeReplyObject(reply);
        if (is_error) {
            return false;
        }
    }
    return true;
}

static bool connect_and_log_in(struct redis *redis, struct problem *problem) {
    const struct redis_url *url = &redis->url;
    time_t seconds = (time_t)redis->settings->timeout_seconds;
    int fd = redis_dial(&redis->dialler, url, seconds * SECOND, problem);
    if (fd < 0) {
        return false;
    }
    set_context(redis, require_memory(redisConnectFd(fd)));
    if (redisSetTimeout(redis->context, (struct timeval){seconds, 0}) != REDIS_OK ||
        atomic_load(&redis->dialler.is_interrupted)) {
        return FAIL(problem, "the connection was given up");
    }
    if (url->user) {
        queue_command(redis, "AUTH %s %s", url->user, url->password ? url->password : "");
    } else if (url->password) {
        queue_command(redis, "AUTH %s", url->password);
    }
    if (url->database) {
        queue_command(redis, "SELECT %u", url->database);
    }
    queue_command(redis, "PING"); /* without a login, a long command gets no useful error */
    return collect_replies(redis, problem);
}

struct command {
    size_t count;
    const char *values[SCRIPT_ARGUMENTS + 2 * BATCH_FINDINGS];
    size_t lens[SCRIPT_ARGUMENTS + 2 * BATCH_FINDINGS];
    char numbers[SCRIPT_ARGUMENTS + 2 * BATCH_FINDINGS][NUMBER_SIZE];
};

static void add_argument(struct command *command, struct slice value) {
    command->values[command->count] = (const char *)value.data;
    command->lens[command->count++] = value.len;
}

static void add_number(struct command *command, uint64_t number) {
    snprintf(command->numbers[command->count], NUMBER_SIZE, "%" PRIu64, number);
    add_argument(command, slice_of(command->numbers[command->count]));
}

/* Named after the first key in use, so that one ACL pattern covers both. */
static void make_mark_key(const struct redis_settings *settings, const struct redis_batch *batch,
                          struct buffer *key) {
    const char *stored = *settings->stream ? settings->stream : settings->list;
    buffer_printf(key, "%s:mark:", *stored ? stored : settings->channel);
    for (size_t i = 0; i < RUN_ID_SIZE; i++) {
        buffer_printf(key, "%02x", batch->run[i]);
    }
}

static void queue_script(struct redis *redis, const struct redis_batch *batch) {
    const struct redis_settings *settings = redis->settings;
    struct command *command = allocate(sizeof *command);
    struct buffer mark = {0};
    make_mark_key(settings, batch, &mark);
    add_argument(command, SLICE("EVAL"));
    add_argument(command,
                 slice_from(slice_of(script), redis->predates_flags ? strlen(SCRIPT_FLAGS) : 0));
    add_number(command, 3);
    add_argument(command, buffer_slice(&mark));
    add_argument(command, *settings->stream ? slice_of(settings->stream) : buffer_slice(&mark));
    add_argument(command, *settings->list ? slice_of(settings->list) : buffer_slice(&mark));
    add_number(command, *settings->stream ? settings->stream_length : 0);
    add_number(command, *settings->list ? settings->list_length : 0);
    add_argument(command, slice_of(settings->channel));
    for (size_t i = 0; i < batch->count; i++) {
        add_number(command, batch->numbers[i]);
        add_argument(command, batch->findings[i]);
    }
    require_memory(redisAppendCommandArgv(redis->context, (int)command->count, command->values,
                                          command->lens) == REDIS_OK
                       ? redis
                       : NULL);
    redis->awaited++;
    buffer_free(&mark);
    free(command);
}

static void queue_plain(struct redis *redis, const struct redis_batch *batch) {
    const struct redis_settings *settings = redis->settings;
    for (size_t i = 0; i < batch->count; i++) {
        struct slice finding = batch->findings[i];
        if (*settings->stream) {
            queue_command(redis, "XADD %s MAXLEN ~ %d * finding %b", settings->stream,
                          (int)settings->stream_length, finding.data, finding.len);
        }
        if (*settings->list) {
            queue_command(redis, "RPUSH %s %b", settings->list, finding.data, finding.len);
        }
        if (*settings->channel) {
            queue_command(redis, "PUBLISH %s %b", settings->channel, finding.data, finding.len);
        }
    }
    if (*settings->list) {
        queue_command(redis, "LTRIM %s -%d -1", settings->list, (int)settings->list_length);
    }
}

bool redis_send(struct redis *redis, const struct redis_batch *batch, struct problem *problem) {
    bool is_sent = redis->context || connect_and_log_in(redis, problem);
    if (is_sent && !batch->count) {
        queue_command(redis, "PING");
    } else if (is_sent) {
        (redis->settings->exactly_once ? queue_script : queue_plain)(redis, batch);
    }
    is_sent = is_sent && collect_replies(redis, problem);
    if (!is_sent) { /* also after an error reply: the name may lead to a new primary by now */
        set_context(redis, NULL);
    }
    return is_sent;
}
