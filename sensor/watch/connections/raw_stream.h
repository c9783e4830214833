/* Traffic that is no HTTP exchange: raw TCP and WebSocket messages. Each of the two is one transfer
 * for as long as the connection's route stays the same. */
#pragma once

#include "connection.h"
#include "watch/transfers/transfer.h"

/* The session's events. */
void stream_raw(void *context, enum side side, struct slice bytes);
void stream_websocket(void *context, enum side side, struct slice bytes, bool ends_message);
void stream_gap(void *context, enum side side);

/* That of the raw bytes; NULL if the client is no agent. */
struct transfer *stream_transfer(struct connection *connection);
void stream_stray(struct connection *connection, enum side side, struct slice bytes);
/* What follows an upgrade goes to the receiver of the request that asked for it. */
void stream_follow_upgrade(const struct transfer *request);
/* Passes on what the connection's access has raised. */
void stream_note_access(struct connection *connection);
/* One side's first bytes, to name the protocol by. */
struct slice stream_sample(const struct connection *connection, enum side side);
/* Ends all that is open. More bytes may follow, on another route. */
void stream_close(struct connection *connection);
