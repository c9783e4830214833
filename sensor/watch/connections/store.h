/* What a data store's replies hold, written as a table for the agent to remember. */
#pragma once

#include "watch/transfers/transfer.h"

/* The session's events. */
bool store_reply_begin(void *context, void *exchange, const char *protocol);
void store_reply_data(void *context, void *exchange, enum store_part part, struct slice name,
                      struct slice value);
