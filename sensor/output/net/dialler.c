#include "dialler.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/table.h"
#include "base/text.h"
#include "system/os.h"

/* How soon a wait notices an interruption. */
#define LONGEST_POLL (50 * MILLISECOND)
/* REMEMBERED is well above the number of sockets that a destination has open at once. */
enum { REMEMBERED = 32, PORT_FILTER_SIZE = 1024 };

struct dialler {
    struct tls_client *tls;
    bool uses_udp;
    int64_t timeout;
    atomic_bool is_interrupted;
    atomic_bool ports[PORT_FILTER_SIZE]; /* of servers; spares most packets the search below */
    struct {
        atomic_uint_fast64_t hash;
        int fd; /* -1 once closed, when the place may be used again */
    } sockets[REMEMBERED];
    size_t turn, next_address;
};

struct dialler *dialler_new(struct tls_client *tls, bool uses_udp, int64_t timeout) {
    struct dialler *dialler = allocate(sizeof *dialler);
    dialler->tls = tls;
    dialler->uses_udp = uses_udp;
    dialler->timeout = timeout;
    for (size_t i = 0; i < REMEMBERED; i++) {
        dialler->sockets[i].fd = -1;
    }
    return dialler;
}

void dialler_free(struct dialler *dialler) {
    if (dialler) {
        tls_client_free(dialler->tls);
        free(dialler);
    }
}

const struct tls_client *dialler_tls(const struct dialler *dialler) {
    return dialler->tls;
}

int64_t dialler_deadline(const struct dialler *dialler) {
    return steady_time() + dialler->timeout;
}

void dialler_interrupt(struct dialler *dialler) {
    atomic_store(&dialler->is_interrupted, true);
}

bool dialler_is_interrupted(const struct dialler *dialler) {
    return atomic_load(&dialler->is_interrupted);
}

bool dialler_wait(const struct dialler *dialler, int fd, short events, int64_t deadline) {
    for (int64_t left; !dialler_is_interrupted(dialler) && (left = deadline - steady_time()) > 0;) {
        struct timespec pause = {0, (left < LONGEST_POLL ? left : LONGEST_POLL) * 1000};
        if (ppoll(&(struct pollfd){fd, events, 0}, 1, &pause, NULL) > 0) {
            return true;
        }
    }
    return false;
}

static uint64_t hash_of(const struct endpoint *server, uint16_t local_port) {
    return HASH_OBJECT(server->address, (uint64_t)server->port << 16 | local_port);
}

bool dialler_owns(const struct dialler *dialler, bool is_udp, const struct endpoint *server,
                  uint16_t local_port) {
    if (is_udp != dialler->uses_udp ||
        !atomic_load(&dialler->ports[server->port % PORT_FILTER_SIZE])) {
        return false;
    }
    uint64_t hash = hash_of(server, local_port);
    for (size_t i = 0; i < REMEMBERED; i++) {
        if (atomic_load_explicit(&dialler->sockets[i].hash, memory_order_relaxed) == hash) {
            return true;
        }
    }
    return false;
}

static void remember(struct dialler *dialler, int fd, const struct endpoint *server,
                     uint16_t local_port) {
    for (size_t i = 0; i < REMEMBERED && dialler->sockets[dialler->turn].fd >= 0; i++) {
        dialler->turn = (dialler->turn + 1) % REMEMBERED;
    }
    dialler->sockets[dialler->turn].fd = fd;
    atomic_store(&dialler->sockets[dialler->turn].hash, hash_of(server, local_port));
    atomic_store(&dialler->ports[server->port % PORT_FILTER_SIZE], true);
    dialler->turn = (dialler->turn + 1) % REMEMBERED;
}

void dialler_close(struct dialler *dialler, int fd) {
    for (size_t i = 0; i < REMEMBERED; i++) {
        if (dialler->sockets[i].fd == fd) {
            dialler->sockets[i].fd = -1;
        }
    }
    close(fd);
}

static bool announce(struct dialler *dialler, int fd, const struct sockaddr *to) {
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
    remember(dialler, fd, &server, local.port);
    return dialler->uses_udp ||
           setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0;
}

static bool await_connection(const struct dialler *dialler, int fd) {
    int error = ETIMEDOUT;
    if (dialler_wait(dialler, fd, POLLOUT, dialler_deadline(dialler))) {
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    }
    errno = error;
    return error == 0;
}

int dialler_socket(struct dialler *dialler, const struct sockaddr *to) {
    int type = dialler->uses_udp ? SOCK_DGRAM : SOCK_STREAM;
    int fd = socket(to->sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && !announce(dialler, fd, to)) {
        dialler_close(dialler, fd);
        return -1;
    }
    return fd;
}

static int connect_to(struct dialler *dialler, const struct sockaddr *to, socklen_t len,
                      struct problem *problem) {
    int fd = dialler_socket(dialler, to);
    if (fd >= 0 &&
        (connect(fd, to, len) == 0 || (errno == EINPROGRESS && await_connection(dialler, fd)))) {
        return fd;
    }
    problem_set(problem, "cannot connect: %m");
    if (fd >= 0) {
        dialler_close(dialler, fd);
    }
    return -1;
}

/* With UDP, connect() works whether or not a server is there, so the addresses take turns. */
static const struct addrinfo *first_to_try(struct dialler *dialler, const struct addrinfo *found) {
    const struct addrinfo *first = found;
    for (size_t i = 0; dialler->uses_udp && first && i < dialler->next_address; i++) {
        first = first->ai_next;
    }
    dialler->next_address = first ? dialler->next_address + 1 : 1;
    return first ? first : found;
}

int dialler_open(struct dialler *dialler, const struct server_address *server,
                 struct problem *problem) {
    if (dialler_is_interrupted(dialler)) {
        problem_set(problem, "the connection was given up");
        return -1;
    }
    if (!server->port) {
        struct sockaddr_un path = {.sun_family = AF_UNIX};
        slice_to_string(slice_of(server->host), path.sun_path, sizeof path.sun_path);
        return connect_to(dialler, (struct sockaddr *)&path, sizeof path, problem);
    }
    char port[sizeof "65535"];
    struct addrinfo wanted = {.ai_socktype = dialler->uses_udp ? SOCK_DGRAM : SOCK_STREAM};
    struct addrinfo *found;
    int fd = -1;
    SET_TEXT(port, "%u", server->port);
    int status = getaddrinfo(server->host, port, &wanted, &found);
    if (status != 0) {
        problem_set(problem, "cannot resolve %s: %s", server->host, gai_strerror(status));
        return -1;
    }
    for (const struct addrinfo *each = first_to_try(dialler, found); each && fd < 0;
         each = each->ai_next) {
        fd = connect_to(dialler, each->ai_addr, each->ai_addrlen, problem);
    }
    freeaddrinfo(found);
    return fd;
}
