/* TLS records (RFC 8446 and 5246). What can be decrypted is a stream like any other; of the rest,
 * the client's sizes are reported. */
#include "decryptor.h"
#include "protocol.h"

enum record_type { CHANGE_CIPHER_SPEC = 20, ALERT, HANDSHAKE, APPLICATION_DATA, HEARTBEAT };
/* What encryption adds to a record: a tag and the inner type, or a tag and an explicit nonce. */
enum { OVERHEAD_1_3 = 17, OVERHEAD_1_2 = 24, SMALLEST_RECORD = RECORD_HEADER_SIZE + TAG_SIZE };
/* So many of a client's records may be its certificate and its Finished. */
enum { MOST_HANDSHAKE_RECORDS = 4 };

struct half {
    struct buffer record; /* its header, and its body if that is wanted */
    size_t record_len, remaining;
    uint8_t type;
    bool is_encrypted, is_wanted, is_torn, changed_cipher, is_lost;
    size_t unread;  /* bytes of records that have not opened since the latest that did */
    int64_t offset; /* in the plain stream */
    struct decryptor decryptor;
    struct content inflater;
};

struct tls {
    struct protocol base;
    struct handshake handshake;
    struct half half[2];
    struct protocol *inner;
    bool finishes_in_clear; /* before 1.3, Finished travels in a handshake record */
    bool sent_finished, has_verdict, was_lost;
    size_t closed_records, closed_bytes; /* of the client's, not yet reported */
};

static void give_verdict(struct tls *self, enum tls_verdict verdict) {
    struct session *session = self->base.session;
    if (!self->has_verdict) {
        self->has_verdict = true;
        session->events->tls_verdict(session->context, verdict, &self->handshake.ids);
    } else if (verdict == TLS_READ) {
        session->events->tls_verdict(session->context, TLS_READ_LATE, &self->handshake.ids);
    }
}

static enum tls_verdict reason_for_closed(const struct tls *self) {
    const struct handshake *handshake = &self->handshake;
    bool had_secret = self->half[CLIENT].decryptor.had_secret;
    if (!handshake->ids.count ||
        (self->was_lost && !handshake->has_server_hello && self->base.session->secrets)) {
        return TLS_LOST_HELLO;
    }
    if (handshake->has_server_hello && !handshake->is_supported) {
        return TLS_UNKNOWN_SUITE;
    }
    return had_secret ? TLS_WRONG_SECRET : TLS_NO_SECRET;
}

static void report_closed(struct tls *self) {
    struct session *session = self->base.session;
    if (self->closed_bytes) {
        give_verdict(self, reason_for_closed(self));
        session->events->tls_sent(session->context, self->closed_bytes);
        self->closed_bytes = 0;
    }
}

/* While a secret has yet to prove itself, what does not open may still be the handshake. */
static void note_closed(struct tls *self) {
    const struct half *half = &self->half[CLIENT];
    const struct handshake *handshake = &self->handshake;
    bool is_early =
        handshake->offers_early_data && !handshake->has_server_hello && self->base.session->secrets;
    bool is_finished = !self->finishes_in_clear && !self->sent_finished &&
                       handshake->has_client_hello && !is_early;
    bool is_on_trial =
        half->is_wanted && !is_early && (!half->decryptor.is_trusted || half->decryptor.is_early);
    self->sent_finished |= !is_early;
    self->closed_bytes +=
        is_finished
            ? 0
            : size_less(half->record_len, self->finishes_in_clear ? OVERHEAD_1_2 : OVERHEAD_1_3);
    if (!is_on_trial || ++self->closed_records > MOST_HANDSHAKE_RECORDS) {
        report_closed(self);
    }
    self->base.session->holds_bytes |= self->closed_bytes > 0;
}

/* The inner parser sees offsets in the plain streams, and each record as a segment. */
static void pass_on(struct tls *self, enum side side, struct slice content, size_t lost) {
    struct session *session = self->base.session;
    struct half *half = &self->half[side];
    struct position outer = session->at;
    size_t outer_len = session->piece_len;
    if (!self->inner) {
        self->inner = sniffer_new(session, self->base.depth + 1);
        session->depends_on_start = true;
        give_verdict(self, TLS_READ);
    }
    if (lost) {
        session->counters->tls_gaps++;
        self->inner->ops->gap(self->inner, side, lost);
        session->events->gap(session->context, side);
    }
    session->at =
        (struct position){outer.stamp, half->offset + (int64_t)lost, self->half[!side].offset};
    session->piece_len = content.len;
    half->offset = session->at.offset + (int64_t)content.len;
    protocol_data(self->inner, side, content);
    session->at = outer;
    session->piece_len = outer_len;
}

/* Without padding, the records that were missed give the exact size of the gap. */
static void use_content(struct tls *self, enum side side, struct slice content) {
    struct half *half = &self->half[side];
    const struct decryptor *decryptor = &half->decryptor;
    int type = half->type;
    if (decryptor->cipher.suite.is_tls13) {
        while (slice_at(content, content.len - 1) == 0) {
            content.len--;
        }
        type = slice_at(content, content.len - 1);
        content.len = size_less(content.len, 1);
    }
    size_t framing = decryptor->missed * (RECORD_HEADER_SIZE + cipher_overhead(&decryptor->cipher));
    size_t lost = decryptor->missed ? size_max(size_less(half->unread, framing), 1) : 0;
    half->unread = 0;
    self->closed_bytes = side == CLIENT ? 0 : self->closed_bytes;
    if (type == APPLICATION_DATA || (lost && self->inner)) {
        pass_on(self, side, type == APPLICATION_DATA ? content : NO_BYTES, lost);
    } else if (type == HANDSHAKE && !decryptor->cipher.suite.is_tls13) {
        handshake_renew(&self->handshake, side, content);
    }
}

static void gather(void *buffer, struct slice bytes) {
    buffer_add(buffer, bytes);
}

static void use_compressed(struct tls *self, enum side side, struct slice packed) {
    struct session *session = self->base.session;
    struct content *inflater = &self->half[side].inflater;
    struct buffer content = {.secret = true};
    if (!inflater->env.limits) {
        content_init(inflater, (struct codings){1, {CODING_ZLIB}}, LARGEST_RECORD,
                     (struct content_env){session->limits, session->counters, session->budget,
                                          session->allowance});
    }
    content_feed(inflater, packed, gather, &content);
    content_next_message(inflater);
    use_content(self, side, buffer_slice(&content));
    buffer_free(&content);
}

static bool open_record(struct tls *self, enum side side, struct slice record) {
    struct half *half = &self->half[side];
    uint8_t plain[LARGEST_RECORD + TAG_SIZE];
    size_t len;
    bool has_opened = decryptor_open(&half->decryptor, &self->handshake, record, plain, &len);
    if (has_opened) {
        (self->handshake.is_compressed ? use_compressed : use_content)(self, side,
                                                                       slice_make(plain, len));
    }
    explicit_bzero(plain, size_min(record.len, sizeof plain));
    return has_opened;
}

static void end_record(struct tls *self, enum side side) {
    struct half *half = &self->half[side];
    bool is_tried = half->is_wanted && !half->is_torn;
    if (half->is_encrypted && !(is_tried && open_record(self, side, buffer_slice(&half->record)))) {
        half->unread += RECORD_HEADER_SIZE + half->record_len;
        half->decryptor.doubt += !is_tried;
        if (side == CLIENT && half->type == APPLICATION_DATA &&
            !(half->is_torn && half->is_wanted)) {
            note_closed(self);
        }
    }
    if (half->type == CHANGE_CIPHER_SPEC && !self->handshake.suite.is_tls13) {
        half->changed_cipher = true;
        decryptor_reset(&half->decryptor);
    }
    buffer_free(&half->record);
    half->is_wanted = half->is_torn = false;
}

static void lose(struct tls *self, enum side side) {
    struct half *half = &self->half[side];
    handshake_cut(&self->handshake, side);
    self->base.session->counters->streams_unparsed += !self->was_lost;
    self->was_lost = half->is_lost = true;
    half->remaining = 0;
    buffer_free(&half->record);
}

static void skip_unframed(struct tls *self, enum side side, size_t len) {
    struct half *half = &self->half[side];
    half->unread += len;
    half->decryptor.doubt += (len + SMALLEST_RECORD - 1) / SMALLEST_RECORD;
}

/* Either ciphertext whose records were lost from view, or no TLS after all: treat it as both. */
static void show_unframed(struct tls *self, enum side side, struct slice bytes) {
    skip_unframed(self, side, bytes.len);
    if (side == CLIENT && bytes.len &&
        !decryptor_may_open(&self->half[CLIENT].decryptor, &self->handshake)) {
        self->closed_bytes += bytes.len;
        report_closed(self);
    }
    protocol_raw(&self->base, side, side == CLIENT ? bytes : NO_BYTES);
}

static void start_record(struct tls *self, enum side side) {
    struct half *half = &self->half[side];
    struct reader r = reader_of(buffer_slice(&half->record));
    half->type = read_u8(&r);
    uint16_t version = read_be16(&r);
    half->record_len = half->remaining = read_be16(&r);
    if (half->type < CHANGE_CIPHER_SPEC || half->type > HEARTBEAT || version >> 8 != 3) {
        show_unframed(self, side, buffer_slice(&half->record));
        lose(self, side);
        return;
    }
    half->is_encrypted = half->type == APPLICATION_DATA ||
                         (half->changed_cipher && half->type != CHANGE_CIPHER_SPEC &&
                          !self->handshake.suite.is_tls13);
    self->finishes_in_clear |= side == CLIENT && half->type == HANDSHAKE && half->is_encrypted;
    half->is_wanted = half->is_encrypted && half->record_len <= LARGEST_RECORD &&
                      decryptor_may_open(&half->decryptor, &self->handshake);
    if (half->is_wanted) {
        buffer_room(&half->record, half->record_len);
    }
    if (!half->remaining) {
        end_record(self, side);
    }
}

static void read_body(struct tls *self, enum side side, struct slice *bytes) {
    struct half *half = &self->half[side];
    struct slice piece = slice_take(bytes, half->remaining);
    half->remaining -= piece.len;
    if (half->is_wanted) {
        buffer_add(&half->record, piece);
    } else if (half->type == HANDSHAKE && !half->is_encrypted) {
        handshake_data(&self->handshake, side, piece);
    }
    if (!half->remaining) {
        end_record(self, side);
    }
}

/* A false start costs only the record that it overlaps, since its tag fails. */
static void hunt(struct tls *self, enum side side, struct slice *bytes) {
    size_t start = tls_starts_record(*bytes) ? 0 : slice_find(*bytes, SLICE("\x17\3\3"));
    bool is_header = start < bytes->len && slice_at(*bytes, start + 3) <= LARGEST_RECORD >> 8;
    show_unframed(self, side, slice_take(bytes, is_header ? start : start + 1));
    self->half[side].is_lost = !is_header;
}

static void tls_data(struct protocol *base, enum side side, struct slice bytes) {
    struct tls *self = (struct tls *)base;
    struct half *half = &self->half[side];
    while (bytes.len) {
        if (half->is_lost) {
            hunt(self, side, &bytes);
        } else if (half->remaining) {
            read_body(self, side, &bytes);
        } else if (buffer_fill(&half->record, &bytes, RECORD_HEADER_SIZE)) {
            start_record(self, side);
        }
    }
    bool has_heard_enough =
        !base->session->secrets || (half->is_encrypted && self->handshake.has_client_hello);
    if (side == SERVER && has_heard_enough && !self->inner &&
        decryptor_is_hopeless(&half->decryptor, &self->handshake)) {
        base->session->ignores[SERVER] = true;
    }
}

static void tls_gap(struct protocol *base, enum side side, size_t len) {
    struct tls *self = (struct tls *)base;
    struct half *half = &self->half[side];
    size_t inside = size_min(len, half->remaining);
    handshake_cut(&self->handshake, side);
    half->remaining -= inside;
    half->is_torn = inside;
    if (inside && !half->remaining) {
        end_record(self, side);
    }
    if (len > inside) {
        skip_unframed(self, side, len - inside + half->record.len);
        lose(self, side);
    }
}

/* If the server's secret has verified, the client's most likely will. */
static void tls_flush(struct protocol *base) {
    struct tls *self = (struct tls *)base;
    if (!self->half[SERVER].decryptor.is_trusted) {
        report_closed(self);
    }
    protocol_flush(self->inner);
}

static void tls_finish(struct protocol *base) {
    struct tls *self = (struct tls *)base;
    handshake_cut(&self->handshake, CLIENT);
    report_closed(self);
    protocol_free(self->inner);
    handshake_free(&self->handshake);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        buffer_free(&self->half[side].record);
        content_free(&self->half[side].inflater);
        decryptor_reset(&self->half[side].decryptor);
    }
}

static struct protocol *tls_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct tls), tls_data, tls_gap, tls_flush,
                                            tls_finish};
    struct tls *self = protocol_new(&ops, session, depth);
    handshake_init(&self->handshake, session);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        self->half[side] = (struct half){.record.budget = session->budget, .decryptor.side = side};
    }
    return &self->base;
}

bool tls_starts_record(struct slice bytes) {
    int type = slice_at(bytes, 0);
    return bytes.len >= 3 && type >= CHANGE_CIPHER_SPEC && type <= APPLICATION_DATA &&
           slice_at(bytes, 1) == 3 && slice_at(bytes, 2) <= 4;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    (void)session;
    (void)side;
    return tls_starts_record(bytes) ? PROBE_YES : PROBE_NO;
}

const struct protocol_type protocol_tls = {probe, tls_new};
