/* The wire formats. Each knows its own shapes, and passes over all others, so none has to be told
 * from a host or a path. To add one, write its file and give it a row below. */
#pragma once

#include "base/json_value.h"
#include "base/text.h"
#include "conversation/part.h"

struct reply_reader;

#define WIRE_FORMATS(X) X(chat) X(responses) X(anthropic) X(gemini) X(bedrock)

/* `item` is a message of a request, or a block of its content. True if it was a call or a result.
 */
typedef bool item_reader(const struct json_record *item, struct part_sink *sink);
/* `event` is a whole reply, or one event of a stream. True if it has this format's shape. */
typedef bool event_reader(const struct json_record *event, struct reply_reader *reply);

#define X(name)                   \
    item_reader name##_read_item; \
    event_reader name##_read_event;
WIRE_FORMATS(X)
#undef X
event_reader mcp_read_event;

/* For the formats. */

/* Hands over the part, with the text of `content`: a string, blocks of text, or any other JSON. */
void part_emit(struct part_sink *sink, struct part part, struct json_token content);
/* The same for the arguments of a call, which are an object or JSON in a string. */
void call_emit(struct part_sink *sink, struct json_token tool, struct json_token id,
               struct json_token arguments);
/* A part for each tool that is defined in this value. */
void definitions_emit(struct part_sink *sink, struct json_token tools);

/* A piece of a call in a reply. Pieces with one index are joined; NO_INDEX is a whole call. */
#define NO_INDEX SIZE_MAX
struct call_piece {
    size_t index;
    struct slice tool, id;
    struct json_token arguments;
};

void reply_add_call(struct reply_reader *reply, struct call_piece piece);
void reply_add_text(struct reply_reader *reply, struct json_token text);
/* The id by which a later request may continue this reply. */
void reply_set_id(struct reply_reader *reply, struct json_token id);
struct part_sink *reply_sink(struct reply_reader *reply);
size_t index_of(struct json_token number);
