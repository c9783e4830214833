#include "live.h"

#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <pcap.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "address_watch.h"
#include "system/os.h"

/* Not immediate mode: that falls back to TPACKET_V2, which loses most of a burst. */
enum {
    SNAP_LENGTH = 262144,
    BLOCK_TIMEOUT_MS = 20,
    POLL_MS = 50,
    HOLD_MS = 5,
    PACKETS_PER_POLL = 4096
};
/* Packets can wait in an unfinished block, so a tick stays behind the clock. */
#define TICK_LAG (3 * MILLISECOND * BLOCK_TIMEOUT_MS)
#define DRAIN_TIME (200 * MILLISECOND)

struct port {
    const char *name;
    pcap_t *pcap;
    int link_type;
    unsigned index; /* the kernel's; 0 for "any" */
    bool is_down;
    struct stamp stamp;
    struct pcap_stat counted;
    const struct frame_sink *sink;
    const struct live_tap *tap; /* in place of `pcap` */
    bool holds;
    struct frame held; /* the next, read but not yet due */
};

struct live {
    struct pollfd *polled; /* the ports, then the watch on addresses */
    int address_watch;
    const struct live_tap *tap;
    bool has_backlog, has_told_addresses;
    size_t count;
    struct port ports[];
};

static bool explain_failure(const struct port *port, int status, struct problem *problem) {
    if (status == PCAP_ERROR_NO_SUCH_DEVICE) {
        return FAIL(problem, "there is no interface \"%s\"; `ip link` lists them", port->name);
    }
    if (status == PCAP_ERROR_PERM_DENIED || status == PCAP_ERROR_PROMISC_PERM_DENIED) {
        return FAIL(problem,
                    "no permission to capture on %s; run as root, or grant CAP_NET_RAW (setcap "
                    "cap_net_raw=ep egret)",
                    port->name);
    }
    if (status == PCAP_ERROR_IFACE_NOT_UP) {
        return FAIL(problem, "%s is down; bring it up with `ip link set %s up`", port->name,
                    port->name);
    }
    return FAIL(problem, "cannot capture on %s: %s", port->name, pcap_geterr(port->pcap));
}

static bool set_filter(struct port *port, const char *filter, struct problem *problem) {
    struct bpf_program code;
    if (pcap_compile(port->pcap, &code, filter, 1, PCAP_NETMASK_UNKNOWN) != 0) {
        return FAIL(problem, "bad filter \"%s\": %s; see pcap-filter(7)", filter,
                    pcap_geterr(port->pcap));
    }
    int status = pcap_setfilter(port->pcap, &code);
    pcap_freecode(&code);
    return status == 0 || explain_failure(port, status, problem);
}

static bool open_port(struct port *port, const char *filter, size_t ring_bytes,
                      struct problem *problem) {
    char error[PCAP_ERRBUF_SIZE];
    bool is_any = strcmp(port->name, "any") == 0;
    port->index = if_nametoindex(port->name);
    if (!port->index && !is_any) {
        return explain_failure(port, PCAP_ERROR_NO_SUCH_DEVICE, problem);
    }
    port->pcap = pcap_create(port->name, error);
    if (!port->pcap) {
        return FAIL(problem, "cannot capture on %s: %s", port->name, error);
    }
    pcap_set_snaplen(port->pcap, SNAP_LENGTH);
    pcap_set_promisc(port->pcap, !is_any);
    pcap_set_timeout(port->pcap, BLOCK_TIMEOUT_MS);
    pcap_set_buffer_size(port->pcap, (int)ring_bytes);
    int status = pcap_activate(port->pcap);
    if (status < 0 || (status = pcap_setnonblock(port->pcap, 1, error)) < 0) {
        return explain_failure(port, status, problem);
    }
    port->link_type = pcap_datalink(port->pcap);
    if (!link_type_supported(port->link_type)) {
        return FAIL(problem, "%s has link type %d, which egret cannot read; try -i any", port->name,
                    port->link_type);
    }
    return !filter || set_filter(port, filter, problem);
}

struct live *live_open(const struct strings *names, const char *filter, size_t ring_bytes,
                       const struct live_tap *tap, struct problem *problem) {
    size_t count = names->count + (tap != NULL);
    struct live *live = allocate(sizeof *live + count * sizeof(struct port));
    live->polled = allocate((count + 1) * sizeof *live->polled);
    live->tap = tap;
    live->address_watch = address_watch_open();
    live->polled[count] = (struct pollfd){live->address_watch, POLLIN, 0};
    for (size_t i = 0; i < names->count; i++) {
        struct port *port = &live->ports[live->count++];
        port->name = names->items[i];
        port->stamp.source = i & 0xffff;
        if (!open_port(port, filter, ring_bytes, problem)) {
            live_close(live);
            return NULL;
        }
        live->polled[i] = (struct pollfd){pcap_get_selectable_fd(port->pcap), POLLIN, 0};
    }
    if (tap) {
        live->polled[live->count] = (struct pollfd){tap->fd, POLLIN, 0};
        live->ports[live->count] = (struct port){.tap = tap, .stamp.source = live->count & 0xffff};
        live->count++;
    }
    return live;
}

void live_close(struct live *live) {
    if (live) {
        for (size_t i = 0; i < live->count; i++) {
            if (live->ports[i].pcap) {
                pcap_close(live->ports[i].pcap);
            }
        }
        if (live->address_watch >= 0) {
            close(live->address_watch);
        }
        free(live->polled);
        free(live);
    }
}

static struct frame frame_of(const struct port *port, const struct pcap_pkthdr *header,
                             const u_char *bytes) {
    return (struct frame){slice_make(bytes, header->caplen),
                          header->len,
                          port->link_type,
                          {header->ts.tv_sec * SECOND + header->ts.tv_usec}};
}

static void hand_on(struct port *port, struct frame frame) {
    port->stamp.time = frame.stamp.time;
    port->stamp.number++;
    frame.stamp = port->stamp;
    port->sink->frame(port->sink->context, &frame);
}

static void on_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *bytes) {
    struct port *port = (struct port *)(void *)context;
    hand_on(port, frame_of(port, header, bytes));
}

/* Here and below, an error from libpcap is a link that went down, which live_check() looks after.
 */
static void hold_next(struct port *port) {
    struct pcap_pkthdr *header;
    const u_char *bytes;
    if (port->tap) {
        port->holds = port->tap->next(port->tap->context, &port->held);
    } else if ((port->holds = pcap_next_ex(port->pcap, &header, &bytes) == 1)) {
        port->held = frame_of(port, header, bytes);
    }
}

/* A port with nothing to show may still have earlier packets in an unfinished block, so the others
 * wait for it a little. A time far ahead means that the clock was set back. */
static struct port *port_due(struct live *live, int64_t now) {
    struct port *earliest = NULL;
    bool all_hold = true;
    for (size_t i = 0; i < live->count; i++) {
        struct port *port = &live->ports[i];
        all_hold = all_hold && port->holds;
        if (port->holds && (!earliest || port->held.stamp.time < earliest->held.stamp.time)) {
            earliest = port;
        }
    }
    if (!earliest) {
        return NULL;
    }
    int64_t age = now - earliest->held.stamp.time; /* the tap has told all up to `now` */
    return (all_hold && (!live->tap || age > MILLISECOND)) || age > TICK_LAG || age < -SECOND
               ? earliest
               : NULL;
}

/* In order of time, or with a tap for each direction a send could overtake the read that it leaks.
 */
static void merge_ports(struct live *live, int64_t now) {
    for (size_t i = 0; i < live->count; i++) {
        if (!live->ports[i].holds && live->polled[i].revents) {
            hold_next(&live->ports[i]);
        }
    }
    struct port *port;
    for (size_t n = 0; n < PACKETS_PER_POLL && (port = port_due(live, now)); n++) {
        hand_on(port, port->held);
        hold_next(port);
    }
}

static bool holds_packets(const struct live *live) {
    bool holds = false;
    for (size_t i = 0; i < live->count; i++) {
        holds = holds || live->ports[i].holds;
    }
    return holds;
}

static uint64_t packets_taken(const struct live *live) {
    uint64_t count = 0;
    for (size_t i = 0; i < live->count; i++) {
        count += live->ports[i].stamp.number;
    }
    return count;
}

void live_poll(struct live *live, const struct frame_sink *sink) {
    uint64_t before = packets_taken(live);
    int64_t started = wall_time();
    for (size_t i = 0; i < live->count; i++) {
        live->ports[i].sink = sink;
        live->polled[i].events = live->ports[i].holds ? 0 : POLLIN;
    }
    int patience = holds_packets(live) ? HOLD_MS : POLL_MS;
    if (poll(live->polled, live->count + 1, live->has_backlog ? 0 : patience) < 0) {
        return;
    }
    if (live->polled[live->count].revents || !live->has_told_addresses) {
        address_watch_update(live->address_watch, sink);
        live->has_told_addresses = true;
    }
    if (live->tap) {
        live->tap->tell(live->tap->context, sink);
    }
    if (live->count > 1) {
        merge_ports(live, started);
    } else if (live->polled[0].revents) {
        pcap_dispatch(live->ports[0].pcap, PACKETS_PER_POLL, on_packet, (u_char *)live->ports);
    }
    uint64_t taken = packets_taken(live) - before;
    live->has_backlog = taken >= PACKETS_PER_POLL;
    if (taken == 0) {
        sink->idle(sink->context, started - TICK_LAG);
    } else if (!live->has_backlog) {
        sink->pause(sink->context);
    }
}

void live_drain(struct live *live, const struct frame_sink *sink) {
    int64_t deadline = steady_time() + DRAIN_TIME;
    uint64_t before;
    do {
        before = packets_taken(live);
        live_poll(live, sink);
    } while ((packets_taken(live) != before || holds_packets(live)) && steady_time() < deadline);
}

/* An interface that was deleted and made again has a new index. Moving a socket that is already
 * open takes no capability, unlike opening another. */
static bool rebind(struct port *port, unsigned index) {
    int fd = pcap_fileno(port->pcap);
    struct sockaddr_ll address = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = (int)index};
    struct packet_mreq promiscuous = {.mr_ifindex = (int)index, .mr_type = PACKET_MR_PROMISC};
    if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &promiscuous, sizeof promiscuous) != 0) {
        return false;
    }
    port->index = index;
    return true;
}

static bool is_up(struct port *port) {
    struct ifreq request = {0};
    int fd = pcap_fileno(port->pcap);
    slice_to_string(slice_of(port->name), request.ifr_name, sizeof request.ifr_name);
    if (ioctl(fd, SIOCGIFINDEX, &request) != 0 || ((unsigned)request.ifr_ifindex != port->index &&
                                                   !rebind(port, (unsigned)request.ifr_ifindex))) {
        return false;
    }
    return ioctl(fd, SIOCGIFFLAGS, &request) == 0 && request.ifr_flags & IFF_UP &&
           request.ifr_flags & IFF_RUNNING;
}

const char *live_check(struct live *live, struct counters *counters) {
    const char *down = NULL;
    for (size_t i = 0; i < live->count; i++) {
        struct port *port = &live->ports[i];
        struct pcap_stat now;
        if (port->pcap && pcap_stats(port->pcap, &now) == 0) { /* 32-bit counts, which wrap */
            int32_t by_interface = (int32_t)(now.ps_ifdrop - port->counted.ps_ifdrop);
            counters->packets_dropped += (uint32_t)(now.ps_drop - port->counted.ps_drop) +
                                         (uint64_t)(by_interface > 0 ? by_interface : 0);
            port->counted = now;
        }
        bool is_down = port->index && !is_up(port);
        if (is_down && !port->is_down) {
            log_warning("%s is down; egret is blind on it until it comes back", port->name);
        } else if (!is_down && port->is_down) {
            log_note("%s is up again", port->name);
        }
        port->is_down = is_down;
        down = is_down ? port->name : down;
    }
    return down;
}
