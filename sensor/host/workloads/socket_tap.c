#include "socket_tap.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/helper.h"
#include "sockets_event.h"
#include "system/os.h"
#include "system/privilege.h"

enum { PROGRAMS = 4, LINK_TYPE_RAW = 101, MOST_CLAIMS_AT_ONCE = 65536, STOP = -1 };

struct socket_tap {
    struct live_tap source;
    struct containers *containers;
    struct bpf_object *object;
    struct bpf_link *links[PROGRAMS];
    struct ring_buffer *claims, *loopback;
    struct shared_state *shared;
    const struct frame_sink *sink;
    size_t claims_taken;
    struct frame *wanted;
    struct buffer bytes;
    struct container looped_in;
};

static struct container *owner_of(struct socket_tap *tap, struct socket_owner owner) {
    bool is_on_host = owner.network_namespace == tap->shared->own_namespace;
    return containers_find(tap->containers, owner.cgroup, owner.network_namespace, is_on_host);
}

static int on_claim(void *context, void *data, size_t size) {
    struct socket_tap *tap = context;
    struct claim_event event;
    struct reader r = reader_of(slice_make(data, size));
    read_into(&r, &event, sizeof event);
    struct container *container = owner_of(tap, event.owner);
    struct claim claim = {(uint8_t)event.ends.transport,
                          {.port = event.ends.local_port},
                          {.port = event.ends.remote_port},
                          container};
    memcpy(&claim.local.address, event.ends.local, sizeof event.ends.local);
    memcpy(&claim.remote.address, event.ends.remote, sizeof event.ends.remote);
    if (container) {
        if (!address_is_loopback(&claim.local.address)) {
            container->addresses[address_is_v4(&claim.local.address)] = claim.local.address;
        }
        tap->sink->claim(tap->sink->context, &claim);
    }
    return ++tap->claims_taken < MOST_CLAIMS_AT_ONCE ? 0 : STOP;
}

static void tell(void *context, const struct frame_sink *sink) {
    struct socket_tap *tap = context;
    tap->sink = sink;
    tap->claims_taken = 0;
    ring_buffer__consume(tap->claims);
    containers_take_names(tap->containers);
}

/* Docker's resolver and a service mesh redirect packets to loopback. Replies come from the address
 * that was asked for, so what is sent is given that address back. */
static void undo_redirection(struct buffer *packet, const struct loopback_event *event) {
    enum { PLAIN_IPV4 = 0x45, DESTINATION = 16, DESTINATION_PORT = 22 };
    if (event->asked_port && packet->len >= DESTINATION_PORT + sizeof event->asked_port &&
        packet->data[0] == PLAIN_IPV4) {
        memcpy(packet->data + DESTINATION, event->asked_ipv4, sizeof event->asked_ipv4);
        memcpy(packet->data + DESTINATION_PORT, &event->asked_port, sizeof event->asked_port);
    }
}

static int on_packet(void *context, void *data, size_t size) {
    struct socket_tap *tap = context;
    struct loopback_event event;
    struct reader r = reader_of(slice_make(data, size));
    read_into(&r, &event, sizeof event);
    const struct container *container = owner_of(tap, event.owner);
    tap->bytes.len = 0;
    if (container) {
        tap->looped_in = *container;
        buffer_add(&tap->bytes, read_bytes(&r, event.len));
        undo_redirection(&tap->bytes, &event);
        int64_t age = steady_time() - (int64_t)event.time / 1000;
        *tap->wanted = (struct frame){buffer_slice(&tap->bytes),
                                      event.wire_len,
                                      LINK_TYPE_RAW,
                                      {wall_time() - age},
                                      .looped_in = &tap->looped_in};
    }
    return STOP;
}

static bool next(void *context, struct frame *frame) {
    enum { MOST_PASSED_OVER = 4096 };
    struct socket_tap *tap = context;
    tap->wanted = frame;
    for (size_t n = 0; n < MOST_PASSED_OVER && ring_buffer__consume(tap->loopback) == STOP; n++) {
        if (tap->bytes.len) {
            return true;
        }
    }
    return false;
}

static bool share_state(struct socket_tap *tap) {
    void *page = mmap(NULL, sizeof *tap->shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                      bpf_object__find_map_fd_by_name(tap->object, "shared"), 0);
    tap->shared = page == MAP_FAILED ? NULL : page;
    int any_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_shared =
        tap->shared && getsockopt(any_socket, SOL_SOCKET, SO_NETNS_COOKIE,
                                  &tap->shared->own_namespace, &(socklen_t){sizeof(uint64_t)}) == 0;
    close(any_socket);
    return is_shared;
}

static struct ring_buffer *open_ring(struct socket_tap *tap, const char *name,
                                     ring_buffer_sample_fn take) {
    int fd = bpf_object__find_map_fd_by_name(tap->object, name);
    return epoll_ctl(tap->source.fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN}) == 0
               ? ring_buffer__new(fd, take, tap, NULL)
               : NULL;
}

static bool attach(struct socket_tap *tap, int cgroup) {
    struct bpf_program *program = NULL;
    for (size_t i = 0; i < PROGRAMS; i++) {
        program = bpf_object__next_program(tap->object, program);
        if (!(tap->links[i] = bpf_program__attach_cgroup(program, cgroup))) {
            return false;
        }
    }
    return true;
}

struct socket_tap *socket_tap_open(int cgroup, struct containers *containers,
                                   struct problem *problem) {
    if (!privilege_require(CAPABILITY(CAP_BPF) | CAPABILITY(CAP_NET_ADMIN), "--workloads",
                           problem)) {
        return NULL;
    }
    struct socket_tap *tap = allocate(sizeof *tap);
    tap->source = (struct live_tap){epoll_create1(EPOLL_CLOEXEC), tell, next, tap};
    tap->containers = containers;
    tap->bytes.secret = true;
    if ((tap->object = helper_open_object("sockets.bpf.o")) && bpf_object__load(tap->object) == 0 &&
        share_state(tap) && (tap->claims = open_ring(tap, "claims", on_claim)) &&
        (tap->loopback = open_ring(tap, "loopback", on_packet)) && attach(tap, cgroup)) {
        return tap;
    }
    problem_set(problem, "cannot watch workloads: %m; that needs Linux 5.15 or later with cgroup "
                         "BPF, and the bpf system call");
    socket_tap_close(tap);
    return NULL;
}

void socket_tap_close(struct socket_tap *tap) {
    if (!tap) {
        return;
    }
    for (size_t i = 0; i < PROGRAMS; i++) {
        bpf_link__destroy(tap->links[i]);
    }
    ring_buffer__free(tap->claims);
    ring_buffer__free(tap->loopback);
    if (tap->shared) {
        munmap(tap->shared, sizeof *tap->shared);
    }
    bpf_object__close(tap->object);
    close(tap->source.fd);
    buffer_free(&tap->bytes);
    free(tap);
}

const struct live_tap *socket_tap_source(const struct socket_tap *tap) {
    return &tap->source;
}

uint64_t socket_tap_losses(const struct socket_tap *tap) {
    return __atomic_load_n(&tap->shared->losses, __ATOMIC_RELAXED);
}
