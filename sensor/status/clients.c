#include "clients.h"

#include "base/buffer.h"
#include "system/os.h"

/* For a whole request, and again for a whole answer. No progress extends it. */
#define TIME_ALLOWED (10 * SECOND)
#define MOST_ANSWER_BYTES (16 * MIB)
/* So that a crowd at one address pushes out only its own. */
enum { MOST_FROM_ONE = MOST_CLIENTS / 2 };

enum stage { ASKING, PUT_ASIDE, HAS_TURN, READING, IDLE, CUT };

struct client {
    struct link link;
    struct MHD_Connection *connection;
    struct address address;
    enum stage stage;
    int64_t deadline;
    size_t answer_bytes;
};

static struct client *client_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static struct client *client_at(struct link *link) {
    return CONTAINER_OF(link, struct client, link);
}

static void begin_stage(struct clients *clients, struct client *client, enum stage stage,
                        size_t answer_bytes) {
    clients->answer_bytes = clients->answer_bytes - client->answer_bytes + answer_bytes;
    client->answer_bytes = answer_bytes;
    client->stage = stage;
    client->deadline = steady_time() + TIME_ALLOWED;
    list_remove(&clients->list, &client->link);
    list_append(&clients->list, &client->link);
}

static void forget(struct clients *clients, struct client *client) {
    if (client->stage != CUT) {
        list_remove(&clients->list, &client->link);
        clients->count--;
        clients->answer_bytes -= client->answer_bytes;
        client->stage = CUT;
    }
}

/* libmicrohttpd has no call to close a connection; it does so on finding the socket shut. */
static void cut(struct clients *clients, struct client *client) {
    int fd =
        MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (client->stage == READING) { /* or the kernel would keep its part of the answer */
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    } else if (client->stage == PUT_ASIDE) {
        MHD_resume_connection(client->connection);
    }
    shutdown(fd, SHUT_RDWR);
    clients->cut_short += client->stage != IDLE;
    forget(clients, client);
}

void clients_cut_oldest(struct clients *clients) {
    if (clients->list.first) {
        cut(clients, client_at(clients->list.first));
    }
}

static void make_room_for(struct clients *clients, const struct address *address) {
    struct client *oldest = NULL;
    size_t count = 0;
    for (struct link *link = clients->list.last; link; link = link->previous) {
        if (address_equal(&client_at(link)->address, address)) {
            oldest = client_at(link);
            count++;
        }
    }
    if (count >= MOST_FROM_ONE) {
        cut(clients, oldest);
    } else if (clients->count >= MOST_CLIENTS) {
        clients_cut_oldest(clients);
    }
}

static struct client *admit(struct clients *clients, struct MHD_Connection *connection) {
    struct client *client = allocate(sizeof *client);
    struct endpoint peer;
    endpoint_from_sockaddr(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        &peer);
    make_room_for(clients, &peer.address);
    client->connection = connection;
    client->address = peer.address;
    clients->count++;
    begin_stage(clients, client, ASKING, 0);
    return client;
}

void clients_on_connection(void *clients, struct MHD_Connection *connection, void **socket_state,
                           enum MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *socket_state = admit(clients, connection);
    } else {
        forget(clients, *socket_state);
        free(*socket_state);
    }
}

void clients_on_answered(void *clients, struct MHD_Connection *connection, void **request_state,
                         enum MHD_RequestTerminationCode code) {
    struct client *client = client_of(connection);
    if (*request_state) { /* the body of the request */
        buffer_free(*request_state);
        free(*request_state);
    }
    (void)code;
    if (client->stage != CUT) {
        begin_stage(clients, client, IDLE, 0);
    }
}

bool client_asks(struct MHD_Connection *connection) {
    struct client *client = client_of(connection);
    client->stage = client->stage == IDLE ? ASKING : client->stage;
    return client->stage != CUT;
}

bool client_has_turn(struct MHD_Connection *connection) {
    struct client *client = client_of(connection);
    if (client->stage == ASKING) {
        client->stage = PUT_ASIDE;
        MHD_suspend_connection(connection);
    }
    return client->stage == HAS_TURN;
}

void client_gets_answer(struct clients *clients, struct MHD_Connection *connection, size_t size) {
    LIST_EACH (link, &clients->list) {
        if (clients->answer_bytes + size <= MOST_ANSWER_BYTES) {
            break;
        }
        if (client_at(link)->answer_bytes) {
            cut(clients, client_at(link));
        }
    }
    begin_stage(clients, client_of(connection), READING, size);
}

bool clients_give_turn(struct clients *clients) {
    LIST_EACH (link, &clients->list) {
        struct client *client = client_at(link);
        if (client->stage == PUT_ASIDE) {
            client->stage = HAS_TURN;
            MHD_resume_connection(client->connection);
            return true;
        }
    }
    return false;
}

void clients_expire(struct clients *clients, int64_t time) {
    while (clients->list.first && client_at(clients->list.first)->deadline < time) {
        clients_cut_oldest(clients);
    }
}
