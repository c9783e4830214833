/* The parts in the segments of a request: to a model, in any wire format, or to an MCP server. */
#pragma once

#include "part.h"
#include "splitter.h"

/* Whether the segment may hold parts of a conversation. */
bool segment_is_said(const struct segment *segment);
void segment_read_parts(const struct segment *segment, struct part_sink *sink);

/* What the other segments say of the request as a whole. All zeros and a budget to start. */
struct request_notes {
    bool has_messages, is_rpc;
    bool has_observations; /* its stop sequences are a code agent's */
    struct buffer earlier; /* the id of the history that the provider keeps */
    struct buffer method, id, params;
};

void request_notes_init(struct request_notes *notes, struct budget *budget);
/* For every segment. Calls to MCP go to the sink; one that is no item of a batch, at the end. */
void request_notes_add(struct request_notes *notes, const struct segment *segment,
                       struct part_sink *sink);
void request_notes_end(struct request_notes *notes, struct part_sink *sink);
void request_notes_free(struct request_notes *notes);
