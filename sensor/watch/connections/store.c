/* Names are left out, so that a row has the same words here as in a client's table, CSV or repr().
 * Only one that marks a credential is written, as JSON has it. */
#include "store.h"

#include "base/text.h"
#include "http.h"
#include "raw_stream.h"
#include "scan/named_values.h"
#include "watch/transfers/transfer_parts.h"

/* The line under a row, by which any part of the reply is known for a table. */
#define RULE "-+-\n"
enum { LONGEST_QUOTED = 4096, SHORTEST_TABLE = 32, SHORTEST_BASE64 = 12 };

static struct transfer *transfer_for(void *context, void *exchange) {
    return exchange ? exchange_transfer(exchange) : stream_transfer(context);
}

bool store_reply_begin(void *context, void *exchange, const char *protocol) {
    struct connection *connection = context;
    if (protocol && !exchange) {
        connection->protocol = protocol;
    }
    struct transfer *transfer = transfer_for(context, exchange);
    if (!transfer || !transfer->agent || !route_inside(&transfer->route)) {
        return false;
    }
    if (transfer->has_rows != (protocol != NULL) && !exchange) {
        read_next_reply(transfer);
    }
    transfer->has_rows = protocol != NULL;
    return transfer->has_rows;
}

/* Beyond the names that mark a credential in any text. */
static bool is_password_column(struct slice name) {
    for (const char *const *known =
             NAMES("pw", "requirepass", "masterauth", "secret_value", "authentication_string");
         *known; known++) {
        if (slice_is(name, *known)) {
            return true;
        }
    }
    return (slice_ends_nocase(name, "hash") || slice_ends_nocase(name, "digest")) &&
           (slice_contains_nocase(name, "pass") || slice_starts_nocase(name, "pw"));
}

/* A key such as `token:42` names its value by one of its parts. Empty if none does. */
static struct slice credential_name(struct slice name) {
    while (name.len) {
        struct slice part = slice_split(&name, ':');
        if (name_suggests_credential(part)) {
            return part;
        }
        if (is_password_column(part)) {
            return SLICE("password");
        }
    }
    return NO_BYTES;
}

/* Such a value also counts decoded, if it stands in quotes. */
static bool may_be_base64(struct slice value) {
    size_t len = 0;
    if (value.len < SHORTEST_BASE64 || value.len % 4) {
        return false;
    }
    while (is_alnum(slice_at(value, len)) || is_one_of(slice_at(value, len), "+/=")) {
        len++;
    }
    return len == value.len;
}

static void write_quoted(struct transfer *transfer, struct slice name, struct slice value) {
    read_reply(transfer, SLICE("\""));
    read_reply(transfer, name);
    read_reply(transfer, SLICE("\":\""));
    while (value.len) {
        read_reply(transfer, slice_take(&value, slice_find_any(value, "\"\\")));
        if (value.len) {
            read_reply(transfer, SLICE("\\"));
            read_reply(transfer, slice_take(&value, 1));
        }
    }
    read_reply(transfer, SLICE("\"\t"));
}

/* A document names its own credentials. */
static void write_field(struct transfer *transfer, struct slice name, struct slice value) {
    bool is_document = slice_starts(value, "{\"") || slice_starts(value, "[");
    bool may_be_secret = value.len >= SHORTEST_CREDENTIAL && value.len <= LONGEST_QUOTED;
    name = may_be_secret && !is_document ? credential_name(name) : NO_BYTES;
    if (name.len || may_be_base64(value)) {
        write_quoted(transfer, name, value);
    } else {
        read_reply(transfer, value);
        read_reply(transfer, SLICE("\t"));
    }
}

/* A short value gets no rule, which would make it pass for a longer reply. */
static void end_row(struct transfer *transfer) {
    if (transfer->reading && transfer->reading->text.len >= SHORTEST_TABLE) {
        read_reply(transfer, SLICE(RULE));
    }
}

/* Apart from the text, or all of the reply would be taken for binary. */
static void write_blobs(struct transfer *transfer, struct slice bytes) {
    read_next_reply(transfer);
    read_reply(transfer, bytes);
    read_next_reply(transfer);
}

void store_reply_data(void *context, void *exchange, enum store_part part, struct slice name,
                      struct slice value) {
    struct transfer *transfer = transfer_for(context, exchange);
    if (!transfer || !transfer->has_rows) {
        return;
    }
    switch (part) {
    case STORE_FIELD:
        write_field(transfer, name, value);
        break;
    case STORE_ROW_END:
        end_row(transfer);
        break;
    case STORE_BLOBS:
        write_blobs(transfer, value);
        break;
    case STORE_REPLY_END:
        read_join_next_reply(transfer);
        break;
    case STORE_LAST_REPLY_END:
        read_next_reply(transfer);
        buffer_wipe(&transfer->request_text);
        transfer->unanswered = 0;
        break;
    }
}
