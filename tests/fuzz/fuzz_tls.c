/* TLS records with their secrets, key logs, and QUIC's Initial packets. The input is a key log up
 * to the first zero, and then pieces: a byte that gives the side and the kind, a length, and the
 * bytes. */
#include "../transcript.h"
#include "fuzz.h"
#include "secrets/keylog.h"

enum { FROM_SERVER = 1, IS_GAP = 2, THEN_FLUSH = 4, IS_DATAGRAM = 8 };

static void find(void *keyring, const struct tls_ids *ids, enum secret_label label, bool may_wait,
                 struct tls_secret_list *found) {
    (void)may_wait;
    keyring_find(keyring, ids, label, 0, found);
}

static void play_piece(struct transcript *t, struct quic_hello *gathered, struct reader *r) {
    uint8_t kind = read_u8(r);
    size_t len = read_be16(r);
    struct slice bytes = slice_take(&r->rest, len);
    enum side side = kind & FROM_SERVER ? SERVER : CLIENT;
    struct tls_hello hello;
    if (kind & IS_DATAGRAM) {
        quic_hello_add(gathered, bytes, &hello);
    } else if (kind & IS_GAP) {
        session_gap(&t->session, side, 1 + len);
    } else {
        transcript_send(t, side, bytes);
    }
    if (kind & THEN_FLUSH) {
        session_flush(&t->session);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice input = slice_make(data, size);
    struct transcript t;
    struct keylog_parser parser = {0};
    struct quic_hello gathered = {0};
    struct allowance allowance = {20000000};
    transcript_open(&t);
    t.limits.tls_secrets = 16;
    struct keyring *keyring = keyring_new(&t.limits);
    t.session.secrets = &(struct secret_source){find, keyring, size % 2, size % 3};
    t.session.allowance = &allowance;
    keylog_parse(&parser, slice_split(&input, 0), keyring);
    keylog_parse_end(&parser, keyring);
    for (struct reader r = reader_of(input); r.rest.len;) {
        play_piece(&t, &gathered, &r);
    }
    if (!transcript_finish(&t)) {
        abort();
    }
    buffer_free(&t.text);
    keyring_free(keyring);
    return 0;
}
