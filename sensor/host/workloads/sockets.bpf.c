/* Runs in the kernel, on the cgroup of the workloads, and only observes. It says whose each
 * connection is, and copies what passes a container's loopback, which no interface of the host
 * sees. Being tied to sockets, it needs no word of namespaces that come and go. */
#include <linux/bpf.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "sockets_event.h"

enum { TCP = 6, UDP = 17, SYN = 2, PROCEED = 1, LOOPBACK_INDEX = 1, LARGEST_PACKET = 65600 };
#define CLAIM_INTERVAL 1000000000ULL

struct socket_facts {
    __u64 network_namespace;
    __u32 is_client;
};

struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct socket_facts);
} sockets SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 32768);
    __type(key, struct claim_event);
    __type(value, __u64);
} claimed_at SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4 << 20);
} claims SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 32 << 20);
} loopback SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct shared_state);
} shared SEC(".maps");

/* Before Linux 6.15, a program that sees packets cannot ask for their namespace. */
static __always_inline void note_socket(void *context, struct bpf_sock *socket, int is_client) {
    struct socket_facts *facts =
        socket ? bpf_sk_storage_get(&sockets, socket, 0, BPF_SK_STORAGE_GET_F_CREATE) : 0;
    if (facts) {
        facts->network_namespace = bpf_get_netns_cookie(context);
        facts->is_client = is_client;
    }
}

SEC("cgroup/sock_create")
int on_create(struct bpf_sock *socket) {
    note_socket(socket, socket, 0);
    return PROCEED;
}

SEC("sockops")
int on_opening(struct bpf_sock_ops *call) {
    __u32 op = call->op;
    if (op == BPF_SOCK_OPS_TCP_CONNECT_CB || op == BPF_SOCK_OPS_PASSIVE_ESTABLISHED_CB) {
        note_socket(call, call->sk, op == BPF_SOCK_OPS_TCP_CONNECT_CB);
    }
    return PROCEED;
}

/* Returns the TCP flags, if there are any. */
static __always_inline int read_ends(struct __sk_buff *packet, int is_sent,
                                     struct socket_ends *ends) {
    __u8 *source = is_sent ? ends->local : ends->remote;
    __u8 *destination = is_sent ? ends->remote : ends->local;
    __u8 start[10] = {0};
    __u16 ports[2] = {0};
    __u8 flags = 0;
    __u32 header_len = 40;
    bpf_skb_load_bytes(packet, 0, start, sizeof start);
    if (start[0] >> 4 == 4) {
        header_len = (start[0] & 15) * 4;
        ends->transport = start[9];
        source[10] = source[11] = destination[10] = destination[11] = 0xff;
        bpf_skb_load_bytes(packet, 12, source + 12, 4);
        bpf_skb_load_bytes(packet, 16, destination + 12, 4);
    } else {
        ends->transport = start[6];
        bpf_skb_load_bytes(packet, 8, source, 16);
        bpf_skb_load_bytes(packet, 24, destination, 16);
    }
    if (ends->transport == TCP || ends->transport == UDP) {
        bpf_skb_load_bytes(packet, header_len, ports, sizeof ports);
    }
    if (ends->transport == TCP) {
        bpf_skb_load_bytes(packet, header_len + 13, &flags, 1);
    }
    ends->local_port = bpf_ntohs(ports[!is_sent]);
    ends->remote_port = bpf_ntohs(ports[is_sent]);
    return flags;
}

static __always_inline int claim(struct claim_event *event, int is_opening) {
    __u64 now = bpf_ktime_get_ns();
    const __u64 *before = bpf_map_lookup_elem(&claimed_at, event);
    if (before && now - *before < CLAIM_INTERVAL && !is_opening) {
        return 1;
    }
    return bpf_ringbuf_output(&claims, event, sizeof *event, 0) == 0 &&
           bpf_map_update_elem(&claimed_at, event, &now, BPF_ANY) == 0;
}

/* The verifier wants the size of a record to be a constant. */
static __always_inline int copy_into(struct __sk_buff *packet, const struct loopback_event *head,
                                     const __u64 room) {
    struct loopback_event *event = bpf_ringbuf_reserve(&loopback, sizeof *event + room, 0);
    if (!event) {
        return 0;
    }
    __u64 len = head->wire_len;
    barrier_var(len);
    len = len > room ? room : len;
    barrier_var(len);
    *event = *head;
    event->len = len && bpf_skb_load_bytes(packet, 0, event + 1, len) == 0 ? len : 0;
    bpf_ringbuf_submit(event, 0);
    return 1;
}

static __always_inline int copy(struct __sk_buff *packet, const struct loopback_event *head) {
    if (head->wire_len <= 256) {
        return copy_into(packet, head, 256);
    }
    if (head->wire_len <= 2048) {
        return copy_into(packet, head, 2048);
    }
    return head->wire_len <= 16384 ? copy_into(packet, head, 16384)
                                   : copy_into(packet, head, LARGEST_PACKET);
}

/* Loopback is copied at the client's socket alone, in both directions. That gives each packet once,
 * and to the container that asked. Where no opening was seen, the higher port is the client's. */
static __always_inline int is_client(const struct bpf_sock *socket,
                                     const struct socket_facts *facts,
                                     const struct socket_ends *ends) {
    if (facts && ends->transport == TCP) {
        return facts->is_client != 0;
    }
    return socket->state != BPF_TCP_LISTEN &&
           (socket->dst_port || ends->local_port >= ends->remote_port) &&
           (ends->transport != TCP || ends->local_port > ends->remote_port);
}

static __always_inline int observe(struct __sk_buff *packet, int is_sent) {
    __u32 zero = 0;
    struct shared_state *state = bpf_map_lookup_elem(&shared, &zero);
    struct bpf_sock *socket = packet->sk;
    socket = socket ? bpf_sk_fullsock(socket) : 0;
    if (!state || !socket) {
        return PROCEED;
    }
    const struct socket_facts *facts = bpf_sk_storage_get(&sockets, socket, 0, 0);
    struct claim_event event = {{bpf_sk_cgroup_id(socket), facts ? facts->network_namespace : 0}};
    int flags = read_ends(packet, is_sent, &event.ends);
    int is_told = 1;
    if (packet->ifindex != LOOPBACK_INDEX ||
        event.owner.network_namespace == state->own_namespace) {
        is_told = claim(&event, flags & SYN);
    } else if (is_client(socket, facts, &event.ends)) {
        struct loopback_event head = {event.owner, bpf_ktime_get_ns(), 0, packet->len};
        __u32 asked = socket->dst_ip4;
        __builtin_memcpy(head.asked_ipv4, &asked, sizeof asked);
        head.asked_port = is_sent && asked ? socket->dst_port : 0;
        is_told = copy(packet, &head);
    }
    if (!is_told) {
        __sync_fetch_and_add(&state->losses, 1);
    }
    return PROCEED;
}

SEC("cgroup_skb/egress")
int on_sent(struct __sk_buff *packet) {
    return observe(packet, 1);
}

SEC("cgroup_skb/ingress")
int on_received(struct __sk_buff *packet) {
    return observe(packet, 0);
}
