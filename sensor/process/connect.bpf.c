/* Runs in the kernel as a process sends a SYN: the ports are chosen by then, and the packet has not
 * left. All that a finding shows is gathered here, since the process may be gone a moment later.
 *
 * The structs name only the fields that are read; libbpf finds their offsets in the running kernel.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "connect_event.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
    unsigned int inum;
};
struct net {
    struct ns_common ns;
};
typedef struct {
    struct net *net;
} possible_net_t;
struct in6_addr {
    __u8 unused[16];
};
struct sock_common {
    __u32 skc_daddr, skc_rcv_saddr;
    __u16 skc_dport, skc_num;
    unsigned short skc_family;
    possible_net_t skc_net;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct qstr {
    const unsigned char *name;
};
struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};
struct vfsmount {
    struct dentry *mnt_root;
};
struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};
struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};
struct file {
    struct path f_path;
};
struct mm_struct {
    unsigned long arg_start, arg_end;
    struct file *exe_file;
};
struct kernfs_node {
    const char *name;
};
struct cgroup_subsys_state {
    struct cgroup_subsys_state *parent;
    struct cgroup *cgroup;
};
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};
struct css_set {
    struct cgroup *dfl_cgrp;
};
struct task_struct {
    struct task_struct *group_leader;
    struct mm_struct *mm;
    struct css_set *cgroups;
    char comm[16];
};
#pragma clang attribute pop

enum { IPV4_FAMILY = 2, DEEPEST_PATH = 24 };

/* The kernel lends the functions that read its memory only to programs under a licence that it
 * knows to be compatible with its own. */
char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 8 << 20);
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} lost SEC(".maps");

static __always_inline void set_mapped(__u8 address[16], __u32 ipv4) {
    __builtin_memset(address, 0, 10);
    address[10] = address[11] = 0xff;
    __builtin_memcpy(address + 12, &ipv4, 4);
}

static __always_inline void read_socket(struct connect_event *event, struct sock_common *socket) {
    if (BPF_CORE_READ(socket, skc_family) == IPV4_FAMILY) {
        set_mapped(event->source, BPF_CORE_READ(socket, skc_rcv_saddr));
        set_mapped(event->destination, BPF_CORE_READ(socket, skc_daddr));
    } else {
        bpf_core_read(event->source, 16, &socket->skc_v6_rcv_saddr);
        bpf_core_read(event->destination, 16, &socket->skc_v6_daddr);
    }
    event->source_port = BPF_CORE_READ(socket, skc_num);
    event->destination_port = bpf_ntohs(BPF_CORE_READ(socket, skc_dport));
    event->network_namespace = BPF_CORE_READ(socket, skc_net.net, ns.inum);
}

static __always_inline void read_path(struct connect_event *event, struct file *file) {
    struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
    struct mount *mount =
        (void *)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
    event->path_len = event->path_is_whole = 0;
    for (int depth = 0; depth < DEEPEST_PATH && event->path_len < EVENT_PATH_SIZE; depth++) {
        struct mount *outer = BPF_CORE_READ(mount, mnt_parent);
        struct dentry *parent = BPF_CORE_READ(entry, d_parent);
        if (entry != BPF_CORE_READ(mount, mnt.mnt_root) && entry != parent) {
            long len =
                bpf_probe_read_kernel_str(&event->path[event->path_len & (EVENT_PATH_SIZE - 1)],
                                          EVENT_PATH_SIZE, BPF_CORE_READ(entry, d_name.name));
            event->path_len += len > 0 ? len : EVENT_PATH_SIZE;
            entry = parent;
        } else if (outer != mount) {
            entry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = outer;
        } else {
            event->path_is_whole = 1;
            return;
        }
    }
}

static __always_inline void read_arguments(struct connect_event *event, struct mm_struct *memory) {
    unsigned long start = BPF_CORE_READ(memory, arg_start);
    unsigned long len = BPF_CORE_READ(memory, arg_end) - start;
    len = len < EVENT_ARGUMENTS_SIZE ? len : EVENT_ARGUMENTS_SIZE;
    event->arguments_len = bpf_probe_read_user(event->arguments, len, (void *)start) == 0 ? len : 0;
}

static __always_inline void read_cgroups(struct connect_event *event, struct cgroup *group) {
    for (int level = 0; level < EVENT_CGROUP_LEVELS; level++) {
        bpf_probe_read_kernel_str(event->cgroups[level], EVENT_CGROUP_SIZE,
                                  BPF_CORE_READ(group, kn, name));
        group = BPF_CORE_READ(group, self.parent, cgroup);
    }
}

SEC("fentry/tcp_connect")
int on_connect(const __u64 *arguments) {
    struct task_struct *task = (void *)bpf_get_current_task();
    struct connect_event *event = bpf_ringbuf_reserve(&events, sizeof *event, 0);
    if (!event) {
        __u64 *count = bpf_map_lookup_elem(&lost, &(__u32){0});
        if (count) {
            __sync_fetch_and_add(count, 1);
        }
        return 0;
    }
    event->pid = bpf_get_current_pid_tgid() >> 32;
    event->uid = (__u32)bpf_get_current_uid_gid();
    BPF_CORE_READ_STR_INTO(&event->name, task, group_leader, comm);
    read_socket(event, (void *)arguments[0]);
    read_path(event, BPF_CORE_READ(task, mm, exe_file));
    read_arguments(event, BPF_CORE_READ(task, mm));
    read_cgroups(event, BPF_CORE_READ(task, cgroups, dfl_cgrp));
    bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
    return 0;
}
