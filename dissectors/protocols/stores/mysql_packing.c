#include "mysql_packing.h"

#include "mysql_rows.h"

static void parse(void *context, struct slice bytes) {
    struct packing *self = context;
    work_charge(self->store->base.session->allowance, bytes.len * PRICE_BYTE_PARSED);
    store_parse(self->store, self->side, bytes);
}

static void end_frame(struct packing *self) {
    content_free(&self->content);
    self->content = (struct content){0};
    self->header_len = self->remaining = 0;
}

static void read_frame(struct packing *self, struct slice *bytes) {
    struct slice piece = slice_take(bytes, self->remaining);
    self->remaining -= piece.len;
    if (self->unpacked_len) {
        rows_unpack(&self->store->rows, &self->content, self->unpacked_len, piece, parse, self);
    } else {
        parse(self, piece);
    }
    if (!self->remaining) {
        end_frame(self);
    }
}

static void read_header(struct packing *self, struct slice *bytes) {
    self->header[self->header_len++] = slice_take(bytes, 1).data[0];
    if (self->header_len == sizeof self->header) {
        struct reader r = reader_of(slice_make(self->header, sizeof self->header));
        self->remaining = mysql_read_fixed(&r, 3);
        read_skip(&r, 1); /* its number */
        self->unpacked_len = mysql_read_fixed(&r, 3);
        self->header_len = 0;
    }
}

void packing_data(struct packing *self, struct slice bytes) {
    self->is_lost = self->is_lost && !self->store->opens_turn;
    while (bytes.len && !self->is_lost) {
        (self->remaining ? read_frame : read_header)(self, &bytes);
    }
    if (self->side == SERVER) {
        rows_unframed(&self->store->rows, bytes);
    }
}

void packing_lose(struct packing *self) {
    end_frame(self);
    self->is_lost = true;
}
