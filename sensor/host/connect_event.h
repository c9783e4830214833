/* What the kernel program reports of each TCP connection that this host opens. */
#pragma once

#include <linux/types.h>

struct connect_event {
    __u8 source[16], destination[16]; /* IPv4 in its mapped form */
    __u16 source_port, destination_port;
    __u32 pid, uid;
    __u64 network_namespace; /* its cookie */
    char name[16];
};
