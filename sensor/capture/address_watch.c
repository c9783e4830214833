#include "address_watch.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "system/log.h"
#include "system/os.h"

enum { MOST_NOTICES = 4096 };

int address_watch_open(void) {
    struct sockaddr_nl groups = {.nl_family = AF_NETLINK,
                                 .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&groups, sizeof groups) == 0) {
        return fd;
    }
    log_warning("cannot follow this host's addresses: %m; allow AF_NETLINK, or set `same_agent`");
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

/* The notices are not parsed: the whole list is read again, which also covers any that were lost.
 */
void address_watch_update(int fd, const struct frame_sink *sink) {
    char byte;
    for (size_t n = 0; n < MOST_NOTICES && (recv(fd, &byte, 1, 0) >= 0 || errno == ENOBUFS); n++) {
    }
    struct local_addresses addresses = local_addresses_read();
    sink->host_addresses(sink->context, addresses.items, addresses.count);
    free(addresses.items);
}
