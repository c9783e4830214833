#include "parameters.h"

#include "system/os.h"

/* A page holds all that is kept in memory by default, so a client need not know of pages. */
enum { PAGE_ITEMS = 5000, LONGEST_SEARCH = 200 };
#define PAGE_BYTES (8 * MIB)

static const char *parameter(struct MHD_Connection *connection, const char *name) {
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return value && *value ? value : NULL;
}

/* Each of these leaves the value as it is if there is no text. */
static bool read_size(const char *text, size_t most, size_t *size) {
    uint64_t number = *size;
    bool is_valid = !text || slice_to_number(slice_of(text), 10, &number);
    *size = size_min(number, most);
    return is_valid;
}

static bool read_time(const char *text, int64_t *time) {
    return !text || time_parse(text, time);
}

static bool read_cursor(const char *text, struct cursor *cursor) {
    int64_t *const parts[] = {&cursor->number, &cursor->time, &cursor->rank};
    struct slice rest = slice_of(text);
    for (size_t i = 0; i < COUNT_OF(parts) && rest.len; i++) {
        uint64_t number;
        if (!slice_to_number(slice_split(&rest, '-'), 10, &number)) {
            return false;
        }
        *parts[i] = (int64_t)size_min(number, INT64_MAX);
    }
    return !rest.len;
}

static bool read_order(const char *text, enum order *order) {
    if (text) {
        *order = strcmp(text, "time") == 0 ? ORDER_TIME : ORDER_GRAVITY;
    }
    return *order != ORDER_GRAVITY || slice_equal(slice_of(text), SLICE("gravity"));
}

static const char *read_filters(struct MHD_Connection *connection, struct query *query) {
    const char *level = parameter(connection, "level");
    const char *verdict = parameter(connection, "verdict");
    const char *agent = parameter(connection, "agent");
    const char *status = parameter(connection, "status");
    query->has_status = status != NULL;
    query->sensor = parameter(connection, "sensor");
    query->rule = parameter(connection, "rule");
    query->agent_id = parameter(connection, "agent_id");
    query->incident = parameter(connection, "incident");
    query->text = parameter(connection, "q");
    query->has_addresses = agent != NULL;
    query->until = INT64_MAX;
    if (level && !level_parse(slice_of(level), &query->least_level)) {
        return "level is low, medium, high or critical";
    }
    if (verdict && !verdict_parse(slice_of(verdict), &query->least_verdict)) {
        return "verdict is none, suspected, secret or proved";
    }
    if (status && !triage_parse(slice_of(status), &query->status)) {
        return TRIAGE_CHOICES;
    }
    if (agent && !network_parse(slice_of(agent), &query->addresses)) {
        return "agent is an address or a CIDR range";
    }
    if (!read_time(parameter(connection, "since"), &query->since) ||
        !read_time(parameter(connection, "until"), &query->until)) {
        return "since and until are in UTC, as 2026-02-25 or 2026-02-25T06:13:21Z";
    }
    return slice_of(query->text).len > LONGEST_SEARCH ? "q is 200 bytes at most" : NULL;
}

const char *parameters_read(struct MHD_Connection *connection, struct query *query) {
    const char *after = parameter(connection, "after");
    query->has_after = after != NULL;
    query->most_bytes = PAGE_BYTES;
    if (after && !address_parse(slice_of(after), &query->after)) {
        return "after is an address";
    }
    if (!read_size(parameter(connection, "limit"), PAGE_ITEMS, &query->limit)) {
        return "limit is a whole number";
    }
    if (!read_size(parameter(connection, "offset"), INT32_MAX, &query->offset)) {
        return "offset is a whole number";
    }
    if (!read_cursor(parameter(connection, "before"), &query->cursor)) {
        return "before is the cursor from a Link header";
    }
    return read_order(parameter(connection, "order"), &query->order)
               ? read_filters(connection, query)
               : "order is time or gravity";
}

static void add_escaped(struct buffer *url, const char *text) {
    for (; *text; text++) {
        uint8_t byte = (uint8_t)*text;
        buffer_printf(url, is_alnum(byte) || is_one_of(byte, "-._:/") ? "%c" : "%%%02X", byte);
    }
}

void parameters_link_next(struct MHD_Connection *connection, const char *path,
                          const struct query *query, struct buffer *link) {
    static const char *const kept[] = {"level",    "verdict", "rule",  "agent", "agent_id",
                                       "incident", "q",       "since", "until", "order",
                                       "limit",    "sensor",  "status"};
    const struct cursor *cursor = &query->cursor;
    char address[ADDRESS_TEXT_SIZE];
    if (cursor->number) {
        buffer_printf(link, "<%s?before=%" PRId64, path, cursor->number);
    } else {
        buffer_printf(link, "<%s?after=%s", path, address_format(&query->after, address));
    }
    if (cursor->time || cursor->rank) {
        buffer_printf(link, "-%" PRId64 "-%" PRId64, cursor->time, cursor->rank);
    }
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const char *value = parameter(connection, kept[i]);
        if (value) {
            buffer_printf(link, "&%s=", kept[i]);
            add_escaped(link, value);
        }
    }
    buffer_add_text(link, ">; rel=\"next\"");
}
