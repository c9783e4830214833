#include "resp.h"

#include <inttypes.h>

#include "base/text.h"
#include "system/os.h"

/* The largest real answer is the map of a Cluster whose slots are scattered. */
#define LARGEST_ANSWER (16 * MIB)

void resp_begin(struct resp_commands *commands, size_t words) {
    *ARRAY_ADD(commands->starts, commands->count) = commands->bytes.len;
    buffer_printf(&commands->bytes, "*%zu\r\n", words);
}

void resp_add(struct resp_commands *commands, struct slice word) {
    buffer_printf(&commands->bytes, "$%zu\r\n", word.len);
    buffer_add(&commands->bytes, word);
    buffer_add_text(&commands->bytes, "\r\n");
}

void resp_add_number(struct resp_commands *commands, uint64_t number) {
    char digits[24];
    SET_TEXT(digits, "%" PRIu64, number);
    resp_add(commands, slice_of(digits));
}

void resp_command(struct resp_commands *commands, const char *const *words) {
    size_t count = 0;
    while (words[count]) {
        count++;
    }
    resp_begin(commands, count);
    for (size_t i = 0; i < count; i++) {
        resp_add(commands, slice_of(words[i]));
    }
}

void resp_commands_free(struct resp_commands *commands) {
    buffer_free(&commands->bytes);
    free(commands->starts);
}

static bool write_commands(struct net_client *client, const struct resp_commands *commands,
                           size_t first, bool is_asking, struct problem *problem) {
    struct buffer out = {.secret = commands->bytes.secret};
    for (size_t i = first; i < commands->count; i++) {
        size_t end = i + 1 < commands->count ? commands->starts[i + 1] : commands->bytes.len;
        buffer_add_text(&out, is_asking ? "*1\r\n$6\r\nASKING\r\n" : "");
        buffer_add(&out, slice_range(buffer_slice(&commands->bytes), commands->starts[i], end));
    }
    struct slice rest = buffer_slice(&out);
    enum io_result result =
        net_client_write(client, &rest, dialler_deadline(client->dialler), problem);
    buffer_free(&out);
    return result == IO_DONE;
}

struct reply_source {
    struct net_client *client;
    redisReader *parser;
    struct buffer received;
    int64_t deadline;
};

static redisReply *read_reply(struct reply_source *source, struct problem *problem) {
    void *reply = NULL;
    while (redisReaderGetReply(source->parser, &reply) == REDIS_OK && !reply &&
           source->received.len < LARGEST_ANSWER) {
        size_t old = source->received.len;
        if (net_client_read(source->client, &source->received, source->deadline, problem) !=
            IO_DONE) {
            return NULL;
        }
        struct slice fresh = slice_from(buffer_slice(&source->received), old);
        redisReaderFeed(source->parser, (const char *)fresh.data, fresh.len);
    }
    if (!reply) {
        problem_set(problem, "the answer is not Redis's (%s); check the port",
                    source->parser->err ? source->parser->errstr : "too long");
    }
    return reply;
}

/* Replies after an error are read too, so that the connection stays in step. */
static bool read_replies(struct reply_source *source, size_t count, bool is_asking,
                         struct resp_answer *answer, struct problem *problem) {
    bool has_failed = false;
    for (size_t i = 0; i < (is_asking ? 2 * count : count); i++) {
        redisReply *reply = read_reply(source, problem);
        if (!reply) {
            return false;
        }
        bool is_for_asking = is_asking && i % 2 == 0;
        if (is_for_asking && resp_error(reply).len) { /* not to be taken for the command's error */
            problem_set(problem, "%.200s; a Cluster needs +asking in the ACL", reply->str);
            freeReplyObject(reply);
            return false;
        }
        if (has_failed || is_for_asking) {
            freeReplyObject(reply);
            continue;
        }
        freeReplyObject(answer->reply);
        answer->reply = reply;
        has_failed = reply->type == REDIS_REPLY_ERROR;
        answer->done += !has_failed;
    }
    return true;
}

bool resp_exchange(struct net_client *client, const struct resp_commands *commands, bool is_asking,
                   struct resp_answer *answer, struct problem *problem) {
    bool is_answered = write_commands(client, commands, answer->done, is_asking, problem);
    if (is_answered) {
        struct reply_source source = {client, require_memory(redisReaderCreate()),
                                      .deadline = dialler_deadline(client->dialler)};
        is_answered =
            read_replies(&source, commands->count - answer->done, is_asking, answer, problem);
        if (!is_answered && source.received.len >= LARGEST_ANSWER) {
            slice_to_string(buffer_slice(&source.received), answer->start_of_giant,
                            sizeof answer->start_of_giant);
        }
        redisReaderFree(source.parser);
        buffer_free(&source.received);
    }
    if (!is_answered) {
        net_client_close(client);
        freeReplyObject(answer->reply);
        answer->reply = NULL;
    }
    return is_answered;
}

redisReply *resp_call(struct net_client *client, const char *const *words,
                      struct problem *problem) {
    struct resp_commands commands = {.bytes.secret = true}; /* it may be AUTH */
    struct resp_answer answer = {0};
    resp_command(&commands, words);
    resp_exchange(client, &commands, false, &answer, problem);
    resp_commands_free(&commands);
    return answer.reply;
}

struct slice resp_error(const redisReply *reply) {
    if (!reply || reply->type != REDIS_REPLY_ERROR) {
        return NO_BYTES;
    }
    return reply->len ? slice_make(reply->str, reply->len) : SLICE("ERR");
}

struct slice resp_text(const redisReply *reply) {
    return reply && reply->type == REDIS_REPLY_STRING ? slice_make(reply->str, reply->len)
                                                      : NO_BYTES;
}

uint64_t resp_number(const redisReply *reply) {
    uint64_t number;
    if (reply && reply->type == REDIS_REPLY_INTEGER) {
        return reply->integer > 0 ? (uint64_t)reply->integer : 0;
    }
    return slice_to_number(resp_text(reply), 10, &number) ? number : 0;
}

const redisReply *resp_item(const redisReply *array, size_t index) {
    return array && array->type == REDIS_REPLY_ARRAY && index < array->elements
               ? array->element[index]
               : NULL;
}

const redisReply *resp_field(const redisReply *array, const char *name) {
    for (size_t i = 0; resp_item(array, i); i += 2) {
        if (slice_is(resp_text(resp_item(array, i)), name)) {
            return resp_item(array, i + 1);
        }
    }
    return NULL;
}
