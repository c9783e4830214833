#include "mysql_rows.h"

enum column_type {
    TINY = 1,
    SHORT,
    LONG,
    FLOAT,
    DOUBLE,
    TIMESTAMP = 7,
    LONGLONG,
    INT24,
    DATE,
    TIME,
    DATETIME,
    YEAR
};
enum { NULL_FIELD = 0xfb, TWO_BYTES, THREE_BYTES, EIGHT_BYTES };

uint64_t mysql_read_fixed(struct reader *r, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value |= (uint64_t)read_u8(r) << 8 * i;
    }
    return value;
}

uint64_t mysql_read_number(struct reader *r) {
    uint8_t first = read_u8(r);
    if (first <= NULL_FIELD) {
        return first == NULL_FIELD ? 0 : first;
    }
    return mysql_read_fixed(r, first == TWO_BYTES ? 2 : first == THREE_BYTES ? 3 : 8);
}

struct slice mysql_read_string(struct reader *r) {
    uint64_t len = mysql_read_number(r);
    r->failed |= len > r->rest.len;
    return slice_take(&r->rest, len);
}

size_t mysql_count_fields(struct slice row) {
    struct reader r = reader_of(row);
    size_t count = 0;
    for (; r.rest.len; count++) {
        mysql_read_string(&r);
    }
    return r.failed ? 0 : count;
}

void mysql_text_row(struct rows *rows, const struct columns *columns, struct slice row) {
    struct slice previous = NO_BYTES;
    struct reader r = reader_of(row);
    for (size_t i = 0; r.rest.len; i++) {
        struct column column = columns ? columns_at(columns, i) : (struct column){0};
        struct slice value = mysql_read_string(&r);
        rows_field(rows, column_name(&column, previous), value);
        previous = value;
    }
    rows_end_row(rows);
}

static void read_integer(struct rows *rows, const struct column *column, struct reader *r,
                         size_t size) {
    uint64_t bits = mysql_read_fixed(r, size);
    uint64_t sign = column->is_unsigned ? 0 : 1ULL << (8 * size - 1) % 64;
    rows_integer(rows, (bits ^ sign) - sign, !column->is_unsigned);
}

static void read_date(struct rows *rows, const struct column *column, struct reader *r) {
    struct reader parts = read_sized(r, 1);
    unsigned year = read_u16(&parts, false);
    uint8_t rest[5]; /* month to second; those that are left out are zero */
    for (size_t i = 0; i < sizeof rest; i++) {
        rest[i] = read_u8(&parts);
    }
    if (column->type == DATE) {
        rows_printf(rows, "%04u-%02u-%02u", year, rest[0], rest[1]);
    } else {
        rows_printf(rows, "%04u-%02u-%02u %02u:%02u:%02u", year, rest[0], rest[1], rest[2], rest[3],
                    rest[4]);
    }
}

/* Returns the value if it is a string. */
static struct slice read_binary(struct rows *rows, const struct column *column, struct reader *r,
                                struct slice previous) {
    static const uint8_t integer_sizes[] = {
        [TINY] = 1, [SHORT] = 2, [YEAR] = 2, [LONG] = 4, [INT24] = 4, [LONGLONG] = 8};
    uint32_t type = column->type;
    if (type < sizeof integer_sizes && integer_sizes[type]) {
        read_integer(rows, column, r, integer_sizes[type]);
    } else if (type == FLOAT) {
        rows_float(rows, read_u32(r, false));
    } else if (type == DOUBLE) {
        rows_double(rows, mysql_read_fixed(r, 8));
    } else if (type == DATE || type == DATETIME || type == TIMESTAMP) {
        read_date(rows, column, r);
    } else if (type == TIME) {
        read_sized(r, 1);
    } else {
        struct slice value = mysql_read_string(r);
        rows_field(rows, column_name(column, previous), value);
        return value;
    }
    return NO_BYTES;
}

void mysql_binary_row(struct rows *rows, const struct columns *columns, struct slice row) {
    enum { UNUSED_BITS = 2 };
    struct reader r = reader_of(slice_from(row, 1));
    size_t count = columns_count(columns);
    struct slice nulls = read_bytes(&r, (count + UNUSED_BITS + 7) / 8);
    struct slice previous = NO_BYTES;
    for (size_t i = 0; i < count && r.rest.len; i++) {
        size_t bit = i + UNUSED_BITS;
        if (!(slice_at(nulls, bit / 8) >> bit % 8 & 1)) {
            struct column column = columns_at(columns, i);
            previous = read_binary(rows, &column, &r, previous);
        }
    }
    if (r.rest.len) { /* the columns are unknown, or not this row's */
        rows_fail(rows);
        rows_unframed(rows, r.failed || !count ? row : r.rest);
    }
    rows_end_row(rows);
}
