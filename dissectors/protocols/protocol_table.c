/* The protocols that are told from the first bytes. A protocol is a file in this folder that
 * defines protocol_NAME, and a row here. */
#include "protocol.h"

/* The first to recognise the bytes gets them. HTTP/1 takes any, and shows as raw what is no HTTP.
 */
#define PROTOCOLS(X) \
    X(tls)           \
    X(dns) X(http2) X(mongodb) X(postgres) X(mysql) X(redis) X(socks) X(proxy_header) X(http1)

#define X(name) extern const struct protocol_type protocol_##name;
PROTOCOLS(X)
#undef X

const struct protocol_type *protocol_probe(const struct session *session, enum side side,
                                           struct slice bytes) {
#define X(name) &protocol_##name,
    static const struct protocol_type *const types[] = {PROTOCOLS(X)};
#undef X
    enum { FEWEST_TO_TELL = 3 };
    for (size_t i = 0; i < COUNT_OF(types) && (side == SERVER || bytes.len >= FEWEST_TO_TELL);
         i++) {
        enum probe_result result = types[i]->probe(session, side, bytes);
        if (result != PROBE_NO) {
            return result == PROBE_YES ? types[i] : NULL;
        }
    }
    return NULL;
}
