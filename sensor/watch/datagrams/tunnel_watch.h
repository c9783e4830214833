/* Measures the distinct data that an agent sends in one domain's names, or in pings to one host.
 * Each event has an agent. */
#pragma once

#include "watch/watcher.h"

void tunnel_watch_init(struct watcher *watcher);
/* The event's `dns_name` was asked for, with this type. */
void tunnel_watch_name(struct watcher *watcher, struct rule_event event, uint16_t type);
void tunnel_watch_echo(struct watcher *watcher, struct rule_event event, struct slice payload);
