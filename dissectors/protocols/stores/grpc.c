#include "grpc.h"

#include "protobuf.h"

enum { HEADER_SIZE = 5, LONGEST_MESSAGE = 1 << 28 };

struct grpc {
    struct rows rows;
    enum side side;
    struct buffer header, message;
    size_t remaining;
    struct content content;
    bool is_compressed;
    bool is_cut;  /* the start of the message has been read without the rest */
    bool is_lost; /* where messages start is unknown */
};

enum grpc_sign grpc_sign_of(const struct http_head *head) {
    if (http_codings(head).count) {
        return GRPC_NO;
    }
    if (!head->content_type.len) {
        return GRPC_MAYBE;
    }
    return slice_starts_nocase(head->content_type, "application/grpc") ? GRPC_YES : GRPC_NO;
}

bool grpc_starts_message(struct slice bytes) {
    struct reader r = reader_of(bytes);
    uint8_t is_compressed = read_u8(&r);
    uint32_t len = read_be32(&r);
    uint8_t first = read_u8(&r);
    if (is_compressed > 1 || !len || len >= 16 * MIB || bytes.len < HEADER_SIZE) {
        return false;
    }
    return r.failed ||
           (is_compressed ? first == GZIP_START || first == ZLIB_START || first == ZSTD_START
                          : first >= 8);
}

struct grpc *grpc_new(struct session *session, void *exchange, enum side side) {
    struct grpc *self = budget_allocate(session->budget, sizeof *self);
    rows_init(&self->rows, session, exchange);
    self->side = side;
    self->header = self->message = (struct buffer){.budget = session->budget, .secret = true};
    if (side == SERVER) {
        rows_announce(&self->rows, "grpc");
    }
    return self;
}

static void read_message(struct grpc *self, bool is_cut) {
    protobuf_read(&self->rows, buffer_slice(&self->message), is_cut);
    buffer_free(&self->message);
    self->is_cut = is_cut;
}

static void pass_on(void *context, struct slice bytes) {
    struct grpc *self = context;
    const struct session *session = self->rows.session;
    if (bytes.len) {
        session->events->body(self->rows.exchange, self->side, bytes);
    }
    if (self->rows.is_wanted && !self->is_cut && !self->is_lost &&
        buffer_fill(&self->message, &bytes, session->limits->body_bytes)) {
        read_message(self, true);
    }
    rows_unframed(&self->rows, bytes);
}

static void end_message(struct grpc *self, bool is_cut) {
    read_message(self, is_cut || self->content.stopped);
    rows_end_reply(&self->rows, false);
    rows_flush(&self->rows);
    content_free(&self->content);
    self->content = (struct content){0};
    self->remaining = 0;
    self->is_cut = false;
}

static void lose(struct grpc *self) {
    end_message(self, true);
    rows_fail(&self->rows);
    self->is_lost = true;
    pass_on(self, buffer_slice(&self->header));
    self->header.len = 0;
}

static void start_message(struct grpc *self) {
    struct reader r = reader_of(buffer_slice(&self->header));
    uint8_t flag = read_u8(&r);
    self->remaining = read_be32(&r);
    self->is_compressed = flag == 1;
    if (flag > 1 || self->remaining > LONGEST_MESSAGE) {
        lose(self);
    }
    self->header.len = 0;
}

static void unpack(struct grpc *self, struct slice piece) {
    size_t most = self->side == CLIENT ? WHOLE_BODY : self->rows.session->limits->body_bytes;
    rows_unpack(&self->rows, &self->content, most, piece, pass_on, self);
}

/* Senders mostly start a frame with a message, so after a loss that place is tried. */
void grpc_data(struct grpc *self, struct slice bytes) {
    self->is_lost = self->is_lost && !grpc_starts_message(bytes);
    while (bytes.len && !self->is_lost) {
        if (self->remaining) {
            struct slice piece = slice_take(&bytes, self->remaining);
            self->remaining -= piece.len;
            if (self->is_compressed) {
                unpack(self, piece);
            } else {
                pass_on(self, piece);
            }
            if (!self->remaining) {
                end_message(self, false);
            }
        } else if (buffer_fill(&self->header, &bytes, HEADER_SIZE)) {
            start_message(self);
        }
    }
    pass_on(self, bytes);
}

void grpc_gap(struct grpc *self, size_t len) {
    if (len > self->remaining) {
        lose(self);
        return;
    }
    read_message(self, true);
    rows_fail(&self->rows);
    content_gap(&self->content);
    self->is_compressed = false; /* the rest cannot be unpacked, but it can be searched */
    self->remaining -= len;
    if (!self->remaining) {
        end_message(self, true);
    }
}

void grpc_free(struct grpc *self) {
    if (!self) {
        return;
    }
    if (self->remaining || self->header.len) {
        lose(self);
    }
    rows_free(&self->rows);
    buffer_free(&self->header);
    budget_free(self->rows.session->budget, self, sizeof *self);
}
