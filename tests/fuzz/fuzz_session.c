/* HTTP/1, HTTP/2, WebSocket, SOCKS, TLS and DNS over TCP. After a byte of options, the input is a
 * series of pieces: a byte that gives the side and the kind, a length, and the bytes. */
#include "../transcript.h"
#include "fuzz.h"

enum { FROM_SERVER = 1, IS_GAP = 2, THEN_FLUSH = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader r = reader_of(slice_make(data, size));
    struct transcript t;
    uint8_t options = read_u8(&r);
    transcript_open(&t);
    t.session.on_dns_port = options & 1;
    t.session.midstream = options & 2;
    t.limits.header_bytes = KIB;
    t.limits.http2_streams = t.limits.pipelined_requests = 3;
    while (r.rest.len) {
        uint8_t kind = read_u8(&r);
        size_t len = 1U + read_u8(&r);
        enum side side = kind & FROM_SERVER ? SERVER : CLIENT;
        if (kind & IS_GAP) {
            session_gap(&t.session, side, len);
        } else {
            transcript_send(&t, side, slice_take(&r.rest, len));
        }
        if (kind & THEN_FLUSH) {
            session_flush(&t.session);
        }
    }
    if (!transcript_finish(&t)) {
        abort();
    }
    buffer_free(&t.text);
    return 0;
}
