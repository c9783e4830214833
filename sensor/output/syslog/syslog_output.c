/* Syslog has no acknowledgement. The nearest thing is that the server's TCP has taken a batch and
 * the connection still stands; with UDP, that no refusal has come back. */
#include "syslog_output.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/text.h"
#include "output/net/net_client.h"
#include "syslog_message.h"
#include "system/os.h"

/* A server may accept a connection and only then turn it away, for its address or its name.
 * Whatever was written meanwhile would vanish. */
#define TIME_TO_REFUSE (200 * MILLISECOND)
/* After each datagram, so that a backlog does not overflow the server's socket. */
#define DATAGRAM_PAUSE MILLISECOND
#define POLL_INTERVAL MILLISECOND
enum { STALLED_CONNECTION_MILLISECONDS = 120000 };

enum syslog_counter { SYSLOG_SHORTENED };

struct syslog_output {
    struct destination destination;
    const struct syslog_settings *settings;
    const char *name;
    struct syslog_url url;
    struct net_client client;
    /* A connection that is only slow is kept, and the next call goes on where this one stopped. */
    struct progress framed;
    struct buffer unwritten;
};

bool syslog_url_parse(const char *text, struct syslog_url *url, struct problem *problem) {
    static const struct {
        const char *start;
        uint16_t port;
    } schemes[] = {[SYSLOG_UDP] = {"udp://", 514},
                   [SYSLOG_TCP] = {"tcp://", 514},
                   [SYSLOG_TLS] = {"tls://", 6514}};
    char server[SERVER_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        struct slice rest = slice_from(slice_of(text), strlen(schemes[i].start));
        if (slice_starts_nocase(slice_of(text), schemes[i].start) &&
            server_address_parse(slice_split(&rest, '/'), schemes[i].port, &url->server) &&
            !rest.len) {
            url->transport = (enum syslog_transport)i;
            SET_TEXT(url->shown, "%s%s", schemes[i].start,
                     server_address_format(&url->server, server));
            return true;
        }
    }
    return FAIL(problem, "not a syslog URL; write udp://, tcp:// or tls://, then host[:port]");
}

/* False if the server closes or refuses within `duration`. It has nothing else to say. */
static bool stays_open(struct net_client *client, int64_t duration, struct problem *problem) {
    int64_t deadline = steady_time() + duration;
    struct buffer ignored = {0};
    while (net_client_read(client, &ignored, deadline, problem) == IO_DONE &&
           steady_time() < deadline) {
        ignored.len = 0;
    }
    buffer_free(&ignored);
    return net_client_is_open(client);
}

static bool is_welcome(struct net_client *client, struct problem *problem) {
    int64_t deadline = dialler_deadline(client->dialler);
    while (client->ssl && tls_awaits_verdict(client->ssl) && steady_time() < deadline &&
           !dialler_is_interrupted(client->dialler)) {
        if (!stays_open(client, POLL_INTERVAL, problem)) {
            return false;
        }
    }
    if (!stays_open(client, TIME_TO_REFUSE, problem)) {
        struct problem cause = *problem;
        return FAIL(problem, "%s; check whom the server permits", cause.text);
    }
    return true;
}

static bool connect_to_server(struct syslog_output *output, struct problem *problem) {
    struct net_client *client = &output->client;
    output->framed = (struct progress){0};
    output->unwritten.len = 0;
    if (!net_client_open(client, output->destination.dialler, &output->url.server, problem)) {
        return false;
    }
    if (output->url.transport == SYSLOG_UDP) {
        return true;
    }
    setsockopt(client->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){STALLED_CONNECTION_MILLISECONDS},
               sizeof(int));
    return is_welcome(client, problem);
}

static bool send_datagrams(struct syslog_output *output, const struct finding_batch *batch,
                           struct problem *problem) {
    struct net_client *client = &output->client;
    for (size_t i = batch_first_new(batch, &output->framed); i < batch->count; i++) {
        struct slice message = batch->findings[i];
        if (net_client_write(client, &message, dialler_deadline(client->dialler), problem) !=
                IO_DONE ||
            !stays_open(client, DATAGRAM_PAUSE, problem) ||
            dialler_is_interrupted(client->dialler)) {
            return false;
        }
        progress_advance(&output->framed, batch, i + 1);
    }
    return true;
}

static bool await_acknowledgement(struct net_client *client, struct problem *problem) {
    int64_t deadline = dialler_deadline(client->dialler);
    while (!net_client_is_acknowledged(client)) {
        if (!stays_open(client, POLL_INTERVAL, problem)) {
            return false;
        }
        if (steady_time() >= deadline || dialler_is_interrupted(client->dialler)) {
            return FAIL(problem, "no answer in time");
        }
    }
    return true;
}

static bool send_stream(struct syslog_output *output, const struct finding_batch *batch,
                        struct problem *problem) {
    struct net_client *client = &output->client;
    struct buffer *out = &output->unwritten;
    for (size_t i = batch_first_new(batch, &output->framed); i < batch->count; i++) {
        if (!output->settings->ends_with_newline) {
            buffer_printf(out, "%zu ", batch->findings[i].len);
        }
        buffer_add(out, batch->findings[i]);
        buffer_add_text(out, output->settings->ends_with_newline ? "\n" : "");
    }
    progress_advance(&output->framed, batch, batch->count);
    struct slice rest = buffer_slice(out);
    enum io_result result =
        net_client_write(client, &rest, dialler_deadline(client->dialler), problem);
    buffer_drop_front(out, out->len - rest.len);
    return result == IO_DONE && await_acknowledgement(client, problem);
}

/* A write to a connection that the server has closed would seem to work. */
static bool is_still_open(struct syslog_output *output, struct problem *problem) {
    struct net_client *client = &output->client;
    if (net_client_is_open(client) && !stays_open(client, 0, problem) && client->was_reset &&
        output->framed.number) {
        log_warning(
            "syslog at %s reset the connection, so it may not have read the latest findings",
            output->url.shown);
    }
    return net_client_is_open(client);
}

static bool send_batch(struct destination *destination, const struct finding_batch *batch,
                       struct send_report *report) {
    struct syslog_output *output = CONTAINER_OF(destination, struct syslog_output, destination);
    return (is_still_open(output, &report->failure) ||
            connect_to_server(output, &report->failure)) &&
           (output->url.transport == SYSLOG_UDP ? send_datagrams : send_stream)(output, batch,
                                                                                &report->failure);
}

static void wrap(const struct destination *destination, enum level level, struct slice finding,
                 struct buffer *out, uint64_t counts[MOST_DESTINATION_COUNTERS]) {
    const struct syslog_output *output =
        CONTAINER_OF(destination, struct syslog_output, destination);
    struct syslog_header header = {output->settings->facility, level, wall_time(), output->name};
    counts[SYSLOG_SHORTENED] +=
        syslog_message(out, &header, finding, output->settings->message_bytes);
}

static void free_output(struct destination *destination) {
    struct syslog_output *output = CONTAINER_OF(destination, struct syslog_output, destination);
    net_client_close(&output->client);
    dialler_free(destination->dialler);
    buffer_free(&output->unwritten);
    free(output);
}

static const struct destination_type syslog_type = {
    .key = "syslog",
    .title = "syslog",
    .spool_option = "syslog.spool",
    .spool_metric = "syslog_spool",
    .counters = {[SYSLOG_SHORTENED] = {"shortened", "were shortened to syslog.message_bytes"}},
    .wrap = wrap,
    .send = send_batch,
    .free = free_output,
};

struct destination *syslog_new(const struct syslog_settings *settings, const char *name,
                               struct problem *problem) {
    const struct delivery_settings *delivery = &settings->delivery;
    struct syslog_output *output = allocate(sizeof *output);
    struct tls_client *tls = NULL;
    *output = (struct syslog_output){{&syslog_type, delivery, output->url.shown}, settings, name};
    if (!syslog_url_parse(delivery->url, &output->url, problem) ||
        (output->url.transport == SYSLOG_TLS &&
         !(tls = tls_client_new(&delivery->tls, "syslog", problem)))) {
        free_output(&output->destination);
        return NULL;
    }
    output->destination.dialler = dialler_new(tls, output->url.transport == SYSLOG_UDP,
                                              (int64_t)delivery->timeout_seconds * SECOND);
    return &output->destination;
}
