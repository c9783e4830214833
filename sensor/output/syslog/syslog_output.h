/* A syslog server as a destination: RFC 5424 over UDP (RFC 5426), TCP (RFC 6587) or TLS (RFC 5425).
 */
#pragma once

#include "output/delivery/destination.h"

struct syslog_settings {
    struct delivery_settings delivery;
    unsigned facility;
    bool ends_with_newline; /* in place of a length in front */
    size_t message_bytes;
};

enum syslog_transport { SYSLOG_UDP, SYSLOG_TCP, SYSLOG_TLS };

struct syslog_url {
    enum syslog_transport transport;
    struct server_address server;
    char shown[SERVER_TEXT_SIZE + sizeof "udp://"];
};

bool syslog_url_parse(const char *text, struct syslog_url *url, struct problem *problem);
/* Does not connect yet. `name` is the sensor's. Both are borrowed. */
struct destination *syslog_new(const struct syslog_settings *settings, const char *name,
                               struct problem *problem);
