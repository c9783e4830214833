#include "redis_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/table.h"
#include "system/os.h"

static uint64_t hash_of(const struct endpoint *server, uint16_t local_port) {
    return HASH_OBJECT(server->address, (uint64_t)server->port << 16 | local_port);
}

bool redis_dialled(const struct redis_dialler *dialler, const struct endpoint *server,
                   uint16_t local_port) {
    uint64_t hash = hash_of(server, local_port);
    for (size_t i = 0; i < COUNT_OF(dialler->recent); i++) {
        if (atomic_load_explicit(&dialler->recent[i], memory_order_relaxed) == hash) {
            return true;
        }
    }
    return false;
}

static bool announce(struct redis_dialler *dialler, int fd, const struct sockaddr *to) {
    struct sockaddr_storage own = {.ss_family = to->sa_family};
    socklen_t len =
        to->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    struct endpoint server;
    struct endpoint local;
    if (!endpoint_from_sockaddr(to, &server)) {
        return true; /* a Unix socket */
    }
    if (bind(fd, (struct sockaddr *)&own, len) != 0 ||
        getsockname(fd, (struct sockaddr *)&own, &len) != 0) {
        return false;
    }
    endpoint_from_sockaddr((struct sockaddr *)&own, &local);
    atomic_store(&dialler->recent[dialler->turn++ % COUNT_OF(dialler->recent)],
                 hash_of(&server, local.port));
    return setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0;
}

static bool await_connection(const struct redis_dialler *dialler, int fd, int64_t timeout) {
    int error = ETIMEDOUT;
    for (int64_t deadline = steady_time() + timeout;
         steady_time() < deadline && !atomic_load(&dialler->is_interrupted);) {
        if (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 50) > 0) {
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
            break;
        }
    }
    errno = error;
    return error == 0;
}

static int connect_to(struct redis_dialler *dialler, const struct sockaddr *to, socklen_t len,
                      int64_t timeout, struct problem *problem) {
    int fd = socket(to->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && announce(dialler, fd, to) &&
        (connect(fd, to, len) == 0 ||
         (errno == EINPROGRESS && await_connection(dialler, fd, timeout))) &&
        fcntl(fd, F_SETFL, 0) == 0) {
        return fd;
    }
    problem_set(problem, "cannot connect: %m");
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

int redis_dial(struct redis_dialler *dialler, const struct redis_url *url, int64_t timeout,
               struct problem *problem) {
    if (url->socket_path) {
        struct sockaddr_un path = {.sun_family = AF_UNIX};
        slice_to_string(slice_of(url->socket_path), path.sun_path, sizeof path.sun_path);
        return connect_to(dialler, (struct sockaddr *)&path, sizeof path, timeout, problem);
    }
    struct buffer port = {0};
    struct addrinfo *found;
    int fd = -1;
    buffer_printf(&port, "%u", url->port);
    int status = getaddrinfo(url->host, buffer_string(&port),
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    buffer_free(&port);
    if (status != 0) {
        problem_set(problem, "cannot resolve %s: %s", url->host, gai_strerror(status));
        return -1;
    }
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next) {
        fd = connect_to(dialler, each->ai_addr, each->ai_addrlen, timeout, problem);
    }
    freeaddrinfo(found);
    return fd;
}
