#include "rows.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { SHORTEST_RUN = 5, SHORTEST_BLOB = 16 };

void rows_init(struct rows *rows, struct session *session, void *exchange) {
    *rows = (struct rows){session, exchange, {.budget = session->budget, .secret = true}};
}

void rows_announce(struct rows *rows, const char *protocol) {
    const struct session *session = rows->session;
    rows->is_wanted = session->events->store_begin &&
                      session->events->store_begin(session->context, rows->exchange, protocol);
}

bool rows_spend(struct rows *rows, size_t units) {
    return rows->is_wanted && work_spend(rows->session->allowance, units);
}

void rows_fail(struct rows *rows) {
    rows->session->counters->stores_unparsed += !rows->has_failed;
    rows->has_failed = true;
}

static void emit(struct rows *rows, enum store_part part, struct slice name, struct slice value) {
    const struct session *session = rows->session;
    if (rows->is_wanted) {
        session->events->store_data(session->context, rows->exchange, part, name, value);
    }
}

static void emit_text(struct rows *rows, struct slice name, struct slice value) {
    if (value.len && rows_spend(rows, PRICE_LOOKUP + name.len)) {
        rows->is_in_row = rows->is_in_reply = true;
        emit(rows, STORE_FIELD, name, value);
    }
}

static bool is_control(int c) {
    return (c < ' ' && !is_one_of(c, "\t\r\n")) || c == 0x7f;
}

bool has_control_bytes(struct slice bytes) {
    for (size_t i = 0; i < bytes.len; i++) {
        if (is_control(bytes.data[i])) {
            return true;
        }
    }
    return false;
}

static bool is_binary(struct slice value) {
    size_t controls = 0;
    value = slice_first(value, 512);
    for (size_t i = 0; i < value.len; i++) {
        controls += is_control(value.data[i]);
    }
    return controls * 32 > value.len;
}

struct slice name_if_likely(struct slice name, struct slice value) {
    unsigned classes = 0;
    value = slice_first(value, 64);
    for (size_t i = 0; i < value.len; i++) {
        int c = value.data[i];
        classes |= is_lower(c)             ? 1U
                   : is_upper(c)           ? 2
                   : is_digit(c)           ? 4
                   : is_one_of(c, "_-.: ") ? 0
                                           : 8;
    }
    return __builtin_popcount(classes) >= 3 ? name : NO_BYTES;
}

/* Of the printable character at the start, in UTF-8; 0 if there is none. */
static size_t character_len(struct slice bytes) {
    int first = slice_at(bytes, 0);
    if (first < 0x80) {
        return first >= ' ' && first != 0x7f;
    }
    size_t len = first < 0xc2 || first > 0xf4 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < len; i++) {
        if ((slice_at(bytes, i) & 0xc0) != 0x80) {
            return 0;
        }
    }
    return len;
}

size_t printable_len(struct slice bytes) {
    size_t len = 0;
    for (size_t more; (more = character_len(slice_from(bytes, len)));) {
        len += more;
    }
    return len;
}

/* Serialised objects have each key before its value. */
void rows_unframed(struct rows *rows, struct slice bytes) {
    struct slice previous = NO_BYTES;
    if (!bytes.len || !rows_spend(rows, bytes.len * PRICE_BYTE_SCANNED)) {
        return;
    }
    while (bytes.len) {
        size_t len = printable_len(bytes);
        struct slice run = slice_first(slice_take(&bytes, len + 1), len);
        if (len >= SHORTEST_RUN) {
            emit_text(rows, name_if_likely(slice_last(previous, 64), run), run);
            previous = run;
        }
    }
    rows_end_row(rows);
}

void rows_field(struct rows *rows, struct slice name, struct slice value) {
    size_t most = rows->session->limits->body_bytes;
    if (!rows->is_wanted || !is_binary(value)) {
        emit_text(rows, name, value);
        return;
    }
    rows_unframed(rows, value);
    if (value.len >= SHORTEST_BLOB) {
        rows->is_in_reply = rows->session->holds_bytes = true;
        buffer_fill(&rows->blobs, &value, most);
    }
}

void rows_printf(struct rows *rows, const char *format, ...) {
    char text[64];
    va_list arguments;
    va_start(arguments, format);
    if (rows_spend(rows, PRICE_ITEM) && vsnprintf(text, sizeof text, format, arguments) > 0) {
        emit_text(rows, NO_BYTES, slice_of(text));
    }
    va_end(arguments);
}

void rows_integer(struct rows *rows, uint64_t bits, bool is_signed) {
    uint8_t text[24];
    size_t start = sizeof text;
    bool is_negative = is_signed && bits >> 63;
    bits = is_negative ? 0 - bits : bits;
    do {
        text[--start] = (uint8_t)('0' + bits % 10);
        bits /= 10;
    } while (bits);
    if (is_negative) {
        text[--start] = '-';
    }
    emit_text(rows, NO_BYTES, slice_make(text + start, sizeof text - start));
}

static void emit_real(struct rows *rows, double value, bool is_single) {
    char text[32];
    int most = is_single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    if (!isfinite(value)) {
        return;
    }
    for (int digits = is_single ? FLT_DIG : DBL_DIG; rows_spend(rows, PRICE_RECORD); digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (digits == most ||
            (is_single ? (double)strtof(text, NULL) : strtod(text, NULL)) == value) {
            emit_text(rows, NO_BYTES, slice_of(text));
            return;
        }
    }
}

void rows_float(struct rows *rows, uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    emit_real(rows, (double)value, true);
}

void rows_double(struct rows *rows, uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    emit_real(rows, value, false);
}

void rows_unpack(struct rows *rows, struct content *content, size_t most, struct slice bytes,
                 content_sink *sink, void *context) {
    const struct session *session = rows->session;
    if (!content->env.limits) {
        enum coding coding = slice_at(bytes, 0) == ZSTD_START ? CODING_ZSTD : CODING_ZLIB;
        content_init(content, (struct codings){1, {coding}}, most,
                     (struct content_env){session->limits, session->counters, session->budget,
                                          session->allowance});
        /* A decoder is paid for once it is made, and every tiny message asks for a new one. */
        content->stopped = !work_spend(session->allowance, PRICE_LOOKUP);
    }
    content_feed(content, bytes, sink, context);
    if (content->has_failed) {
        rows_fail(rows);
    }
}

void rows_end_row(struct rows *rows) {
    if (rows->is_in_row) {
        rows->is_in_row = false;
        emit(rows, STORE_ROW_END, NO_BYTES, NO_BYTES);
    }
}

void rows_flush(struct rows *rows) {
    rows_end_row(rows);
    if (rows->blobs.len) {
        work_charge(rows->session->allowance, 2 * (size_t)PRICE_RECORD);
        emit(rows, STORE_BLOBS, NO_BYTES, buffer_slice(&rows->blobs));
        buffer_free(&rows->blobs);
    }
}

/* Small blobs of a pipeline go out together, since each handing over has its price. */
void rows_end_reply(struct rows *rows, bool is_last) {
    rows_end_row(rows);
    if (is_last || rows->blobs.len >= 16 * KIB) {
        rows_flush(rows);
    }
    work_charge(rows->session->allowance, is_last && rows->is_in_reply ? PRICE_RECORD : 0);
    rows->session->counters->store_replies += rows->is_in_reply;
    if (rows->is_in_reply || is_last) {
        emit(rows, is_last ? STORE_LAST_REPLY_END : STORE_REPLY_END, NO_BYTES, NO_BYTES);
    }
    rows->is_in_reply = false;
}

void rows_free(struct rows *rows) {
    rows_end_reply(rows, false);
    rows_flush(rows);
}
