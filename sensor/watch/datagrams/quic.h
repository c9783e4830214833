/* QUIC stays closed, but its first packets name the server, and its sizes can raise a suspicion. */
#pragma once

#include "watch/watcher.h"

void quic_init(struct watcher *watcher);
/* Whether the datagram belongs to a connection whose hello was seen. If that hello makes an agent
 * of the client, the event gets a reference to it. */
bool quic_datagram(struct watcher *watcher, struct rule_event *event, const struct party *client,
                   struct ownership ownership, struct slice payload);
