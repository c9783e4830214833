/* Sending commands in Redis's protocol, and reading the replies with hiredis's parser. */
#pragma once

#include <hiredis.h>

#include "output/net/net_client.h"

/* Commands that are sent together. All zeros is none. */
struct resp_commands {
    struct buffer bytes;
    size_t *starts;
    size_t count;
};

/* Starts a command; `words` counts its name too. Each word is then added as it is, with its
 * length, so no text can become a command. */
void resp_begin(struct resp_commands *commands, size_t words);
void resp_add(struct resp_commands *commands, struct slice word);
void resp_add_number(struct resp_commands *commands, uint64_t number);
/* A whole command. `words` ends with NULL. */
void resp_command(struct resp_commands *commands, const char *const *words);
void resp_commands_free(struct resp_commands *commands);

/* All zeros to start with. */
struct resp_answer {
    size_t done;             /* how many commands worked, before the first that did not */
    redisReply *reply;       /* that one's error, or else the last reply */
    char start_of_giant[96]; /* of an answer that was too long to take */
};

/* Sends the commands from `answer->done` on, each after ASKING if `is_asking`. An error reply is
 * an answer too; false means that there was none, and that the connection is closed. */
bool resp_exchange(struct net_client *client, const struct resp_commands *commands, bool is_asking,
                   struct resp_answer *answer, struct problem *problem);
/* The same for one command. The caller frees the reply with freeReplyObject(). */
redisReply *resp_call(struct net_client *client, const char *const *words, struct problem *problem);

/* These take any reply and NULL too, and give nothing if it has another shape. */
struct slice resp_error(const redisReply *reply);
struct slice resp_text(const redisReply *reply);
uint64_t resp_number(const redisReply *reply); /* also one that comes as text */
const redisReply *resp_item(const redisReply *array, size_t index);
/* From an array of names and values in turn. */
const redisReply *resp_field(const redisReply *array, const char *name);
