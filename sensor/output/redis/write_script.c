/* Redis keeps a mark for each run: the highest number that it has stored. One script writes the
 * findings and the mark, so they are kept, replicated and lost together. A batch that is sent again
 * thus adds only what is new, and a mark that has gone back tells what a failover has lost. */
#include <inttypes.h>

#include "writer.h"

/* Returns the set of targets that the ACL forbids. Redis 6 cannot tell. */
static const char acl_script[] =
    "local may = redis.acl_check_cmd\n"
    "if not may then return 0 end\n"
    "local stream = may('XADD', ARGV[1], '*', 'f', 'v')\n"
    "local list = may('RPUSH', ARGV[2], 'v') and may('LTRIM', ARGV[2], '0', '0')\n"
    "local channel = may('PUBLISH', ARGV[3], 'v')\n"
    "return (stream and 0 or 1) + (list and 0 or 2) + (channel and 0 or 4)\n";

/* With this first line, Redis 7 refuses the script before any write when it is out of memory. The
 * checks come first for the same reason: a finding goes to all of the script's keys or to none. */
#define SCRIPT_FLAGS "#!lua\n"
static const char store_script[] = SCRIPT_FLAGS
    "local stream_length, list_length, channel, expected = ARGV[1], ARGV[2], ARGV[3], ARGV[4]\n"
    "local function check(key, wanted)\n"
    "  local kind = redis.call('TYPE', key).ok\n"
    "  return kind ~= 'none' and kind ~= wanted and\n"
    "    redis.error_reply('WRONGTYPE ' .. key .. ' is a ' .. kind .. ', not a ' .. wanted)\n"
    "end\n"
    "for _, command in ipairs{{'TYPE', KEYS[2]}, {'GET', KEYS[2]}, {'SET', KEYS[2], '0'}} do\n"
    "  if redis.acl_check_cmd and not redis.acl_check_cmd(unpack(command)) then\n"
    "    return redis.error_reply('NOPERM ' .. command[1] .. ' on the mark is not allowed')\n"
    "  end\n"
    "end\n"
    "local refusal = check(KEYS[2], 'string')\n"
    "  or stream_length ~= '0' and check(KEYS[1], 'stream')\n"
    "  or list_length ~= '0' and check(KEYS[3], 'list')\n"
    "if refusal then return refusal end\n"
    "local mark = tonumber(redis.call('GET', KEYS[2]) or 0)\n"
    "if mark < tonumber(expected) then return {'behind', mark} end\n"
    "local unpublished = 0\n"
    "for i = 5, #ARGV, 2 do\n"
    "  if tonumber(ARGV[i]) > mark then\n"
    "    local finding = ARGV[i + 1]\n"
    "    if stream_length ~= '0' then\n"
    "      redis.call('XADD', KEYS[1], 'MAXLEN', '~', stream_length, '*', 'finding', finding)\n"
    "    end\n"
    "    if list_length ~= '0' then redis.call('RPUSH', KEYS[3], finding) end\n"
    "    redis.call('SET', KEYS[2], ARGV[i], 'EX', 30 * 86400)\n"
    "    if channel ~= '' and type(redis.pcall('PUBLISH', channel, finding)) == 'table' then\n"
    "      unpublished = 1\n"
    "    end\n"
    "  end\n"
    "end\n"
    "if list_length ~= '0' then redis.call('LTRIM', KEYS[3], '-' .. list_length, -1) end\n"
    "return {'unpublished', unpublished}\n";

enum { FIXED_WORDS = 10 }; /* of the command, before the findings */

/* One run of the script. */
struct store {
    unsigned targets;
    const struct finding_batch *batch;
    uint64_t expected; /* nothing is stored if the mark is lower */
    bool is_behind;    /* which it was */
    uint64_t mark;     /* then its value; 0 if there is none */
};

/* The mark is named after this one, so that one ACL pattern covers both. */
static enum redis_target first_of(unsigned targets) {
    return (enum redis_target)__builtin_ctz(targets);
}

static bool has_hash_tag(struct slice key) {
    struct slice inside = slice_from(key, slice_find_byte(key, '{') + 1);
    return slice_at(inside, 0) != '}' && slice_find_byte(inside, '}') < inside.len;
}

/* In a Cluster the mark must lie in its key's slot. The hash tag that puts it there comes last, to
 * leave the start of the name as it is. */
static void make_mark_key(const struct redis_writer *writer, const struct store *store,
                          struct buffer *key) {
    const char *name = writer->names[first_of(store->targets)];
    buffer_printf(key, "%s:mark:", name);
    for (size_t i = 0; i < RUN_ID_SIZE; i++) {
        buffer_printf(key, "%02x", store->batch->run[i]);
    }
    if (writer->router.is_cluster && !has_hash_tag(slice_of(name))) {
        buffer_printf(key, ":{%s}", name);
    }
}

static void make_command(const struct redis_writer *writer, const struct store *store,
                         struct resp_commands *commands) {
    const struct redis_settings *settings = writer->settings;
    bool has_stream = store->targets & TARGET_BIT(TARGET_STREAM);
    bool has_list = store->targets & TARGET_BIT(TARGET_LIST);
    struct buffer mark = {0};
    make_mark_key(writer, store, &mark);
    resp_begin(commands, FIXED_WORDS + 2 * store->batch->count);
    resp_add(commands, SLICE("EVAL"));
    resp_add(commands,
             slice_from(slice_of(store_script), writer->predates_flags ? strlen(SCRIPT_FLAGS) : 0));
    resp_add_number(commands, 3);
    /* A proxy picks the server by the first key, so that is the one which readers ask for. */
    struct slice list = has_list ? slice_of(settings->list) : buffer_slice(&mark);
    resp_add(commands, has_stream ? slice_of(settings->stream) : list);
    resp_add(commands, buffer_slice(&mark));
    resp_add(commands, list);
    resp_add_number(commands, has_stream ? settings->stream_length : 0);
    resp_add_number(commands, has_list ? settings->list_length : 0);
    resp_add(commands,
             slice_of(store->targets & TARGET_BIT(TARGET_CHANNEL) ? settings->channel : ""));
    resp_add_number(commands, store->expected);
    for (size_t i = 0; i < store->batch->count; i++) {
        resp_add_number(commands, store->batch->numbers[i]);
        resp_add(commands, store->batch->findings[i]);
    }
    buffer_free(&mark);
}

static bool run_script(struct redis_writer *writer, struct store *store, struct problem *problem) {
    struct resp_commands commands = {0};
    struct resp_answer answer = {0};
    make_command(writer, store, &commands);
    bool is_run =
        router_send(&writer->router, first_of(store->targets), &commands, &answer, problem);
    writer->predates_flags |= slice_contains(resp_error(answer.reply), "near '#'");
    /* A proxy may hide that there are slots behind it. */
    writer->router.is_cluster |= slice_contains(resp_error(answer.reply), "CROSSSLOT");
    store->is_behind = resp_field(answer.reply, "behind") != NULL;
    store->mark = resp_number(resp_field(answer.reply, "behind"));
    if (resp_number(resp_field(answer.reply, "unpublished"))) {
        writer->denied |= TARGET_BIT(TARGET_CHANNEL);
    }
    freeReplyObject(answer.reply);
    resp_commands_free(&commands);
    return is_run;
}

static bool store_in_step(struct redis_writer *writer, struct store *store,
                          struct problem *problem) {
    return run_script(writer, store, problem) &&
           (!store->is_behind || FAIL(problem, "the primary has changed again"));
}

/* Sends once more what Redis had confirmed and no longer has. Subscribers have had it already. */
static bool replay(struct redis_writer *writer, const struct store *refused,
                   struct send_report *report) {
    struct finding_batch batch;
    struct store store = {refused->targets & ~TARGET_BIT(TARGET_CHANNEL), &batch, refused->mark};
    uint64_t replayed = 0;
    for (finding_queue_peek(&writer->delivered, store.expected, &batch); batch.count;
         finding_queue_peek(&writer->delivered, store.expected, &batch)) {
        if (!store_in_step(writer, &store, &report->failure)) {
            return false;
        }
        store.expected = batch.numbers[batch.count - 1];
        replayed += batch.count;
        report->counts[REDIS_REPLAYED] += batch.count;
    }
    /* Any after those are in the batch that is being sent. */
    uint64_t missing =
        size_less(size_min(refused->expected, writer->delivered_to.number), refused->mark);
    uint64_t lost = size_less(missing, replayed);
    report->counts[REDIS_LOST] += lost;
    writer->confirmed[first_of(store.targets)].number = store.expected;
    log_warning("Redis had lost %" PRIu64 " findings that it had confirmed; %" PRIu64
                " were sent again%s",
                missing, replayed, lost ? ", which is all that redis.replay_bytes holds" : "");
    return true;
}

/* No mark at all, on the very server that had it, says nothing about the findings: it may have
 * been evicted or deleted alone. */
static bool catch_up(struct redis_writer *writer, struct store *store, struct send_report *report) {
    enum redis_target owner = first_of(store->targets);
    if (!store->mark &&
        server_address_equal(&writer->confirmed_by[owner], &writer->router.answered_by)) {
        writer->confirmed[owner].number = 0;
    } else if (!replay(writer, store, report)) {
        return false;
    }
    store->expected = writer->confirmed[owner].number;
    return store_in_step(writer, store, &report->failure);
}

static bool store_in(struct redis_writer *writer, unsigned targets,
                     const struct finding_batch *batch, struct send_report *report) {
    enum redis_target owner = first_of(targets);
    struct progress *confirmed = &writer->confirmed[owner];
    struct store store = {targets, batch};
    if (owner != TARGET_CHANNEL && memcmp(confirmed->run, batch->run, RUN_ID_SIZE) == 0) {
        store.expected = confirmed->number;
    }
    if (!batch->count && !store.expected) {
        return true;
    }
    if (!run_script(writer, &store, &report->failure) ||
        (store.is_behind && !catch_up(writer, &store, report))) {
        return false;
    }
    progress_advance(confirmed, batch, batch->count);
    writer->confirmed_by[owner] = writer->router.answered_by;
    return true;
}

/* In a Cluster the list may lie in another slot than the stream, so it has a mark of its own. */
static bool store_everywhere(struct redis_writer *writer, const struct finding_batch *batch,
                             struct send_report *report) {
    unsigned targets = writer->wanted & ~writer->denied;
    bool is_split = writer->router.is_cluster && targets & TARGET_BIT(TARGET_STREAM);
    unsigned apart = is_split ? targets & TARGET_BIT(TARGET_LIST) : 0;
    return store_in(writer, targets & ~apart, batch, report) &&
           (!apart || store_in(writer, apart, batch, report));
}

/* A proxy wants a key in every script, and Redis refuses a whole script for a forbidden key. So
 * each target is tried as the key in turn. For the channel alone, that is its mark. */
static bool check_acl(struct redis_writer *writer, const struct finding_batch *batch,
                      struct problem *problem) {
    bool is_answered = false;
    bool is_forbidden = true;
    writer->denied = 0;
    for (unsigned left = writer->wanted; left && is_forbidden; left &= left - 1) {
        enum redis_target target = first_of(left);
        struct resp_commands commands = {0};
        struct resp_answer answer = {0};
        struct buffer mark = {0};
        make_mark_key(writer, &(struct store){left, batch}, &mark);
        resp_command(&commands,
                     NAMES("EVAL", acl_script, "1",
                           target == TARGET_CHANNEL ? buffer_string(&mark) : writer->names[target],
                           writer->names[TARGET_STREAM], writer->names[TARGET_LIST],
                           writer->names[TARGET_CHANNEL]));
        is_answered = router_send(&writer->router, target, &commands, &answer, problem);
        struct slice error = resp_error(answer.reply);
        is_forbidden = slice_starts(error, "NOPERM") && slice_contains(error, " key") &&
                       target != TARGET_CHANNEL;
        writer->denied |= is_forbidden ? TARGET_BIT(target)
                                       : (unsigned)resp_number(answer.reply) & writer->wanted;
        freeReplyObject(answer.reply);
        resp_commands_free(&commands);
        buffer_free(&mark);
        if ((is_answered || is_forbidden) && !writer_may_deliver(writer, problem)) {
            return false;
        }
    }
    return is_answered;
}

/* Only the latest run is kept: an earlier one is being sent only while its spool drains. */
static void begin_run(struct redis_writer *writer, const struct finding_batch *batch) {
    struct finding_queue *delivered = &writer->delivered;
    if (memcmp(delivered->run, batch->run, RUN_ID_SIZE) != 0) {
        finding_queue_drop(delivered, delivered->count);
        memcpy(delivered->run, batch->run, RUN_ID_SIZE);
        writer->delivered_to = (struct progress){0};
    }
}

static void keep_for_replay(struct redis_writer *writer, const struct finding_batch *batch) {
    for (size_t i = batch_first_new(batch, &writer->delivered_to); i < batch->count; i++) {
        finding_queue_add(&writer->delivered, batch->numbers[i], batch->findings[i]);
    }
    progress_advance(&writer->delivered_to, batch, batch->count);
    while (writer->delivered.bytes > writer->settings->replay_bytes) {
        finding_queue_drop(&writer->delivered, 1);
    }
}

bool write_by_script(struct redis_writer *writer, const struct finding_batch *batch,
                     struct send_report *report) {
    struct finding_batch check; /* an empty batch looks at the mark of the latest run */
    if (!batch->count) {
        finding_queue_peek(&writer->delivered, UINT64_MAX, &check);
        batch = &check;
    }
    begin_run(writer, batch);
    if (!check_acl(writer, batch, &report->failure) || !store_everywhere(writer, batch, report)) {
        return false;
    }
    keep_for_replay(writer, batch);
    return true;
}
