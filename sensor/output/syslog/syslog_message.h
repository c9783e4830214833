/* A finding as a message of RFC 5424, without the transport's framing. */
#pragma once

#include "base/buffer.h"
#include "egret/level.h"

struct syslog_header {
    unsigned facility;
    enum level level;
    int64_t time;
    const char *host;
};

/* Appends at most `most_bytes`, which must be 480 or more. Returns whether the finding had to be
 * shortened for that. The header holds nothing from the wire and JSON holds no control character,
 * so a message is always one line. */
bool syslog_message(struct buffer *out, const struct syslog_header *header, struct slice json,
                    size_t most_bytes);
