/* The data stores' parsers. The first byte picks an opening, and the rest is pieces as in
 * fuzz_session.c. Events must keep their order, and nothing may stay charged. */
#include "../transcript.h"
#include "fuzz.h"

enum { MIDSTREAM = 2, OPENING_SHIFT = 2 };
enum { FROM_SERVER = 1, IS_GAP = 2, THEN_FLUSH = 4 };

static bool on_store_begin(void *context, void *exchange, const char *protocol) {
    (void)context;
    (void)exchange;
    return protocol != NULL;
}

static void on_store_data(void *context, void *exchange, enum store_part part, struct slice name,
                          struct slice value) {
    ALLOWED_IF((part == STORE_FIELD || part == STORE_BLOBS) == (value.len > 0));
    ALLOWED_IF(!exchange || ((struct transcribed_exchange *)exchange)->state[SERVER] == IN_BODY);
    transcribe(context, "", name, "=");
    transcribe(context, "", value, "|");
    ((struct transcript *)context)->text.len = 0;
}

/* What settles the protocol, so that every input reaches a store's parser. */
static void open_store(struct transcript *t, unsigned which) {
    const struct slice openings[] = {
        SLICE("Q\0\0\0\rSELECT 1\0"),
        SLICE("\x09\0\0\0\3SELECT 1"),
        SLICE("*1\r\n$4\r\nPING\r\n"),
        SLICE("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\2\1\4\0\0\0\1\x83\x84"),
    };
    if (which < COUNT_OF(openings)) {
        transcript_send(t, CLIENT, openings[which]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader r = reader_of(slice_make(data, size));
    uint8_t options = read_u8(&r);
    struct transcript t;
    transcript_open(&t);
    struct session_events events = *t.session.events;
    events.store_begin = on_store_begin;
    events.store_data = on_store_data;
    t.session.events = &events;
    t.session.midstream = options & MIDSTREAM;
    t.limits.body_bytes = KIB;
    open_store(&t, options >> OPENING_SHIFT & 7);
    while (r.rest.len) {
        uint8_t kind = read_u8(&r);
        size_t len = 1U + read_u8(&r);
        enum side side = kind & FROM_SERVER ? SERVER : CLIENT;
        if (kind & IS_GAP) {
            session_gap(&t.session, side, len);
        } else if (r.rest.len) {
            transcript_send(&t, side, slice_take(&r.rest, len));
        }
        if (kind & THEN_FLUSH) {
            session_flush(&t.session);
        }
    }
    ALLOWED_IF(transcript_finish(&t));
    buffer_free(&t.text);
    return 0;
}
