/* What a client of the status server may hold: a connection, time, and memory for its answer. A
 * newcomer is never turned away, since it may be the health probe; the oldest gives way instead.
 * For the server's thread only, but for `cut_short`. */
#pragma once

#include <microhttpd.h>
#include <stdatomic.h>

#include "base/list.h"

enum { MOST_CLIENTS = 256 };

/* All zeros to start with. */
struct clients {
    struct list list; /* by deadline, so the oldest is first */
    size_t count, answer_bytes;
    atomic_uint_fast64_t cut_short;
};

/* libmicrohttpd's callbacks; `clients` is a struct clients. */
void clients_on_connection(void *clients, struct MHD_Connection *connection, void **socket_state,
                           enum MHD_ConnectionNotificationCode code);
void clients_on_answered(void *clients, struct MHD_Connection *connection, void **request_state,
                         enum MHD_RequestTerminationCode code);

/* False if the client has been cut off, and is to get no answer. */
bool client_asks(struct MHD_Connection *connection);
/* For an answer that is costly to make. If false, the request is put aside until its turn. */
bool client_has_turn(struct MHD_Connection *connection);
/* Starts the time for reading the answer, and makes room for its bytes. */
void client_gets_answer(struct clients *clients, struct MHD_Connection *connection, size_t size);

/* Lets the oldest request that was put aside go on; false if there is none. */
bool clients_give_turn(struct clients *clients);
/* Cuts off those whose deadline is before `time`. */
void clients_expire(struct clients *clients, int64_t time);
void clients_cut_oldest(struct clients *clients);
