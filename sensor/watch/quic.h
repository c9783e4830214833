/* QUIC stays closed, but its first packets name the server, and its sizes can raise a suspicion. */
#pragma once

#include "watcher.h"

void quic_init(struct watcher *watcher);
