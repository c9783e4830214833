#include "raw_stream.h"

enum stream_kind { RAW, WEBSOCKET, STREAM_KINDS };

struct streams {
    struct transfer *transfers[STREAM_KINDS]; /* each is made when first needed */
    struct buffer samples[2];
    bool is_opaque; /* encrypted, though not by TLS */
};

static struct streams *streams_of(struct connection *connection) {
    if (!connection->streams) {
        struct budget *budget = connection->session.budget;
        struct streams *streams = connection->streams = budget_allocate(budget, sizeof *streams);
        streams->samples[CLIENT] = streams->samples[SERVER] =
            (struct buffer){.budget = budget, .secret = true};
    }
    return connection->streams;
}

static void open_stream(struct transfer *transfer, struct connection *connection,
                        struct request_info request) {
    struct route route = connection_route(connection);
    request.is_stream = true;
    request.stamp = connection->session.at.stamp;
    transfer_open(transfer, connection, &route, &request);
    transfer_set_access(transfer, &connection->access);
}

static struct transfer *transfer_of(struct connection *connection, enum stream_kind kind) {
    struct transfer **transfer = &streams_of(connection)->transfers[kind];
    if (!*transfer) {
        *transfer = budget_allocate(connection->session.budget, sizeof **transfer);
        open_stream(*transfer, connection,
                    (struct request_info){kind == RAW ? CARRIER_TCP : CARRIER_WEBSOCKET});
    }
    return *transfer;
}

struct transfer *stream_transfer(struct connection *connection) {
    return connection->agent ? transfer_of(connection, RAW) : NULL;
}

void stream_follow_upgrade(const struct transfer *request) {
    request->connection->caller = request->caller;
    for (enum stream_kind kind = 0; kind < STREAM_KINDS && request->has_receiver; kind++) {
        transfer_set_receiver(transfer_of(request->connection, kind), &request->receiver);
    }
}

static void sample(struct connection *connection, enum side side, struct slice bytes) {
    struct streams *streams = connection->streams;
    buffer_fill(&streams->samples[side], &bytes, LABEL_SAMPLE_SIZE);
    if (streams->samples[CLIENT].len && streams->samples[SERVER].len) {
        connection_evaluate(connection);
        /* Both must say so: one side alone could hide a leak behind the banner. */
        streams->is_opaque = slice_starts(stream_sample(connection, CLIENT), "SSH-") &&
                             slice_starts(stream_sample(connection, SERVER), "SSH-");
        connection->session.ignores[SERVER] |= streams->is_opaque;
    }
}

struct slice stream_sample(const struct connection *connection, enum side side) {
    return buffer_slice(&connection->streams->samples[side]);
}

void stream_raw(void *context, enum side side, struct slice bytes) {
    struct connection *connection = context;
    if (!connection->agent && !connection->callee) {
        return;
    }
    struct transfer *transfer = transfer_of(connection, RAW);
    if (side == SERVER && connection->is_pending) {
        session_flush(&connection->session); /* the client's last words may still be held */
    }
    if (connection->is_pending) {
        sample(connection, side, bytes);
    }
    /* Every SSH server's banner is the same, and what follows can matter only if it leaves. */
    bool is_ssh = connection->streams->is_opaque || slice_starts(bytes, "SSH-");
    if (!is_ssh || !transfer->agent || route_leaves(&transfer->route)) {
        transfer_data(transfer, side, bytes);
    }
}

void stream_websocket(void *context, enum side side, struct slice bytes, bool ends_message) {
    struct connection *connection = context;
    if (!connection->agent && !connection->callee) {
        connection->session.ignores[side] = true;
        return;
    }
    struct transfer *transfer = transfer_of(connection, WEBSOCKET);
    connection->protocol = "websocket";
    if (bytes.len) {
        transfer_data(transfer, side, bytes);
    }
    if (ends_message) {
        transfer_end(transfer, side);
    }
}

void stream_gap(void *context, enum side side) {
    const struct streams *streams = ((struct connection *)context)->streams;
    for (enum stream_kind kind = 0; streams && kind < STREAM_KINDS; kind++) {
        if (streams->transfers[kind]) {
            transfer_gap(streams->transfers[kind], side);
        }
    }
}

/* They may be the start of a request, whose query the advisory's pattern is asked about. */
void stream_stray(struct connection *connection, enum side side, struct slice bytes) {
    struct transfer transfer = {0};
    struct slice target = slice_first(bytes, slice_find(bytes, SLICE(" HTTP/")));
    open_stream(
        &transfer, connection,
        (struct request_info){CARRIER_TCP, .is_stray = true,
                              .query = slice_from(target, slice_find_byte(target, '?') + 1)});
    transfer_data(&transfer, side, bytes);
    transfer_close(&transfer);
}

void stream_note_access(struct connection *connection) {
    for (enum stream_kind kind = 0; connection->streams && kind < STREAM_KINDS; kind++) {
        if (connection->streams->transfers[kind]) {
            transfer_set_access(connection->streams->transfers[kind], &connection->access);
        }
    }
}

void stream_close(struct connection *connection) {
    struct budget *budget = connection->session.budget;
    struct streams *streams = connection->streams;
    if (!streams) {
        return;
    }
    for (enum stream_kind kind = 0; kind < STREAM_KINDS; kind++) {
        if (streams->transfers[kind]) {
            transfer_close(streams->transfers[kind]);
            budget_free(budget, streams->transfers[kind], sizeof(struct transfer));
        }
    }
    buffer_free(&streams->samples[CLIENT]);
    buffer_free(&streams->samples[SERVER]);
    budget_free(budget, streams, sizeof *streams);
    connection->streams = NULL;
}
