/* MongoDB's wire protocol. Each document of a reply is a row. */
#include "base/snappy.h"
#include "store.h"

enum { OP_REPLY = 1, OP_QUERY = 2004, OP_COMPRESSED = 2012, OP_MSG = 2013 };
enum { HEADER_SIZE = 16, LARGEST_MESSAGE = 48000000, MOST_DEPTH = 32 };
enum {
    DOUBLE = 1,
    STRING,
    DOCUMENT,
    ARRAY,
    BINARY,
    OBJECT_ID = 7,
    REGEX = 11,
    CODE = 13,
    SYMBOL,
    INT32 = 16,
    INT64 = 18
};

static struct slice read_name(struct reader *r) {
    struct slice name = read_bytes(r, slice_find_byte(r->rest, 0));
    read_skip(r, 1);
    return name;
}

/* A large message is cut, so its last parts may be shorter than they say. */
static struct slice take_sized(struct reader *r, size_t counted) {
    return slice_take(&r->rest, size_less(read_u32(r, false), counted));
}

static void read_scalar(struct rows *rows, struct reader *r, unsigned type, struct slice name) {
    /* By type: a boolean, a date, a timestamp and a decimal. The others have no bytes. */
    static const uint8_t sizes[20] = {[8] = 1, [9] = 8, [17] = 8, [19] = 16};
    if (type == STRING || type == CODE || type == SYMBOL) {
        struct slice text = take_sized(r, 0);
        rows_field(rows, name, slice_first(text, text.len - (slice_at(text, text.len - 1) == 0)));
    } else if (type == BINARY) {
        size_t len = read_u32(r, false);
        rows_field(rows, name, slice_from(slice_take(&r->rest, len + 1), 1));
    } else if (type == OBJECT_ID) {
        uint32_t time = read_be32(r);
        rows_printf(rows, "%08x%016llx", time, (unsigned long long)read_be64(r));
    } else if (type == DOUBLE) {
        rows_double(rows, __builtin_bswap64(read_be64(r)));
    } else if (type == INT32 || type == INT64) {
        rows_integer(rows,
                     type == INT64 ? __builtin_bswap64(read_be64(r))
                                   : (uint64_t)(int32_t)read_u32(r, false),
                     true);
    } else if (type == REGEX) {
        rows_field(rows, name, read_name(r));
        read_name(r);
    } else {
        read_skip(r, type < COUNT_OF(sizes) ? sizes[type] : 0);
    }
}

/* What a reply says of the cursor, the cluster and the server is in every one. */
static bool is_framing(struct slice name, size_t depth) {
    return (depth == 0 &&
            (slice_starts(name, "$") || slice_is(name, "operationTime") || slice_is(name, "ok"))) ||
           (depth == 1 && (slice_is(name, "ns") || slice_is(name, "id")));
}

static void read_document(struct rows *rows, struct slice document, size_t depth) {
    enum { ROW_DEPTH = 3 }; /* the reply, its cursor, the batch, a document */
    struct rows unwanted = {rows->session};
    struct reader r = reader_of(document);
    for (unsigned type;
         (type = read_u8(&r)) && !r.failed && work_spend(rows->session->allowance, PRICE_STEP);) {
        struct slice name = read_name(&r);
        struct rows *out = is_framing(name, depth) ? &unwanted : rows;
        if (type != DOCUMENT && type != ARRAY) {
            read_scalar(out, &r, type, name);
            continue;
        }
        struct slice inner = take_sized(&r, 4);
        if (depth < MOST_DEPTH && out == rows) {
            read_document(rows, inner, depth + 1);
        }
    }
    if (depth <= ROW_DEPTH) {
        rows_end_row(rows);
    }
}

static void read_reply(struct rows *rows, uint32_t operation, struct slice body) {
    enum { FLAGS_AND_KIND = 5, CURSOR_FIELDS = 20 };
    struct reader r =
        reader_of(slice_from(body, operation == OP_MSG ? FLAGS_AND_KIND : CURSOR_FIELDS));
    if (!slice_contains(slice_first(body, KIB), "maxBsonObjectSize")) { /* a heartbeat */
        while (r.rest.len > 4) {
            read_document(rows, take_sized(&r, 4), 0);
        }
    }
}

static void gather(void *buffer, struct slice bytes) {
    buffer_add(buffer, bytes);
}

static void read_compressed(struct rows *rows, struct reader r) {
    enum { NONE, SNAPPY };
    struct buffer body = {.secret = true};
    struct content content = {0};
    size_t most = rows->session->limits->body_bytes;
    uint32_t operation = read_u32(&r, false);
    read_skip(&r, 4);
    uint8_t compressor = read_u8(&r);
    if (compressor == SNAPPY) {
        snappy_unpack(r.rest,
                      size_min(most, work_available(rows->session->allowance) / PRICE_BYTE_PARSED),
                      &body);
        rows_spend(rows, body.len * PRICE_BYTE_SCANNED);
    } else if (compressor != NONE) {
        rows_unpack(rows, &content, most, r.rest, gather, &body);
    }
    read_reply(rows, operation, compressor == NONE ? r.rest : buffer_slice(&body));
    content_free(&content);
    buffer_free(&body);
}

static size_t measure(const struct store *store, enum side side, struct slice start) {
    (void)store;
    struct reader r = reader_of(start);
    size_t len = read_u32(&r, false);
    read_skip(&r, 4);
    bool is_reply = read_u32(&r, false) != 0;
    uint32_t operation = read_u32(&r, false);
    if (r.failed) {
        return NEEDS_MORE;
    }
    bool is_known = operation == OP_MSG || operation == OP_COMPRESSED ||
                    operation == (side == SERVER ? OP_REPLY : OP_QUERY);
    return is_known && (side == SERVER || !is_reply) && len > HEADER_SIZE && len <= LARGEST_MESSAGE
               ? len
               : NO_MESSAGE;
}

static void on_message(struct store *store, enum side side, struct slice bytes) {
    struct reader r = reader_of(slice_from(bytes, HEADER_SIZE - 4));
    uint32_t operation = read_u32(&r, false);
    if (side == SERVER && store->rows.is_wanted) {
        if (operation == OP_COMPRESSED) {
            read_compressed(&store->rows, r);
        } else {
            read_reply(&store->rows, operation, r.rest);
        }
        store_end_reply(store, true);
    }
}

static bool starts_message(enum side side, struct slice bytes, bool opens_turn) {
    (void)opens_turn;
    /* Only the newer operations are rare enough to be told amid other bytes. */
    size_t len = slice_at(bytes, 13) == OP_MSG >> 8 ? measure(NULL, side, bytes) : NO_MESSAGE;
    return len != NEEDS_MORE && len != NO_MESSAGE;
}

static void lose(struct store *store, enum side side) {
    (void)store;
    (void)side;
}

static const struct store_type mongodb = {"mongodb",  false,          measure,
                                          on_message, starts_message, lose};

static struct protocol *mongodb_new(struct session *session, int depth) {
    static const struct protocol_ops ops = {sizeof(struct store), store_data, store_gap,
                                            store_flush, store_finish};
    return store_new(&ops, &mongodb, session, depth);
}

bool mongodb_starts_query(struct slice bytes) {
    return starts_message(CLIENT, bytes, true);
}

static enum probe_result probe(const struct session *session, enum side side, struct slice bytes) {
    return starts_message(side, bytes, true) && (side == CLIENT || session->midstream) ? PROBE_YES
                                                                                       : PROBE_NO;
}

const struct protocol_type protocol_mongodb = {probe, mongodb_new, .joins_late = true};
