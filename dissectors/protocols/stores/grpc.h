/* The messages in one direction of a gRPC call. They come out unpacked, as the exchange's body, and
 * the server's also as rows. */
#pragma once

#include "protocol.h"

struct grpc;

enum grpc_sign { GRPC_NO, GRPC_YES, GRPC_MAYBE /* the head has no type, or that was lost */ };

enum grpc_sign grpc_sign_of(const struct http_head *head);
/* Whether a message plainly starts here. */
bool grpc_starts_message(struct slice bytes);

struct grpc *grpc_new(struct session *session, void *exchange, enum side side);
void grpc_data(struct grpc *self, struct slice bytes);
void grpc_gap(struct grpc *self, size_t len);
/* Gives out what is held. Takes NULL too. */
void grpc_free(struct grpc *self);
