/* Runs in the kernel, at the entry of TLS libraries' key derivation, and only observes. A secret is
 * copied only for a process under the chosen cgroup, and only if its label is that of TLS traffic.
 * The exception is a program without symbols, of which every AES key is copied. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "tls_probes_event.h"

/* The kernel lends its helpers for reading a process only to programs that say so. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* x86-64. C passes arguments in di, si, dx, cx, r8 and r9; Go in ax, bx, cx, di, si and r8 to r11.
 */
struct registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags,
        sp;
};

struct bytes {
    __u64 address, len;
};

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} cgroup SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 21);
} events SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} losses SEC(".maps");

/* Where each thread's latest HMAC key lies; the key itself is not copied. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u64);
    __type(value, struct bytes);
} hmac_keys SEC(".maps");

/* How many AES keys each process and each cgroup has set in this tenth of a second. */
struct pace {
    __u64 tick, count;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, struct pace);
} paces SEC(".maps");

enum { RANDOM_SIZE = 32, LONGEST = 48 };

static __always_inline int is_watched(void) {
    return bpf_current_task_under_cgroup(&cgroup, 0) == 1;
}

static __always_inline int equals(const char *text, const char *wanted, unsigned len) {
    int difference = 0;
#pragma unroll
    for (unsigned i = 0; i < len; i++) {
        difference |= text[i] ^ wanted[i];
    }
    return !difference;
}

#define IS(text, text_len, literal) \
    ((text_len) == sizeof(literal) - 1 && equals(text, literal, sizeof(literal) - 1))

static __always_inline long copy(void *out, __u64 len, __u64 address) {
    return bpf_probe_read_user(out, (__u32)len,
                               (const void *)address); /* NOLINT(performance-no-int-to-ptr) */
}

/* In two steps of a fixed size, which is what the verifier follows best. */
static __always_inline long copy_hash(__u8 *out, struct bytes from) {
    return copy(out, RANDOM_SIZE, from.address) |
           (from.len == LONGEST
                ? copy(out + RANDOM_SIZE, LONGEST - RANDOM_SIZE, from.address + RANDOM_SIZE)
                : 0);
}

static __always_inline void count_loss(void) {
    __u64 *count = bpf_map_lookup_elem(&losses, &(__u32){0});
    if (count) {
        __sync_fetch_and_add(count, 1);
    }
}

static __always_inline int report(enum derivation derivation, struct bytes secret,
                                  struct bytes id) {
    struct tls_probes_event event = {.derivation = derivation, .secret_len = (__u8)secret.len};
    if (derivation == DERIVES_NOTHING || (secret.len != RANDOM_SIZE && secret.len != LONGEST)) {
        return 0;
    }
    if (copy_hash(event.secret, secret) || copy_hash(event.id, id) ||
        bpf_ringbuf_output(&events, &event, sizeof event, 0)) {
        count_loss();
    }
    return 0;
}

static __always_inline enum derivation derivation_of(struct bytes label) {
    char text[sizeof "c hs traffic" - 1] = {0};
    copy(text, sizeof text - 1, label.address);
    copy(text + sizeof text - 1, 1, label.address + label.len - 1);
    if (IS(text, label.len, "c hs traffic")) {
        return DERIVES_HANDSHAKE;
    }
    if (IS(text, label.len, "c ap traffic")) {
        return DERIVES_DATA;
    }
    return IS(text, label.len, "c e traffic") ? DERIVES_EARLY : DERIVES_NOTHING;
}

static __always_inline int is_key_expansion(struct bytes label) {
    char text[sizeof "key expansion" - 1] = {0};
    copy(text, sizeof text, label.address);
    return IS(text, label.len, "key expansion");
}

/* OSSL_PARAM, which is part of OpenSSL 3's public interface. */
struct parameter {
    __u64 name, type, data, size, returned;
};

struct found {
    struct bytes secret, label, hash, seeds[3];
};

static __always_inline int read_parameter(__u64 address, struct found *found) {
    struct parameter parameter = {0};
    char name[8] = {0};
    if (copy(&parameter, sizeof parameter, address) || !parameter.name) {
        return 0;
    }
    bpf_probe_read_user_str(name, sizeof name,
                            (const void *)parameter.name); /* NOLINT(performance-no-int-to-ptr) */
    struct bytes value = {parameter.data, parameter.size};
    if (equals(name, "key", sizeof "key") || equals(name, "secret", sizeof "secret")) {
        found->secret = value;
    } else if (equals(name, "label", sizeof "label")) {
        found->label = value;
    } else if (equals(name, "data", sizeof "data")) {
        found->hash = value;
    } else if (equals(name, "seed", sizeof "seed") && value.len) {
        found->seeds[0] = found->seeds[1];
        found->seeds[1] = found->seeds[2];
        found->seeds[2] = value;
    }
    return 1;
}

/* In TLS 1.2 the seeds are the label, the server's random and the client's. */
SEC("uprobe")
int on_openssl(struct registers *call) {
    enum { MOST_PARAMETERS = 8 };
    struct found found = {0};
    if (!is_watched()) {
        return 0;
    }
    for (__u64 i = 0;
         i < MOST_PARAMETERS && read_parameter(call->cx + i * sizeof(struct parameter), &found);
         i++) {
    }
    if (found.label.len) {
        return report(derivation_of(found.label), found.secret, found.hash);
    }
    return is_key_expansion(found.seeds[0]) ? report(LOGS_MASTER, found.secret, found.seeds[2]) : 0;
}

SEC("uprobe")
int on_nettle_key(struct registers *call) {
    __u64 thread = bpf_get_current_pid_tgid();
    if (is_watched()) {
        bpf_map_update_elem(&hmac_keys, &thread, &(struct bytes){call->dx, call->si}, BPF_ANY);
    }
    return 0;
}

/* Its `info` is: two bytes, the label's length, "tls13 " and the label, the hash's length, the
 * hash. */
SEC("uprobe")
int on_nettle_expand(struct registers *call) {
    enum { LABEL_AT = 3, PREFIX_SIZE = sizeof "tls13 " - 1 };
    __u64 thread = bpf_get_current_pid_tgid();
    const struct bytes *key = is_watched() ? bpf_map_lookup_elem(&hmac_keys, &thread) : 0;
    __u8 len = 0;
    if (!key || copy(&len, 1, call->r9 + LABEL_AT - 1)) {
        return 0;
    }
    struct bytes label = {call->r9 + LABEL_AT + PREFIX_SIZE, len - (__u64)PREFIX_SIZE};
    return report(derivation_of(label), *key,
                  (struct bytes){call->r9 + LABEL_AT + len + 1, key->len});
}

/* Its seventh argument, on the stack, is the server's random and the client's. */
SEC("uprobe")
int on_gnutls_prf(struct registers *call) {
    __u64 randoms = 0;
    if (!is_watched() || !is_key_expansion((struct bytes){call->r8, call->cx}) ||
        copy(&randoms, sizeof randoms, call->sp + 8)) {
        return 0;
    }
    return report(LOGS_MASTER, (struct bytes){call->dx, call->si},
                  (struct bytes){randoms + RANDOM_SIZE, RANDOM_SIZE});
}

/* Go calls it whether or not it keeps a key log, and only with a key log's labels. */
SEC("uprobe")
int on_go(struct registers *call) {
    char start[sizeof "CLIENT_H" - 1] = {0};
    if (!is_watched() || copy(start, sizeof start, call->bx)) {
        return 0;
    }
    enum derivation derivation = DERIVES_NOTHING;
    int is_server = start[0] == 'S';
    if (start[7] == 'R') {
        derivation = LOGS_MASTER;
    } else if (start[7] == 'H' || start[7] == 'T') {
        derivation = (start[7] == 'H' ? LOGS_CLIENT_HANDSHAKE : LOGS_CLIENT_DATA) + is_server;
    }
    return report(derivation, (struct bytes){call->r9, call->r10},
                  (struct bytes){call->di, RANDOM_SIZE});
}

static __always_inline int keeps_pace(__u64 owner, __u64 most) {
    struct pace fresh = {bpf_ktime_get_ns() / 100000000, 1};
    struct pace *pace = bpf_map_lookup_elem(&paces, &owner);
    if (!pace || pace->tick != fresh.tick) {
        bpf_map_update_elem(&paces, &owner, &fresh, BPF_ANY);
        return 1;
    }
    return ++pace->count <= most;
}

/* A program that sets keys without end must leave the ring to the others. */
SEC("uprobe")
int on_aes_key(struct registers *call) {
    enum { SHORT_KEY = 16, OF_PROCESS = 2048, OF_CGROUP = 4096 };
    __u32 bits = (__u32)call->si;
    if (!is_watched() || (bits != 128 && bits != 256)) {
        return 0;
    }
    struct tls_probes_event event = {.derivation = SETS_AES_KEY,
                                     .secret_len = (__u8)(bits / 8),
                                     .pid = (__u32)(bpf_get_current_pid_tgid() >> 32),
                                     .cgroup = bpf_get_current_cgroup_id(),
                                     .nanoseconds = bpf_ktime_get_ns()};
    if (!keeps_pace(~(__u64)event.pid, OF_PROCESS) || !keeps_pace(event.cgroup, OF_CGROUP) ||
        copy(event.secret, SHORT_KEY, call->di) ||
        (bits == 256 && copy(event.secret + SHORT_KEY, SHORT_KEY, call->di + SHORT_KEY)) ||
        bpf_ringbuf_output(&events, &event, sizeof event, 0)) {
        count_loss();
    }
    return 0;
}
