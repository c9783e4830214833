#include "postgres_values.h"

#include <time.h>

enum type_oid {
    UNKNOWN = 0,
    BYTEA = 17,
    INT8 = 20,
    INT2 = 21,
    INT4 = 23,
    OID = 26,
    FLOAT4 = 700,
    FLOAT8 = 701,
    MONEY = 790,
    INET = 869,
    DATE = 1082,
    TIMESTAMP = 1114,
    TIMESTAMPTZ = 1184,
    NUMERIC = 1700,
    UUID = 2950,
    JSONB = 3802
};
enum { MOST_DIMENSIONS = 6, MOST_NUMERIC_DIGITS = 10, YEAR_2000 = 946684800 };
#define NULL_FIELD UINT32_MAX

static bool consists_of(struct slice value, const char *bytes) {
    size_t len = 0;
    while (is_one_of(slice_at(value, len), bytes)) {
        len++;
    }
    return len == value.len;
}

/* A number's binary form is hardly ever also its text form, so the value tells its format. That
 * holds even if the request for the format was not seen. */
static bool is_text_format(uint32_t type, struct slice value) {
    if (type == UNKNOWN && (value.len == 4 || value.len == 8 || value.len == 16)) {
        return printable_len(value) == value.len;
    }
    switch (type) {
    case INT2:
    case INT4:
    case INT8:
    case OID:
    case FLOAT4:
    case FLOAT8:
        return consists_of(value, "0123456789+-.e");
    case UUID:
        return value.len != 16;
    case DATE:
        return value.len != 4;
    default:
        return !has_control_bytes(slice_first(value, 16));
    }
}

/* Digits in base 10000, of which the first is worth 10000 to the power of `weight`. */
static bool read_numeric(struct rows *rows, struct slice value) {
    struct reader r = reader_of(value);
    int count = read_be16(&r);
    int weight = (int16_t)read_be16(&r);
    uint16_t sign = read_be16(&r);
    int scale = read_be16(&r);
    if (r.failed || r.rest.len != 2 * (size_t)count || sign & ~0x4000 ||
        count > MOST_NUMERIC_DIGITS || abs(weight) > MOST_NUMERIC_DIGITS ||
        scale > 4 * MOST_NUMERIC_DIGITS) {
        return false;
    }
    char text[8 * MOST_NUMERIC_DIGITS + 16] = {0};
    size_t len = 0;
    for (int place = weight > 0 ? weight : 0; place >= -(scale + 3) / 4; place--) {
        unsigned group = place <= weight ? read_be16(&r) : 0;
        for (unsigned unit = 1000; unit; unit /= 10) {
            text[len++] = (char)('0' + group / unit % 10);
        }
        if (place == 0 && scale) {
            text[len++] = '.';
        }
    }
    struct slice digits = slice_make(text, len - (size_t)(-scale & 3));
    while (slice_at(digits, 0) == '0' && is_digit(slice_at(digits, 1))) {
        digits = slice_from(digits, 1);
    }
    rows_field(rows, NO_BYTES, digits);
    return true;
}

static void write_time(struct rows *rows, int64_t since_2000, size_t most) {
    char text[48];
    struct tm parts;
    time_t time = since_2000 + YEAR_2000;
    if (rows_spend(rows, 300) && gmtime_r(&time, &parts)) {
        size_t len = strftime(text, sizeof text, "%F %T", &parts);
        rows_field(rows, NO_BYTES, slice_make(text, size_min(len, most)));
    }
}

static void write_uuid(struct rows *rows, struct slice name, struct slice value) {
    char text[36];
    size_t len = 0;
    for (size_t i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) {
            text[len++] = '-';
        }
        text[len++] = "0123456789abcdef"[slice_at(value, i) >> 4 & 15];
        text[len++] = "0123456789abcdef"[slice_at(value, i) & 15];
    }
    rows_field(rows, name, slice_make(text, len));
}

static void write_hex_bytea(struct rows *rows, struct slice name, struct slice digits) {
    struct buffer bytes = {.secret = true};
    for (size_t i = 0; i + 1 < digits.len; i += 2) {
        buffer_add_byte(&bytes, hex_value(digits.data[i]) * 16 + hex_value(digits.data[i + 1]));
    }
    rows_field(rows, name, buffer_slice(&bytes));
    buffer_free(&bytes);
}

/* For a statement that was described before the capture began. */
static uint32_t guess_type(struct slice value) {
    enum { DOUBLE_FROM = 0x3f, DOUBLE_TO = 0x42 };
    int first = slice_at(value, 0);
    if (first == 1 && is_one_of(slice_at(value, 1), "{[\"") && value.len > 8) {
        return JSONB;
    }
    if (value.len == 8) {
        return (first & 0x7f) >= DOUBLE_FROM && (first & 0x7f) <= DOUBLE_TO ? FLOAT8 : INT8;
    }
    return value.len == 2 ? INT2 : value.len == 4 ? INT4 : value.len == 16 ? UUID : UNKNOWN;
}

static bool read_scalar(struct rows *rows, struct slice name, uint32_t type, struct slice value) {
    struct reader r = reader_of(value);
    int64_t number = value.len == 2   ? (int16_t)read_be16(&r)
                     : value.len == 4 ? (int32_t)read_be32(&r)
                                      : (int64_t)read_be64(&r);
    switch (type) {
    case INT2:
    case INT4:
    case INT8:
    case OID:
    case MONEY:
        rows_integer(rows, (uint64_t)number, true);
        return true;
    case FLOAT4:
        rows_float(rows, (uint32_t)number);
        return true;
    case FLOAT8:
        rows_double(rows, (uint64_t)number);
        return true;
    case DATE:
        write_time(rows, (int32_t)number * (DAY / SECOND), strlen("YYYY-MM-DD"));
        return true;
    case TIMESTAMP:
    case TIMESTAMPTZ:
        write_time(rows, number / 1000000, SIZE_MAX);
        return true;
    case UUID:
        write_uuid(rows, name, value);
        return true;
    case JSONB:
        rows_field(rows, name, slice_from(value, 1));
        return true;
    case INET:
        if (value.len == 8) {
            rows_printf(rows, "%u.%u.%u.%u", value.data[4], value.data[5], value.data[6],
                        value.data[7]);
        }
        return value.len == 8;
    default:
        return type == NUMERIC && read_numeric(rows, value);
    }
}

/* The last field of a row that was cut is as much as there is of it. */
static struct slice read_field(struct reader *r) {
    uint32_t len = read_be32(r);
    return slice_take(&r->rest, len == NULL_FIELD ? 0 : len);
}

/* An array names the type of its elements itself. */
static bool read_array(struct rows *rows, struct slice name, struct slice value) {
    struct reader r = reader_of(value);
    uint32_t dimensions = read_be32(&r);
    uint32_t has_nulls = read_be32(&r);
    uint32_t type = read_be32(&r);
    read_skip(&r, 8 * (size_t)dimensions);
    if (r.failed || !dimensions || dimensions > MOST_DIMENSIONS || has_nulls > 1) {
        return false;
    }
    while (r.rest.len) {
        struct slice element = read_field(&r);
        if (element.len && !read_scalar(rows, name, type, element)) {
            rows_field(rows, name, element);
        }
    }
    return true;
}

static void read_value(struct rows *rows, struct slice name, uint32_t type, struct slice value) {
    if (type == BYTEA && slice_starts(value, "\\x")) {
        write_hex_bytea(rows, name, slice_from(value, 2));
        return;
    }
    bool is_read = !is_text_format(type, value) &&
                   ((type == UNKNOWN && value.len > 8 && read_numeric(rows, value)) ||
                    read_scalar(rows, name, type == UNKNOWN ? guess_type(value) : type, value) ||
                    (type != BYTEA && read_array(rows, name, value)));
    if (!is_read) {
        rows_field(rows, name, value);
    }
}

void postgres_row(struct rows *rows, const struct columns *columns, struct reader *r) {
    size_t count = read_be16(r);
    bool is_described = count == columns_count(columns);
    struct slice previous = NO_BYTES;
    for (size_t i = 0; i < count && r->rest.len; i++) {
        struct column column = is_described ? columns_at(columns, i) : (struct column){0};
        struct slice value = read_field(r);
        if (value.len) {
            read_value(rows, column_name(&column, previous), column.type, value);
        }
        previous = value;
    }
    rows_end_row(rows);
}

/* Up to the next separator that is not within quotes or brackets. */
static struct slice split_outside(struct slice *rest, int separator, bool has_brackets) {
    size_t len = 0;
    size_t depth = 0;
    bool is_quoted = false;
    for (int c; (c = slice_at(*rest, len)) >= 0 && (c != separator || is_quoted || depth); len++) {
        is_quoted ^= c == '"' && separator != '\t';
        depth = size_less(depth + (has_brackets && c == '('), c == ')');
    }
    return slice_first(slice_take(rest, len + 1), len);
}

static struct slice unquoted(struct slice text) {
    text = slice_trim(text);
    return slice_at(text, 0) == '"' ? slice_range(text, 1, text.len - 1) : text;
}

static int separator_of(struct slice line) {
    return slice_contains(line, "\t") ? '\t' : ',';
}

void postgres_copy_line(struct rows *rows, const struct columns *columns, struct slice line) {
    int separator = columns_count(columns) == 1 ? '\t' : separator_of(line);
    struct slice previous = NO_BYTES;
    for (size_t i = 0; line.len; i++) {
        struct column column = columns_at(columns, i);
        struct slice value = unquoted(split_outside(&line, separator, false));
        if (!slice_is(value, "\\N")) {
            rows_field(rows, column_name(&column, previous), value);
        }
        previous = value;
    }
    rows_end_row(rows);
}

/* A name ends its item, as in `u.password` and `p AS password`, and only its end counts. */
void postgres_name_columns(struct columns *columns, struct slice list) {
    int separator = separator_of(list);
    columns_clear(columns);
    while (list.len) {
        columns_add(columns, unquoted(split_outside(&list, separator, true)), UNKNOWN, false);
    }
}

struct slice postgres_copy_list(struct slice query) {
    struct slice inside = slice_trim(slice_from(query, slice_find_byte(query, '(') + 1));
    struct slice list = split_outside(&inside, ')', true);
    if (slice_contains_nocase(slice_first(query, slice_find_byte(query, '(')), "stdout")) {
        return NO_BYTES; /* those are its options */
    }
    if (slice_starts_nocase(list, "select")) {
        size_t end = 0;
        while (end < list.len && !(is_space(list.data[end]) &&
                                   slice_starts_nocase(slice_from(list, end + 1), "from "))) {
            end++;
        }
        list = slice_range(list, strlen("select"), end);
    }
    return slice_contains(list, "*") ? NO_BYTES : list;
}
