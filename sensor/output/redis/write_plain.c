#include "writer.h"

static void add_finding(const struct redis_writer *writer, enum redis_target target,
                        struct slice finding, struct resp_commands *commands) {
    static const char *const verbs[REDIS_TARGETS] = {"XADD", "RPUSH", "PUBLISH"};
    resp_begin(commands, target == TARGET_STREAM ? 8 : 3);
    resp_add(commands, slice_of(verbs[target]));
    resp_add(commands, slice_of(writer->names[target]));
    if (target == TARGET_STREAM) {
        resp_add(commands, SLICE("MAXLEN"));
        resp_add(commands, SLICE("~"));
        resp_add_number(commands, writer->settings->stream_length);
        resp_add(commands, SLICE("*"));
        resp_add(commands, SLICE("finding"));
    }
    resp_add(commands, finding);
}

/* Frees the commands. A refusal by the ACL is noted, and is no failure. */
static bool send_to(struct redis_writer *writer, enum redis_target target,
                    struct resp_commands *commands, size_t *done, struct problem *problem) {
    struct resp_answer answer = {0};
    bool is_sent = router_send(&writer->router, target, commands, &answer, problem);
    bool is_denied = slice_starts(resp_error(answer.reply), "NOPERM");
    writer->denied |= is_denied ? TARGET_BIT(target) : 0;
    *done = answer.done;
    freeReplyObject(answer.reply);
    resp_commands_free(commands);
    return is_sent || is_denied;
}

static bool trim_list(struct redis_writer *writer, struct problem *problem) {
    struct resp_commands commands = {0};
    char start[24];
    size_t done;
    SET_TEXT(start, "-%zu", writer->settings->list_length);
    resp_command(&commands, NAMES("LTRIM", writer->names[TARGET_LIST], start, "-1"));
    return send_to(writer, TARGET_LIST, &commands, &done, problem);
}

/* Leaves out what this target has confirmed, so that trouble with another does not flood it. */
static bool add_new(struct redis_writer *writer, enum redis_target target,
                    const struct finding_batch *batch, struct problem *problem) {
    struct resp_commands commands = {0};
    size_t first = batch_first_new(batch, &writer->confirmed[target]);
    size_t done;
    if (first == batch->count || writer->denied & TARGET_BIT(target)) {
        return true;
    }
    for (size_t i = first; i < batch->count; i++) {
        add_finding(writer, target, batch->findings[i], &commands);
    }
    bool is_sent = send_to(writer, target, &commands, &done, problem);
    progress_advance(&writer->confirmed[target], batch, first + done);
    return is_sent;
}

static bool write_target(struct redis_writer *writer, enum redis_target target,
                         const struct finding_batch *batch, struct problem *problem) {
    if (!(writer->wanted & TARGET_BIT(target))) {
        return true;
    }
    writer->denied &= ~TARGET_BIT(target);
    if (target != TARGET_LIST) {
        return add_new(writer, target, batch, problem);
    }
    /* The first trim finds out whether the ACL lets the list be kept to its length. */
    return trim_list(writer, problem) && add_new(writer, target, batch, problem) &&
           trim_list(writer, problem);
}

static bool ping(struct redis_writer *writer, struct problem *problem) {
    struct resp_commands commands = {0};
    struct resp_answer answer = {0};
    resp_command(&commands, NAMES("PING"));
    bool is_alive = router_send(&writer->router, TARGET_STREAM, &commands, &answer, problem) ||
                    slice_starts(resp_error(answer.reply), "NOPERM");
    freeReplyObject(answer.reply);
    resp_commands_free(&commands);
    return is_alive;
}

bool write_plainly(struct redis_writer *writer, const struct finding_batch *batch,
                   struct send_report *report) {
    struct problem *problem = &report->failure;
    if (!batch->count) {
        return ping(writer, problem);
    }
    writer->denied &= ~TARGET_BIT(TARGET_CHANNEL);
    return write_target(writer, TARGET_STREAM, batch, problem) &&
           write_target(writer, TARGET_LIST, batch, problem) &&
           writer_may_deliver(writer, problem) &&
           write_target(writer, TARGET_CHANNEL, batch, problem) &&
           writer_may_deliver(writer, problem);
}
