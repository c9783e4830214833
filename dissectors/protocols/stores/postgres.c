/* PostgreSQL's protocol, version 3. The client's messages are followed only to know which prepared
 * statement a row belongs to. */
#include "base/table.h"
#include "postgres_values.h"
#include "store.h"

enum { HEADER_SIZE = 5, LONGEST_STARTUP = 10000, LONGEST_MESSAGE = 1 << 30 };
enum { CANCEL_REQUEST = 80877102, SSL_REQUEST, GSS_REQUEST };
enum { RECENT_PORTALS = 8, MOST_AWAITED = 4096, MOST_FIELDS_CHECKED = 8 };

/* What the server has yet to answer. */
struct awaited {
    uint64_t statement;
    uint64_t type; /* of the client's message: Describe, Execute or Sync */
};

struct postgres {
    struct store store;
    struct columns columns;
    struct buffer awaited; /* of struct awaited, from `answered` on */
    size_t answered;
    struct {
        uint64_t name, statement;
    } portals[RECENT_PORTALS];
    size_t binds;
    struct buffer copy_list;
    bool awaits_letter; /* the answer to a request for encryption */
    bool is_in_result, copies_binary, copy_has_header;
};

static struct slice read_string(struct reader *r) {
    struct slice text = read_bytes(r, slice_find_byte(r->rest, 0));
    read_skip(r, 1);
    return text;
}

static uint64_t read_name(struct reader *r) {
    return hash_bytes(read_string(r), 0);
}

static void forget_awaited(struct postgres *self) {
    buffer_free(&self->awaited);
    self->answered = 0;
}

static void await(struct postgres *self, int type, uint64_t statement) {
    struct awaited awaited = {statement, (uint64_t)type};
    if (self->awaited.len == MOST_AWAITED * sizeof awaited) {
        buffer_drop_front(&self->awaited, self->answered);
        self->answered = 0;
        if (self->awaited.len > MOST_AWAITED / 2 * sizeof awaited) {
            self->store.base.session->counters->limit_statements++;
            forget_awaited(self);
        }
    }
    buffer_add(&self->awaited, slice_make(&awaited, sizeof awaited));
}

/* All zeros if there is none. */
static struct awaited next_awaited(const struct postgres *self) {
    struct awaited awaited;
    struct reader r = reader_of(slice_from(buffer_slice(&self->awaited), self->answered));
    read_into(&r, &awaited, sizeof awaited);
    return awaited;
}

static bool answers(struct postgres *self, int type) {
    bool is_next = next_awaited(self).type == (uint64_t)type;
    self->answered += is_next ? sizeof(struct awaited) : 0;
    return is_next;
}

static uint64_t statement_of_portal(const struct postgres *self, uint64_t name) {
    for (size_t n = self->binds; n > size_less(self->binds, RECENT_PORTALS); n--) {
        if (self->portals[(n - 1) % RECENT_PORTALS].name == name) {
            return self->portals[(n - 1) % RECENT_PORTALS].statement;
        }
    }
    return ~name;
}

static void note_query(struct postgres *self, struct slice query) {
    query = slice_first(slice_trim(query), 4 * KIB);
    if (slice_starts_nocase(query, "copy")) {
        self->copy_list.len = 0;
        buffer_add(&self->copy_list, postgres_copy_list(query));
        self->copy_has_header = slice_contains_nocase(slice_last(query, 128), "header");
    }
}

static void on_request(struct postgres *self, int type, struct reader *r) {
    switch (type) {
    case 'Q':
        note_query(self, r->rest);
        await(self, 'S', 0);
        break;
    case 'S':
    case 'F':
        await(self, 'S', 0);
        break;
    case 'P':
        columns_forget(&self->columns, read_name(r));
        note_query(self, read_string(r));
        break;
    case 'B':
        self->portals[self->binds % RECENT_PORTALS].name = read_name(r);
        self->portals[self->binds++ % RECENT_PORTALS].statement = read_name(r);
        break;
    case 'D':
        await(self, 'D',
              read_u8(r) == 'S' ? read_name(r) : statement_of_portal(self, read_name(r)));
        break;
    case 'E':
        await(self, 'E', statement_of_portal(self, read_name(r)));
        break;
    default:
        break;
    }
}

static void on_description(struct postgres *self, struct reader *r) {
    uint64_t statement = next_awaited(self).statement;
    columns_clear(&self->columns);
    for (size_t count = read_be16(r); count && r->rest.len; count--) {
        struct slice name = read_string(r);
        read_skip(r, 6); /* its table, and its place there */
        columns_add(&self->columns, name, read_be32(r), false);
        read_skip(r, 8); /* its size, modifier and format */
    }
    if (answers(self, 'D')) {
        columns_save(&self->columns, statement);
    }
}

static void on_row(struct postgres *self, struct reader *r) {
    struct awaited awaited = next_awaited(self);
    if (!self->is_in_result && awaited.type == 'E') {
        columns_load(&self->columns, awaited.statement);
    }
    self->is_in_result = true;
    postgres_row(&self->store.rows, &self->columns, r);
}

static void on_copy_start(struct postgres *self, struct reader *r) {
    self->copies_binary = read_u8(r);
    postgres_name_columns(&self->columns, buffer_slice(&self->copy_list));
    if (read_be16(r) != columns_count(&self->columns)) {
        columns_clear(&self->columns);
    }
    buffer_free(&self->copy_list);
}

/* The server sends each row in a message of its own. */
static void on_copy_data(struct postgres *self, struct reader *r) {
    if (slice_starts(r->rest, "PGCOPY\n\xff")) {
        read_skip(r, 15);
        read_skip(r, read_be32(r));
    }
    if (self->copies_binary || slice_at(r->rest, 0) == 0) {
        postgres_row(&self->store.rows, &self->columns, r);
    } else if (has_control_bytes(slice_first(r->rest, 32))) { /* replication */
        rows_unframed(&self->store.rows, r->rest);
    } else {
        postgres_copy_line(&self->store.rows, &self->columns, r->rest);
        if (self->copy_has_header && !columns_count(&self->columns)) {
            postgres_name_columns(&self->columns, r->rest);
        }
    }
    self->copy_has_header = false;
}

/* Its message and detail can quote data. */
static void on_notice(struct postgres *self, struct reader *r) {
    for (int code; (code = read_u8(r));) {
        struct slice text = read_string(r);
        if (code == 'M' || code == 'D') {
            rows_field(&self->store.rows, NO_BYTES, text);
        }
    }
}

/* After an error the server skips all up to the next Sync. */
static void on_ready(struct postgres *self) {
    while (next_awaited(self).type && !answers(self, 'S')) {
        self->answered += sizeof(struct awaited);
    }
    if (!next_awaited(self).type) {
        self->awaited.len = self->answered = 0;
    }
    columns_clear(&self->columns);
    self->is_in_result = self->copies_binary = false;
    store_end_reply(&self->store, !self->awaited.len);
}

static void on_reply(struct postgres *self, int type, struct reader *r) {
    switch (type) {
    case 'T':
        on_description(self, r);
        break;
    case 'n':
        answers(self, 'D');
        break;
    case 'D':
        on_row(self, r);
        break;
    case 'C':
    case 's':
    case 'I':
        answers(self, 'E');
        self->is_in_result = false;
        store_end_reply(&self->store, false);
        break;
    case 'H':
        on_copy_start(self, r);
        break;
    case 'd':
        on_copy_data(self, r);
        break;
    case 'G': /* during COPY FROM, a Sync gets no answer */
        forget_awaited(self);
        break;
    case 'E':
    case 'N':
        on_notice(self, r);
        break;
    case 'A': /* a notification */
    case 'V': /* a function's result, such as part of a large object */
        rows_field(&self->store.rows, NO_BYTES, slice_from(r->rest, 4));
        break;
    case 'Z':
        on_ready(self);
        break;
    default:
        break;
    }
}

static void on_message(struct store *store, enum side side, struct slice bytes) {
    struct postgres *self = (struct postgres *)store;
    struct reader r = reader_of(bytes);
    int type = read_u8(&r);
    if (side == SERVER && self->awaits_letter) {
        self->awaits_letter = false;
        store->is_raw = type == 'G'; /* GSSAPI encrypts the rest */
        if (store->is_raw) {
            rows_fail(&store->rows);
        }
    } else if (type == 0) {
        read_skip(&r, 3);
        uint32_t code = read_be32(&r);
        self->awaits_letter = code == SSL_REQUEST || code == GSS_REQUEST;
    } else if (store->rows.is_wanted) {
        read_skip(&r, 4);
        (side == CLIENT ? on_request : on_reply)(self, type, &r);
    }
}

static bool is_startup(struct slice bytes) {
    struct reader r = reader_of(bytes);
    uint32_t len = read_be32(&r);
    uint32_t code = read_be32(&r);
    return len >= 8 && len <= LONGEST_STARTUP &&
           (code >> 8 == 0x300 || (code >= CANCEL_REQUEST && code <= GSS_REQUEST));
}

static size_t typed_len(enum side side, struct slice start) {
    struct reader r = reader_of(start);
    bool is_known =
        is_one_of(read_u8(&r), side == CLIENT ? "BCDEFHPQSXcdfp" : "123ACDEGHIKNRSTVWZcdnstv");
    size_t len = read_be32(&r);
    if (is_known && r.failed) {
        return NEEDS_MORE;
    }
    return is_known && len >= 4 && len <= LONGEST_MESSAGE ? 1 + len : NO_MESSAGE;
}

static size_t measure(const struct store *store, enum side side, struct slice start) {
    if (side == SERVER && ((const struct postgres *)store)->awaits_letter) {
        return 1;
    }
    if (side == CLIENT && slice_at(start, 0) == 0) {
        struct reader r = reader_of(start);
        return start.len < 8 ? NEEDS_MORE : is_startup(start) ? read_be32(&r) : NO_MESSAGE;
    }
    return typed_len(side, start);
}

/* Whether the sizes of a DataRow's first fields agree with its own. */
static bool is_row(struct slice body, size_t len) {
    struct reader r = reader_of(body);
    size_t count = read_be16(&r);
    size_t used = 2;
    size_t checked = 0;
    for (; checked < size_min(count, MOST_FIELDS_CHECKED) && r.rest.len >= 4; checked++) {
        uint32_t field = read_be32(&r);
        used += 4 + (field == UINT32_MAX ? 0 : (size_t)field);
        read_skip(&r, field == UINT32_MAX ? 0 : field);
    }
    return checked == count ? count && used == len
                            : checked >= 2 && used + 4 * (count - checked) <= len;
}

/* Whether a message of a usual size starts here, and is followed by another or by nothing. */
static bool is_followed(enum side side, struct slice bytes) {
    size_t len = typed_len(side, bytes);
    return len != NEEDS_MORE && len <= bytes.len &&
           (len == bytes.len || typed_len(side, slice_from(bytes, len)) < MIB);
}

/* Query, Parse and Bind, which no server sends. */
bool postgres_starts_query(struct slice bytes) {
    if (slice_at(bytes, 1) != 0 || !is_one_of(slice_at(bytes, 0), "QPB")) {
        return false;
    }
    size_t len = typed_len(CLIENT, bytes);
    struct reader r = reader_of(slice_range(bytes, HEADER_SIZE, size_min(len, 256)));
    struct slice first = slice_split(&r.rest, 0);
    struct slice second = slice_split(&r.rest, 0);
    if (len == NO_MESSAGE || has_control_bytes(first) || has_control_bytes(second)) {
        return false;
    }
    if (len > bytes.len) {
        return bytes.len >= 256 && first.len + second.len >= 4;
    }
    return is_followed(CLIENT, bytes) && len >= 10 &&
           (bytes.data[0] == 'Q' ? first.len && bytes.data[len - 1] == 0 : r.rest.len >= 2);
}

static bool starts_message(enum side side, struct slice bytes, bool opens_turn) {
    if (slice_at(bytes, 1) != 0) {
        return false;
    }
    if (side == CLIENT) {
        return postgres_starts_query(bytes) || (opens_turn && is_followed(side, bytes));
    }
    size_t len = typed_len(side, bytes);
    if (len == NEEDS_MORE || len == NO_MESSAGE) {
        return false;
    }
    return opens_turn ||
           (len == 6 && bytes.data[0] == 'Z' && is_one_of(slice_at(bytes, 5), "ITE")) ||
           (bytes.data[0] == 'D' &&
            is_row(slice_range(bytes, HEADER_SIZE, len), len - HEADER_SIZE)) ||
           (len < bytes.len && is_followed(side, bytes) &&
            is_followed(side, slice_from(bytes, len)));
}

static void lose(struct store *store, enum side side) {
    struct postgres *self = (struct postgres *)store;
    struct awaited awaited = next_awaited(self);
    if (side == SERVER && !self->is_in_result && awaited.type == 'E') {
        columns_load(&self->columns, awaited.statement);
    }
    forget_awaited(self);
}

static void finish(struct protocol *base) {
    struct postgres *self = (struct postgres *)base;
    store_finish(base);
    columns_free(&self->columns);
    buffer_free(&self->awaited);
    buffer_free(&self->copy_list);
}

static const struct store_type postgres = {"postgresql", false,          measure,
                                           on_message,   starts_message, lose};

static struct protocol *postgres_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct postgres), store_data, store_gap,
                                            store_flush, finish};
    struct postgres *self = store_new(&ops, &postgres, session, depth);
    columns_init(&self->columns, session);
    self->awaited.budget = self->copy_list.budget = session->budget;
    return &self->store.base;
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    if (side == CLIENT && !session->midstream && bytes.len < 8 && !bytes.data[0] &&
        !bytes.data[1]) {
        return PROBE_NEEDS_MORE;
    }
    bool is_postgres = side == CLIENT ? is_startup(bytes) || postgres_starts_query(bytes)
                                      : store_finds_reply(&postgres, session, bytes);
    return is_postgres ? PROBE_YES : PROBE_NO;
}

const struct protocol_type protocol_postgres = {probe, postgres_new, .joins_late = true};
