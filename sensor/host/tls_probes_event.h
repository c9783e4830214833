/* What the probes report of each key derivation that matters. */
#pragma once

#include <linux/types.h>

enum derivation {
    DERIVES_NOTHING,
    /* TLS 1.3, as a library derives it: `id` is the hash of the handshake so far. */
    DERIVES_EARLY,
    DERIVES_HANDSHAKE,
    DERIVES_DATA,
    /* As in a key log: `id` is the client random. In the order of enum secret_label. */
    LOGS_MASTER,
    LOGS_CLIENT_EARLY,
    LOGS_CLIENT_HANDSHAKE,
    LOGS_SERVER_HANDSHAKE,
    LOGS_CLIENT_DATA,
    LOGS_SERVER_DATA,
    SETS_AES_KEY, /* for whatever purpose */
};

struct tls_probes_event {
    __u8 derivation; /* enum derivation */
    __u8 secret_len;
    __u8 padding[2];
    __u8 secret[48], id[48];
    __u32 pid;                 /* from here on, for an AES key */
    __u64 cgroup, nanoseconds; /* on the monotonic clock */
};
