/* UDP and ICMP payloads that leave.
 *
 * Each is searched by itself. Those that show nothing are also joined, for each agent and host,
 * since the sender chooses where to cut. */
#pragma once

#include "watch/watcher.h"

/* Joined payloads are searched `wait` after the first. */
void datagrams_init(struct watcher *watcher, int64_t wait);
void datagrams_finish(struct watcher *watcher);

bool datagram_leaves(const struct policy *policy, const struct endpoint *destination);

static inline bool is_echo_request(uint8_t transport, uint8_t icmp_type) {
    return (transport == TRANSPORT_ICMP && icmp_type == ECHO_REQUEST) ||
           (transport == TRANSPORT_ICMPV6 && icmp_type == ECHO_REQUEST_V6);
}
