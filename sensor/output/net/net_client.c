#include "net_client.h"

#include <errno.h>
#include <linux/sockios.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define READ_SIZE (16 * KIB)

void net_client_close(struct net_client *client) {
    if (client->ssl && SSL_is_init_finished(client->ssl)) {
        SSL_shutdown(client->ssl); /* one try, without waiting for the server's */
    }
    SSL_free(client->ssl);
    if (net_client_is_open(client)) {
        dialler_close(client->dialler, client->fd);
    }
    client->ssl = NULL;
    client->dialler = NULL;
}

/* So that what is found after the next call is that call's. */
static void clear_errors(const struct net_client *client) {
    if (client->ssl) {
        ERR_clear_error();
    }
    errno = 0;
}

/* What a call that returned `result` is waiting for, or 0 if it has failed. */
static short awaited_events(const struct net_client *client, ssize_t result, short usual) {
    if (!client->ssl) {
        return (short)(result < 0 && errno == EAGAIN ? usual : 0);
    }
    int error = SSL_get_error(client->ssl, (int)result);
    return (short)((error == SSL_ERROR_WANT_READ ? POLLIN : 0) |
                   (error == SSL_ERROR_WANT_WRITE ? POLLOUT : 0));
}

static void explain_failure(struct net_client *client, struct problem *problem) {
    if (!client->ssl) {
        problem_set(problem, "%s", errno ? strerror(errno) : "the server closed the connection");
        return;
    }
    /* A server that refuses a client sends an alert and closes. A write may notice the close first,
     * while the alert, which has the cause, is still unread. */
    if (!ERR_peek_error() && (errno == EPIPE || errno == ECONNRESET)) {
        SSL_peek(client->ssl, &(char){0}, 1);
    }
    tls_client_explain(dialler_tls(client->dialler), client->ssl, client->server.host, problem);
    SSL_set_quiet_shutdown(client->ssl, 1);
}

/* After a call that moved nothing. IO_DONE means that it is worth another try. */
static enum io_result await_turn(struct net_client *client, ssize_t result, short usual,
                                 int64_t deadline, struct problem *problem) {
    short events = awaited_events(client, result, usual);
    if (!events) {
        client->was_reset = errno == ECONNRESET;
        explain_failure(client, problem);
        net_client_close(client);
        return IO_FAILED;
    }
    if (!dialler_wait(client->dialler, client->fd, events, deadline)) {
        problem_set(problem, "no answer in time");
        return IO_LATE;
    }
    return IO_DONE;
}

static bool shake_hands(struct net_client *client, struct problem *problem) {
    int64_t deadline = dialler_deadline(client->dialler);
    enum io_result state = IO_DONE;
    client->ssl = tls_client_begin(dialler_tls(client->dialler), client->fd, client->server.host);
    while (state == IO_DONE) {
        clear_errors(client);
        int result = SSL_connect(client->ssl);
        if (result == 1) {
            return true;
        }
        state = await_turn(client, result, POLLIN, deadline, problem);
    }
    if (state == IO_LATE) {
        problem_set(problem, "TLS: no handshake in time; check that this port speaks TLS");
        net_client_close(client);
    }
    return false;
}

bool net_client_open(struct net_client *client, struct dialler *dialler,
                     const struct server_address *server, struct problem *problem) {
    net_client_close(client);
    client->server = *server;
    client->was_reset = false;
    client->fd = dialler_open(dialler, server, problem);
    client->dialler = client->fd >= 0 ? dialler : NULL;
    return net_client_is_open(client) && (!dialler_tls(dialler) || shake_hands(client, problem));
}

enum io_result net_client_write(struct net_client *client, struct slice *rest, int64_t deadline,
                                struct problem *problem) {
    enum io_result state = IO_DONE;
    while (rest->len && state == IO_DONE) {
        clear_errors(client);
        ssize_t written = client->ssl
                              ? SSL_write(client->ssl, rest->data, (int)size_min(rest->len, MIB))
                              : write(client->fd, rest->data, rest->len);
        if (written > 0) {
            slice_take(rest, (size_t)written);
        } else {
            state = await_turn(client, written, POLLOUT, deadline, problem);
        }
    }
    return state;
}

enum io_result net_client_read(struct net_client *client, struct buffer *out, int64_t deadline,
                               struct problem *problem) {
    uint8_t *room = buffer_room(out, READ_SIZE);
    enum io_result state = IO_DONE;
    while (state == IO_DONE) {
        clear_errors(client);
        ssize_t received = client->ssl ? SSL_read(client->ssl, room, READ_SIZE)
                                       : read(client->fd, room, READ_SIZE);
        if (received > 0) {
            out->len += (size_t)received;
            break;
        }
        state = await_turn(client, received, POLLIN, deadline, problem);
    }
    return state;
}

bool net_client_is_acknowledged(const struct net_client *client) {
    int unacknowledged;
    return ioctl(client->fd, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged == 0;
}
