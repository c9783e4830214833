#include "listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

/* While clients pour in, costly answers get a turn only this often: a probe may be among them. */
#define TURN_INTERVAL (200 * MILLISECOND)
enum {
    ACCEPTS_AT_ONCE = 16, /* few, so that each is heard before later ones can push it out */
    BACKLOG = 1024,
    TICK_MILLISECONDS = 250,
    SEND_BUFFER_BYTES = 128 * 1024,
    UNREAD_MILLISECONDS = 20000
};

struct listener {
    int fd;
    struct clients *clients;
    struct MHD_Daemon *daemon;
    pthread_t thread;
    atomic_bool is_stopping;
    int64_t next_turn;
};

static bool set_option(int fd, int level, int name, int value) {
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

/* Connections inherit these. They only harden, so a kernel may refuse them. */
static void harden(int fd) {
    /* A connection comes with its first bytes, so a probe is not pushed out before it has spoken.
     */
    set_option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, 1);
    /* What the kernel holds of an answer, and how long, also after the socket is closed. */
    set_option(fd, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER_BYTES);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, UNREAD_MILLISECONDS);
}

int listener_socket(const struct endpoint *endpoint) {
    struct sockaddr_storage address;
    socklen_t len = endpoint_to_sockaddr(endpoint, &address);
    int fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -1;
    }
    harden(fd);
    if (set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
        bind(fd, (struct sockaddr *)&address, len) == 0 && listen(fd, BACKLOG) == 0) {
        return fd;
    }
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

static bool accept_one(struct listener *listener) {
    struct sockaddr_storage peer;
    socklen_t len = sizeof peer;
    int fd = accept4(listener->fd, (struct sockaddr *)&peer, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        MHD_add_connection(listener->daemon, fd, (struct sockaddr *)&peer,
                           len); /* closes on failure */
    }
    return fd >= 0;
}

/* True if more may be waiting. */
static bool accept_some(struct listener *listener) {
    size_t count = 0;
    while (count < ACCEPTS_AT_ONCE && accept_one(listener)) {
        count++;
    }
    if (count == 0 && errno != EAGAIN && errno != ECONNABORTED) { /* no descriptor, or no memory */
        clients_cut_oldest(listener->clients);
        usleep(MILLISECOND); /* the socket stays readable, so the thread would spin */
    }
    return count == ACCEPTS_AT_ONCE;
}

/* True if a client knocks. */
static bool wait_for_work(const struct listener *listener, bool has_work) {
    struct pollfd polled[] = {
        {listener->fd, POLLIN, 0},
        {MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0}};
    MHD_UNSIGNED_LONG_LONG due;
    has_work = has_work || (MHD_get_timeout(listener->daemon, &due) == MHD_YES && due == 0);
    poll(polled, COUNT_OF(polled), has_work ? 0 : TICK_MILLISECONDS);
    return polled[0].revents & POLLIN;
}

static bool give_turn(struct listener *listener, bool is_crowded) {
    int64_t now = steady_time();
    if (is_crowded && now < listener->next_turn) {
        return false;
    }
    listener->next_turn = now + TURN_INTERVAL;
    return clients_give_turn(listener->clients);
}

static void *run(void *argument) {
    struct listener *listener = argument;
    bool has_work = false;
    while (!listener->is_stopping) {
        bool is_crowded = wait_for_work(listener, has_work) && accept_some(listener);
        clients_expire(listener->clients, steady_time());
        MHD_run(listener->daemon);
        has_work = give_turn(listener, is_crowded) || is_crowded;
    }
    clients_expire(listener->clients, INT64_MAX); /* none may be left suspended */
    MHD_run(listener->daemon);
    return NULL;
}

struct listener *listener_start(int fd, struct clients *clients,
                                MHD_AccessHandlerCallback on_request, void *context) {
    /* Its own limit has room for those that are cut off but not yet closed. */
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
        on_request, context, MHD_OPTION_CONNECTION_LIMIT, 2U * MOST_CLIENTS,
        MHD_OPTION_NOTIFY_CONNECTION, clients_on_connection, clients, MHD_OPTION_NOTIFY_COMPLETED,
        clients_on_answered, clients, MHD_OPTION_END);
    if (!daemon) {
        return NULL;
    }
    struct listener *listener = allocate(sizeof *listener);
    listener->fd = fd;
    listener->clients = clients;
    listener->daemon = daemon;
    thread_start(&listener->thread, "status", run, listener);
    return listener;
}

void listener_stop(struct listener *listener) {
    listener->is_stopping = true;
    shutdown(listener->fd, SHUT_RDWR); /* wakes the thread */
    pthread_join(listener->thread, NULL);
    MHD_stop_daemon(listener->daemon);
    free(listener);
}
