/* The things that a message can be, for transfer.c alone. Each `_begin` does nothing if the
 * message is not of its kind. */
#pragma once

#include "conversation/part.h"
#include "transfer.h"
#include "watch/connections/connection.h"

/* transfer_send.c */
void send_begin(struct transfer *transfer, enum side side, const struct message_info *message);
void send_end(struct transfer *transfer, enum side side);

/* transfer_read.c */
void read_begin(struct transfer *transfer, enum side side, const struct message_info *message);
void read_data(struct transfer *transfer, enum side side, struct slice bytes);
void read_flush(struct transfer *transfer);
/* Bytes of the reply itself. */
void read_reply(struct transfer *transfer, struct slice bytes);
/* What follows is a reply of its own. */
void read_next_reply(struct transfer *transfer);
/* The same for its limit, but small replies are remembered together. */
void read_join_next_reply(struct transfer *transfer);
void read_end(struct transfer *transfer);

/* transfer_trigger.c */
void trigger_begin(struct transfer *transfer, enum side side, const struct message_info *message);

/* transfer_login.c. The last two need `transfer->login`. */
void login_begin(struct transfer *transfer, enum side side, const struct message_info *message);
void login_data(struct transfer *transfer, enum side side, struct slice bytes);
void login_end(struct transfer *transfer);

/* transfer_talk.c. Unless it says otherwise, each of the later ones needs `transfer->talk`. */
void talk_begin(struct transfer *transfer, enum side side, const struct message_info *message);
void talk_data(struct transfer *transfer, enum side side, struct slice bytes);
void talk_gap(struct transfer *transfer, enum side side);
void talk_flush(struct transfer *transfer);
void talk_end_reply(struct transfer *transfer);
void talk_close(struct transfer *transfer);
/* For any transfer. Ends the request's search, and says whether it was to a model or to MCP. */
bool talk_end_request(struct transfer *transfer);
/* For any transfer. False unless the request was a call to an MCP server. */
bool talk_sent_call(const struct transfer *transfer, struct part *call);
