/* Cuts a reply into the JSON objects in it, as it arrives: server-sent events, lines of JSON, the
 * binary frames of Bedrock, or one value that may be an array of events. The first bytes tell
 * which, since some servers send no Content-Type. */
#pragma once

#include "base/buffer.h"

#define LONGEST_EVENT (4 * MIB)

typedef void event_handler(void *context, struct slice event);

enum framing { FRAMING_UNKNOWN, FRAMING_LINES, FRAMING_WHOLE, FRAMING_BINARY };

/* Start with event_splitter_of(). */
struct event_splitter {
    enum framing framing;
    struct buffer held; /* a line, a frame, or the whole */
    struct buffer data; /* of an event that has several lines */
    size_t cuts;        /* events that were too long, and frames that were damaged */
};

struct event_splitter event_splitter_of(struct budget *budget);
void events_add(struct event_splitter *events, struct slice bytes, event_handler *take,
                void *context);
/* Hands over what is left, and frees it. More may then follow, in any framing. */
void events_end(struct event_splitter *events, event_handler *take, void *context);
