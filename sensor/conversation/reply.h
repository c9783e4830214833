/* The parts in a reply of a model or an MCP server, streamed or not. A call is handed over when the
 * reply ends, with its pieces joined. */
#pragma once

#include "base/work.h"
#include "events.h"
#include "part.h"

enum { MOST_CALLS = 128 };

struct joined_call {
    size_t index;
    struct buffer tool, id, arguments;
};

/* Start with reply_reader_init(). */
struct reply_reader {
    struct event_splitter events;
    struct part_sink *sink;
    struct allowance *allowance;
    bool wants_code;  /* the agent runs what its model writes */
    bool is_known;    /* some event had the shape of a wire format */
    size_t strangers; /* events that had none, before any that had */
    size_t call_bytes;
    struct buffer calls; /* a row of struct joined_call */
    struct buffer answer;
    struct buffer id; /* by which a later request may continue it */
};

void reply_reader_init(struct reply_reader *reply, struct part_sink *sink,
                       struct allowance *allowance, struct budget *budget);
/* False once it is clear that the reply is no model's and no MCP server's. */
bool reply_read(struct reply_reader *reply, struct slice bytes);
/* More may follow, as on a WebSocket. Returns how many events and calls were cut or left out. */
size_t reply_end(struct reply_reader *reply);
void reply_reader_free(struct reply_reader *reply);
