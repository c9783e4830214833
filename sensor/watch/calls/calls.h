/* Tool calls as the rules see them.
 *
 * One call may show in a model's reply, on its way to the tool, and in its result. It is one
 * finding, made from the send if the wire shows that. So a leak in a reply is held until the send
 * or the result is seen, for a minute at most. */
#pragma once

#include "agent/talk/transcript.h"
#include "watch/transfers/transfer.h"

/* Each takes the transfer in which the part was heard. */
void call_asked(struct transfer *transfer, const struct said *call);
void call_answered(struct transfer *transfer, const struct part *result);
/* A call to an MCP server. */
void call_sent(struct transfer *transfer, const struct part *call);
/* Any other request has ended. To an inside service it may be a call; to the outside, it may be
 * what a held call was for. */
void call_look_at_request(struct transfer *transfer);

timer_handler held_call_expire;
