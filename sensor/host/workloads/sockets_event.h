/* What the kernel program reports of the sockets under the watched cgroup. */
#pragma once

#include <linux/types.h>

struct socket_owner {
    __u64 cgroup;
    __u64 network_namespace; /* its cookie; 0 for a socket that is older than egret */
};

struct socket_ends {
    __u8 local[16], remote[16]; /* IPv4 in its mapped form */
    __u16 local_port, remote_port;
    __u32 transport;
};

struct claim_event {
    struct socket_owner owner;
    struct socket_ends ends;
};

/* An IP packet on a container's loopback. Its bytes follow. */
struct loopback_event {
    struct socket_owner owner;
    __u64 time; /* nanoseconds, on the monotonic clock */
    __u32 len, wire_len;
    /* Where the socket meant to send it, before NAT in its namespace. Port 0 if that is unknown. */
    __u8 asked_ipv4[4];
    __u16 asked_port;
};

/* Mapped by both sides. */
struct shared_state {
    __u64 own_namespace, losses;
};
