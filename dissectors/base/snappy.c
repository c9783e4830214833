#include "snappy.h"

enum { LITERAL, SHORT_COPY, COPY, LONG_COPY, LONGEST_INLINE = 60 };

static size_t read_little(struct reader *r, size_t width) {
    size_t number = 0;
    for (size_t i = 0; i < width; i++) {
        number |= (size_t)read_u8(r) << 8 * i;
    }
    return number;
}

static size_t read_length(struct reader *r) {
    size_t len = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
        uint8_t byte = read_u8(r);
        len |= (size_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return len;
}

enum snappy_end snappy_unpack(struct slice block, size_t most, struct buffer *out) {
    struct reader r = reader_of(block);
    size_t start = out->len;
    size_t declared = read_length(&r);
    while (r.rest.len) {
        size_t tag = read_u8(&r);
        size_t kind = tag & 3;
        size_t len = (tag >> 2) + 1;
        size_t back = 0;
        if (kind == LITERAL && len > LONGEST_INLINE) {
            len = read_little(&r, len - LONGEST_INLINE) + 1;
        } else if (kind == SHORT_COPY) {
            len = (tag >> 2 & 7) + 4;
            back = tag >> 5 << 8 | read_u8(&r);
        } else if (kind != LITERAL) {
            back = read_little(&r, kind == COPY ? 2 : 4);
        }
        size_t done = out->len - start;
        if (r.failed) {
            return SNAPPY_CUT;
        }
        if (done + len > declared || (kind != LITERAL && (!back || back > done))) {
            return SNAPPY_DAMAGED;
        }
        if (done + size_min(len, kind == LITERAL ? r.rest.len : len) > most) {
            return SNAPPY_TOO_LONG;
        }
        buffer_add(out, slice_take(&r.rest, kind == LITERAL ? len : 0));
        for (size_t i = 0; i < len && kind != LITERAL; i++) {
            buffer_add_byte(out, out->data[out->len - back]);
        }
    }
    return out->len - start == declared ? SNAPPY_WHOLE : SNAPPY_CUT;
}
