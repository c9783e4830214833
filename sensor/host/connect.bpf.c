/* Runs in the kernel, on the root cgroup, and only observes. connect() knows the process but not
 * yet the local port; the moment before the SYN knows the ports. The socket carries one to the
 * other. */
#include <linux/bpf.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "connect_event.h"

enum { IPV4_FAMILY = 2, TCP = 6, PROCEED = 1 };

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct connect_event);
} openers SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 20);
} events SEC(".maps");

static __always_inline int note_opener(struct bpf_sock_addr *call) {
    struct connect_event *event =
        call->protocol == TCP
            ? bpf_sk_storage_get(&openers, call->sk, 0, BPF_SK_STORAGE_GET_F_CREATE)
            : 0;
    if (event) {
        event->pid = bpf_get_current_pid_tgid() >> 32;
        event->uid = (__u32)bpf_get_current_uid_gid();
        event->network_namespace = bpf_get_netns_cookie(call);
        bpf_get_current_comm(event->name, sizeof event->name);
    }
    return PROCEED;
}

SEC("cgroup/connect4")
int on_connect4(struct bpf_sock_addr *call) {
    return note_opener(call);
}

SEC("cgroup/connect6")
int on_connect6(struct bpf_sock_addr *call) {
    return note_opener(call);
}

/* The kernel lets a program read these fields only a word at a time, at constant offsets. */
#define WORD(field) (*(volatile __u32 *)&socket->field)
#define COPY_WORDS(to, a, b, c, d) __builtin_memcpy(to, (__u32[4]){a, b, c, d}, 16)
#define ITEM(field, n) (*(volatile __u32 *)&socket->field[n])
#define COPY_IPV6(to, field) \
    COPY_WORDS(to, ITEM(field, 0), ITEM(field, 1), ITEM(field, 2), ITEM(field, 3))
#define COPY_IPV4(to, field) COPY_WORDS(to, 0, 0, bpf_htonl(0xffff), WORD(field))

SEC("sockops")
int before_syn(struct bpf_sock_ops *socket) {
    struct bpf_sock *full = socket->op == BPF_SOCK_OPS_TCP_CONNECT_CB ? socket->sk : 0;
    struct connect_event *event = full ? bpf_sk_storage_get(&openers, full, 0, 0) : 0;
    if (!event) {
        return PROCEED;
    }
    COPY_IPV6(event->source, local_ip6);
    COPY_IPV6(event->destination, remote_ip6);
    if (socket->family == IPV4_FAMILY) {
        COPY_IPV4(event->source, local_ip4);
        COPY_IPV4(event->destination, remote_ip4);
    }
    event->source_port = WORD(local_port);
    event->destination_port = bpf_ntohl(WORD(remote_port));
    bpf_ringbuf_output(&events, event, sizeof *event, 0);
    return PROCEED;
}
