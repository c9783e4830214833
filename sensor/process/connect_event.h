/* What the kernel program reports of each TCP connection that this host opens. */
#pragma once

#include <linux/types.h>

enum {
    EVENT_PATH_SIZE = 256,
    EVENT_ARGUMENTS_SIZE = 512,
    EVENT_CGROUP_SIZE = 96,
    EVENT_CGROUP_LEVELS = 2
};

struct connect_event {
    __u8 source[16], destination[16]; /* IPv4 in its mapped form */
    __u16 source_port, destination_port;
    __u32 pid, uid;
    __u32 network_namespace; /* its inode */
    __u32 path_len, arguments_len;
    __u32 path_is_whole;
    char name[16];
    char cgroups[EVENT_CGROUP_LEVELS][EVENT_CGROUP_SIZE]; /* the process's, and its parent */
    char arguments[EVENT_ARGUMENTS_SIZE];                 /* parted by NULs */
    /* The executable's name, then its folders up to the root, each ended by a NUL. Twice the size
     * that is used, which lets the verifier see that every write fits. */
    char path[2 * EVENT_PATH_SIZE];
};
