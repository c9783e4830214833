#include "protobuf.h"

enum wire_type { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 };
enum { MOST_DEPTH = 16, MOST_FIELD_NUMBER = 1 << 16, MAP_KEY = 1, MAP_VALUE };

struct field {
    uint64_t number, bits;
    enum wire_type type;
    struct slice bytes;
    bool is_cut;
};

static uint64_t read_varint(struct reader *r) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_u8(r);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    r->failed = true;
    return 0;
}

/* False if it is malformed. */
static bool read_field(struct reader *r, struct field *field) {
    uint64_t tag = read_varint(r);
    *field = (struct field){tag >> 3, .type = tag & 7};
    if (field->type == VARINT || field->type == SIZED) {
        field->bits = read_varint(r);
    } else if (field->type == FIXED64) {
        field->bits = __builtin_bswap64(read_be64(r));
    } else if (field->type == FIXED32) {
        field->bits = read_u32(r, false);
    } else {
        return false;
    }
    if (field->type == SIZED) {
        field->bytes = slice_take(&r->rest, field->bits);
    }
    field->is_cut = r->failed || (field->type == SIZED && field->bytes.len < field->bits);
    return field->number && field->number < MOST_FIELD_NUMBER;
}

static bool is_message(struct slice bytes, bool is_cut) {
    struct field field;
    for (struct reader r = reader_of(bytes); r.rest.len;) {
        if (!read_field(&r, &field) || (field.is_cut && !is_cut)) {
            return false;
        }
    }
    return true;
}

/* Text can be well-formed by chance. A message that could be text starts with field 1, a newline.
 */
static bool may_be_message(struct slice bytes) {
    return slice_at(bytes, 0) == '\n' || has_control_bytes(slice_first(bytes, 512));
}

/* The wire does not say whether it is an integer. As a real number, that would be tiny. */
static void read_fixed_number(struct rows *rows, const struct field *field) {
    bool is_long = field->type == FIXED64;
    uint64_t exponent = is_long ? field->bits >> 52 & 0x7ff : field->bits >> 23 & 0xff;
    uint64_t bias = is_long ? 1023 : 127;
    if (exponent < bias - 30 || exponent > bias + 50) {
        rows_integer(rows, field->bits, is_long);
    } else if (is_long) {
        rows_double(rows, field->bits);
    } else {
        rows_float(rows, (uint32_t)field->bits);
    }
}

/* An entry of a map has its key first. `name` is the key under which these bytes stand. */
static void read_sized_field(struct rows *rows, struct slice name, struct slice bytes, bool is_cut,
                             size_t depth) {
    if (!rows_spend(rows, PRICE_STEP + bytes.len * PRICE_BYTE_SCANNED)) {
        return;
    }
    if (depth == MOST_DEPTH || (depth && !may_be_message(bytes)) || !is_message(bytes, is_cut)) {
        rows_field(rows, name_if_likely(name, bytes), bytes);
        return;
    }
    struct slice key = NO_BYTES;
    struct field field;
    for (struct reader r = reader_of(bytes); r.rest.len && read_field(&r, &field);) {
        if (field.type == SIZED) {
            bool is_alone = field.bytes.len + 4 >= bytes.len; /* as in a wrapper, or a Value */
            read_sized_field(rows,
                             is_alone                    ? name
                             : field.number == MAP_VALUE ? key
                                                         : NO_BYTES,
                             field.bytes, field.is_cut, depth + 1);
        } else if (field.type == VARINT) {
            rows_integer(rows, field.bits, true);
        } else {
            read_fixed_number(rows, &field);
        }
        key = field.number == MAP_KEY ? slice_last(field.bytes, 64) : NO_BYTES;
    }
    rows_end_row(rows);
}

void protobuf_read(struct rows *rows, struct slice message, bool is_cut) {
    read_sized_field(rows, NO_BYTES, message, is_cut, 0);
}
