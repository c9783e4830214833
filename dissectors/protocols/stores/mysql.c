/* The protocol of MySQL and MariaDB. What the two ends agreed on at the start is often not seen, so
 * each of the server's packets is told by its shape. */
#include "mysql_packing.h"
#include "mysql_rows.h"

enum { HEADER_SIZE = 4, FULL_PACKET = 0xffffff, PROTOCOL_VERSION = 10 };
enum { OK = 0, END = 0xfe, ERROR = 0xff, OLD_END_SIZE = 5, MORE_RESULTS = 8 };
enum command {
    QUERY = 3,
    PREPARE = 0x16,
    EXECUTE,
    CLOSE = 0x19,
    FETCH = 0x1c,
    LAST_COMMAND = 0x1f
};
enum capability { COMPRESS = 0x20, PROTOCOL_41 = 0x200, ZSTD = 1 << 26 };
/* MariaDB's name for the statement that was prepared last. */
#define LATEST_STATEMENT UINT32_MAX

enum state {
    BETWEEN, /* a result may start here */
    LOGGING_IN,
    PREPARED, /* in the definitions of a statement's parameters and columns */
    COLUMNS,  /* in those of a result */
    ROWS,
};

struct mysql {
    struct store store;
    struct columns columns;
    struct packing packing[2];
    enum state state;
    uint8_t command, sequence;    /* the client's latest command; the server's latest number */
    uint32_t statement, prepared; /* the latest that was executed, and that was prepared */
    size_t column_count, parameters_left;
    bool is_defining;  /* the server's latest packet defined a column */
    bool is_continued; /* it was full, so the next one goes on with it */
    bool will_compress;
};

struct header {
    size_t len;
    uint8_t sequence;
};

static struct header read_header(struct reader *r) {
    size_t len = mysql_read_fixed(r, 3);
    return (struct header){len, read_u8(r)};
}

static bool may_be_login(struct header header) {
    return header.len >= 32 && header.len < 64 * KIB && header.sequence >= 1 &&
           header.sequence <= 2;
}

/* Some clients send the header by itself. A SOCKS greeting could pass for one, and waits. */
static bool is_part_of_login(struct slice bytes) {
    enum { ENOUGH = 21 };
    struct reader r = reader_of(bytes);
    return bytes.len < ENOUGH && may_be_login(read_header(&r)) && !is_one_of(bytes.data[0], "\4\5");
}

/* The answer to the greeting, or the request for TLS, which is the start of such an answer. */
static bool is_login(struct slice bytes) {
    struct reader r = reader_of(bytes);
    struct header header = read_header(&r);
    uint32_t capabilities = read_u32(&r, false);
    read_skip(&r, 5);
    return may_be_login(header) && capabilities & PROTOCOL_41 && read_be64(&r) == 0 && !r.failed;
}

static bool is_greeting(struct slice bytes) {
    struct reader r = reader_of(bytes);
    struct header header = read_header(&r);
    return header.len >= 32 && header.len == r.rest.len && header.sequence == 0 &&
           read_u8(&r) == PROTOCOL_VERSION && is_digit(read_u8(&r));
}

static void on_request(struct mysql *self, struct slice bytes) {
    struct reader r = reader_of(bytes);
    struct header header = read_header(&r);
    if (is_login(bytes) && !self->command) {
        self->state = LOGGING_IN;
        self->will_compress = read_u32(&r, false) & (COMPRESS | ZSTD);
    } else if (header.sequence == 0) {
        uint8_t command = read_u8(&r);
        uint32_t statement = read_u32(&r, false);
        self->state = self->state == LOGGING_IN ? BETWEEN : self->state;
        if (command == CLOSE) { /* which gets no answer */
            columns_forget(&self->columns, statement);
        } else {
            self->command = command;
            self->statement = statement;
        }
    }
}

static bool has_binary_rows(const struct mysql *self) {
    return self->command == EXECUTE || self->command == FETCH;
}

static uint32_t executed(const struct mysql *self) {
    return self->statement == LATEST_STATEMENT ? self->prepared : self->statement;
}

/* MariaDB may put more between the names and the fixed part, which ends the packet. */
static bool read_definition(struct mysql *self, struct slice packet) {
    enum { FIXED_SIZE = 12, UNSIGNED = 0x20, NAMES_BEFORE = 4 };
    struct reader names = reader_of(packet);
    struct reader fixed = reader_of(slice_last(packet, 1 + FIXED_SIZE));
    if (!slice_starts(packet, "\3def") || read_u8(&fixed) != FIXED_SIZE) {
        return false;
    }
    for (size_t i = 0; i < NAMES_BEFORE; i++) {
        mysql_read_string(&names);
    }
    struct slice name = mysql_read_string(&names);
    read_skip(&fixed, 6); /* its character set and width */
    uint8_t type = read_u8(&fixed);
    if (!self->is_defining || self->parameters_left) {
        columns_clear(&self->columns);
    }
    if (self->parameters_left) {
        self->parameters_left--;
        return true;
    }
    bool is_last = columns_add(&self->columns, name, type, read_u8(&fixed) & UNSIGNED) &&
                   columns_count(&self->columns) == self->column_count;
    if (is_last && (self->state == PREPARED || has_binary_rows(self))) {
        columns_save(&self->columns, self->state == PREPARED ? self->prepared : executed(self));
    }
    self->state = self->state == PREPARED ? PREPARED : COLUMNS;
    return true;
}

static void end_result(struct mysql *self, struct slice packet) {
    struct reader r = reader_of(slice_from(packet, 1));
    if (packet.len == OLD_END_SIZE) {
        read_skip(&r, 2);
    } else {
        mysql_read_number(&r);
        mysql_read_number(&r);
    }
    self->state = BETWEEN;
    store_end_reply(&self->store, packet.data[0] == ERROR || !(read_u8(&r) & MORE_RESULTS));
}

static void read_row(struct mysql *self, struct slice packet, bool is_whole) {
    struct rows *rows = &self->store.rows;
    size_t count = mysql_count_fields(packet);
    size_t known = columns_count(&self->columns);
    bool is_described = known == self->column_count && (!is_whole || count == known);
    self->state = ROWS;
    if (packet.data[0] == 0 && (has_binary_rows(self) || (!self->command && !is_described))) {
        if (known != self->column_count) {
            columns_clear(&self->columns);
        }
        mysql_binary_row(rows, &self->columns, packet);
    } else if (count || !is_whole) {
        mysql_text_row(rows, is_described ? &self->columns : NULL, packet);
    } else {
        rows_fail(rows);
        rows_unframed(rows, packet);
    }
}

static void start_prepared(struct mysql *self, struct reader *r) {
    read_skip(r, 1);
    self->prepared = read_u32(r, false);
    self->column_count = read_u16(r, false);
    self->parameters_left = read_u16(r, false);
    self->state = PREPARED;
}

/* MariaDB does not define the columns of a prepared statement again. */
static void start_result(struct mysql *self, struct slice packet, bool is_whole) {
    enum { PREPARED_SIZE = 12, LONGEST_COUNT = 4 };
    struct reader r = reader_of(packet);
    bool may_prepare = self->command == PREPARE || self->statement == LATEST_STATEMENT;
    if (packet.data[0] == OK && self->command == FETCH) {
        columns_load(&self->columns, executed(self));
        self->column_count = columns_count(&self->columns);
        read_row(self, packet, is_whole);
    } else if (packet.data[0] == OK && may_prepare && packet.len >= PREPARED_SIZE &&
               packet.data[9] == 0) {
        start_prepared(self, &r);
    } else if (packet.data[0] == OK) {
        end_result(self, packet);
    } else if (packet.len <= LONGEST_COUNT) {
        self->column_count = mysql_read_number(&r);
        self->state = COLUMNS;
        columns_clear(&self->columns);
        if (has_binary_rows(self)) {
            columns_load(&self->columns, executed(self));
        }
    } else {
        rows_unframed(&self->store.rows, packet);
    }
}

static void read_packet(struct mysql *self, struct slice packet, struct header header) {
    enum { ERROR_TEXT_AT = 9 };
    int first = packet.data[0];
    bool is_end = first == END && header.len < FULL_PACKET;
    if (self->state == PREPARED) {
        return;
    }
    if (first == ERROR) {
        rows_field(&self->store.rows, NO_BYTES, slice_from(packet, ERROR_TEXT_AT));
        end_result(self, packet);
    } else if (is_end && self->state == COLUMNS && header.len == OLD_END_SIZE) {
        self->state = ROWS; /* the old style ends the definitions too */
    } else if (is_end) {
        end_result(self, packet);
    } else if (self->state == BETWEEN) {
        start_result(self, packet, packet.len == header.len);
    } else {
        read_row(self, packet, packet.len == header.len);
    }
}

/* The client asked for compression, which the server need not have offered. */
static void unpack(struct store *store, enum side side, struct slice bytes) {
    if (side == CLIENT && store->opens_turn && !((struct mysql *)store)->command &&
        mysql_starts_query(bytes)) {
        store->unwrap = NULL;
        store_parse(store, side, bytes);
    } else if (store->rows.is_wanted) {
        packing_data(&((struct mysql *)store)->packing[side], bytes);
    }
}

static void end_login(struct mysql *self) {
    self->state = BETWEEN;
    self->store.unwrap = self->will_compress ? unpack : NULL;
    store_end_reply(&self->store, true);
}

static void on_reply(struct mysql *self, struct slice bytes) {
    struct reader r = reader_of(bytes);
    struct header header = read_header(&r);
    bool continues = self->is_continued;
    /* Each answer counts its packets from 1, and a long one starts again from 0. */
    bool starts_answer = header.sequence == 1 && (self->sequence != 0 || self->state == PREPARED);
    self->sequence = header.sequence;
    self->is_continued = header.len == FULL_PACKET;
    if (self->state == LOGGING_IN || (!self->command && is_greeting(bytes))) {
        self->state = LOGGING_IN;
        if (slice_at(r.rest, 0) == OK) {
            end_login(self);
        }
    } else if (continues) {
        rows_unframed(&self->store.rows, r.rest);
    } else if (r.rest.len && self->store.rows.is_wanted) {
        if (starts_answer && (self->state != ROWS || self->store.opens_turn)) {
            self->state = BETWEEN;
            self->parameters_left = 0;
        }
        self->is_defining = read_definition(self, r.rest);
        if (!self->is_defining) {
            read_packet(self, r.rest, header);
        }
    }
}

static void on_message(struct store *store, enum side side, struct slice bytes) {
    (side == CLIENT ? on_request : on_reply)((struct mysql *)store, bytes);
}

/* Any four bytes could be a header, so only its number can show that the framing is lost. */
static size_t measure(const struct store *store, enum side side, struct slice start) {
    const struct mysql *self = (const struct mysql *)store;
    struct reader r = reader_of(start);
    struct header header = read_header(&r);
    if (r.failed) {
        return NEEDS_MORE;
    }
    bool is_in_order = side == CLIENT || self->state != ROWS || store->opens_turn ||
                       header.sequence == (uint8_t)(self->sequence + 1) || store->has_resumed ||
                       store->unwrap;
    return is_in_order ? HEADER_SIZE + header.len : NO_MESSAGE;
}

bool mysql_starts_query(struct slice bytes) {
    enum { ITERATIONS_AT = 5, SHORTEST = 6 };
    struct reader r = reader_of(bytes);
    struct header header = read_header(&r);
    uint8_t command = read_u8(&r);
    if (header.sequence || header.len < SHORTEST || header.len > MIB ||
        (HEADER_SIZE + header.len > bytes.len && bytes.len < 256)) {
        return false;
    }
    struct slice text = slice_first(r.rest, size_min(header.len - 1, 64));
    if (command == EXECUTE) {
        return slice_equal(slice_range(text, ITERATIONS_AT, ITERATIONS_AT + 4), SLICE("\1\0\0\0"));
    }
    if (slice_equal(slice_first(text, 2), SLICE("\0\1"))) { /* MySQL 8: no attributes */
        text = slice_from(text, 2);
    }
    return (command == QUERY || command == PREPARE) && !has_control_bytes(text) &&
           (is_alnum(slice_at(slice_trim(text), 0) | 0x20) || slice_contains(text, "/*"));
}

/* Whether so many packets follow each other here, by their numbers. */
static bool is_run_of_packets(struct slice bytes, size_t count) {
    struct reader r = reader_of(bytes);
    uint8_t first = (uint8_t)slice_at(bytes, 3);
    for (size_t i = 0; i < count; i++) {
        struct header header = read_header(&r);
        if (r.failed || !header.len || header.len >= 64 * KIB ||
            header.sequence != (uint8_t)(first + i)) {
            return false;
        }
        if (i && header.len == r.rest.len && slice_at(r.rest, 0) == END) {
            return true;
        }
        read_skip(&r, header.len);
    }
    return true;
}

static bool starts_message(enum side side, struct slice bytes, bool opens_turn) {
    struct reader r = reader_of(bytes);
    struct header header = read_header(&r);
    bool fits = header.len && header.len <= r.rest.len;
    if (side == CLIENT) {
        return mysql_starts_query(bytes) ||
               (opens_turn && fits && !header.sequence && read_u8(&r) <= LAST_COMMAND);
    }
    return (opens_turn && fits && header.sequence == 1) || is_run_of_packets(bytes, 3);
}

/* Most of a long answer is rows. */
static void lose(struct store *store, enum side side) {
    struct mysql *self = (struct mysql *)store;
    if (side == CLIENT) {
        self->command = 0;
        return;
    }
    if (self->state != ROWS && has_binary_rows(self)) {
        columns_load(&self->columns, executed(self));
        self->column_count = columns_count(&self->columns);
    } else if (self->state == BETWEEN) {
        columns_clear(&self->columns);
    }
    self->state = ROWS;
    self->sequence = 1;
    self->parameters_left = 0;
    self->is_continued = self->is_defining = false;
}

static void gap(struct protocol *base, enum side side, size_t len) {
    struct mysql *self = (struct mysql *)base;
    if (self->store.unwrap) {
        packing_lose(&self->packing[side]);
    }
    store_gap(base, side, len);
}

static void finish(struct protocol *base) {
    struct mysql *self = (struct mysql *)base;
    store_finish(base);
    columns_free(&self->columns);
    packing_lose(&self->packing[CLIENT]);
    packing_lose(&self->packing[SERVER]);
}

static const struct store_type mysql = {"mysql", false, measure, on_message, starts_message, lose};

static struct protocol *mysql_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct mysql), store_data, gap, store_flush,
                                            finish};
    struct mysql *self = store_new(&ops, &mysql, session, depth);
    columns_init(&self->columns, session);
    for (enum side side = CLIENT; side <= SERVER; side++) {
        self->packing[side] = (struct packing){&self->store, side};
    }
    self->state = session->midstream ? ROWS : BETWEEN;
    self->sequence = 1;
    return &self->store.base;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    if (side == CLIENT && !session->midstream && is_part_of_login(bytes)) {
        return PROBE_NEEDS_MORE;
    }
    bool is_mysql = side == CLIENT
                        ? is_login(bytes) || mysql_starts_query(bytes)
                        : is_greeting(bytes) || store_finds_reply(&mysql, session, bytes);
    return is_mysql ? PROBE_YES : PROBE_NO;
}

const struct protocol_type protocol_mysql = {probe, mysql_new, .joins_late = true};
