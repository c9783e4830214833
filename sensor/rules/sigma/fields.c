/* The value of each field in an event. What is not borrowed is written into the field's room. */
#include "fields.h"

#include <inttypes.h>

#include "egret/url.h"
#include "policy/site.h"

enum { NXDOMAIN = 3, WINDOWS_DNS_ERRORS = 9000, WINDOWS_NO_RECORDS = 9501 };

size_t sigma_list_open(struct buffer *list) {
    buffer_add(list, SLICE("\0\0\0\0"));
    return list->len;
}

void sigma_list_close(struct buffer *list, size_t opened) {
    uint32_t len = htobe32((uint32_t)(list->len - opened));
    memcpy(list->data + opened - sizeof len, &len, sizeof len);
}

void sigma_list_add(struct buffer *list, struct slice item) {
    size_t opened = sigma_list_open(list);
    buffer_add(list, item);
    sigma_list_close(list, opened);
}

struct slice sigma_list_take(struct slice *list) {
    struct reader r = reader_of(*list);
    struct slice item = read_bytes(&r, read_be32(&r));
    *list = r.rest;
    return item;
}

static struct slice unless_empty(struct slice text) {
    return text.len ? text : ABSENT;
}

static struct slice written(const struct buffer *room) {
    return unless_empty(buffer_slice(room));
}

static struct slice truth(bool value) {
    return value ? SLICE("true") : SLICE("false");
}

static struct slice number_value(struct buffer *room, int64_t number) {
    if (number >= 0) {
        buffer_printf(room, "%" PRId64, number);
    }
    return written(room);
}

static struct slice address_value(struct buffer *room, const struct address *address) {
    char text[ADDRESS_TEXT_SIZE];
    buffer_add_text(room, address_format(address, text));
    return written(room);
}

/* Takes headers up to the next of this name, and returns its value. */
static struct slice next_header(struct slice *headers, const char *name) {
    while (headers->len) {
        bool is_wanted = slice_is(sigma_list_take(headers), name);
        struct slice value = sigma_list_take(headers);
        if (is_wanted) {
            return value;
        }
    }
    return ABSENT;
}

static struct slice header(const struct sigma_event *event, const char *name) {
    struct slice headers = event->request->headers;
    return next_header(&headers, name);
}

/* HTTP/2 sends each cookie as a header of its own. */
static struct slice cookies(const struct sigma_event *event, struct buffer *room) {
    struct slice headers = event->request->headers;
    size_t count = 0;
    for (struct slice cookie; (cookie = next_header(&headers, "cookie")).data; count++) {
        buffer_add_text(room, count ? "; " : "");
        buffer_add(room, cookie);
    }
    return count ? buffer_slice(room) : ABSENT;
}

static struct slice header_names(const struct sigma_event *event, struct buffer *room) {
    for (struct slice headers = event->request->headers; headers.len; sigma_list_take(&headers)) {
        sigma_list_add(room, sigma_list_take(&headers));
    }
    return written(room);
}

/* As a proxy logs it: without the scheme's own port, or a dot behind the name. */
static struct slice url_of(const struct sigma_event *event, struct buffer *room) {
    const char *usual_port = event->is_decrypted ? ":443" : ":80";
    struct slice authority = header(event, "host");
    char peer[ENDPOINT_TEXT_SIZE];
    if (!slice_starts(event->request->target, "/")) {
        return unless_empty(event->request->target);
    }
    if (!authority.len) {
        authority =
            event->host.len ? event->host : slice_of(endpoint_format(&event->destination, peer));
    }
    authority.len -= slice_ends_nocase(authority, usual_port) ? strlen(usual_port) : 0;
    buffer_add_text(room, event->is_decrypted ? "https://" : "http://");
    buffer_add(room, name_without_root(authority));
    buffer_add(room, event->request->target);
    return written(room);
}

static struct slice query_of(const struct sigma_event *event) {
    if (event->query.len) {
        return event->query;
    }
    return slice_ends_nocase(event->request->target, "?") ? NO_BYTES : ABSENT;
}

/* What the server gets, also where a proxy was given a whole URL. */
static struct slice target_of(const struct sigma_event *event, struct buffer *room) {
    struct slice target = event->request->target;
    if (slice_starts(target, "/") || !url_parse(target).host.len) {
        return unless_empty(target);
    }
    buffer_add(room, event->path.len ? event->path : SLICE("/"));
    buffer_add_text(room, query_of(event).data ? "?" : "");
    buffer_add(room, event->query);
    return written(room);
}

static struct slice extension_of(struct slice path) {
    struct slice name = slice_from(path, slice_find_last_byte(path, '/') + 1);
    size_t dot = slice_find_last_byte(name, '.');
    return dot < name.len ? slice_from(name, dot + 1) : ABSENT;
}

static struct slice host_of(struct slice authority) {
    return authority.len ? name_without_root(url_parse_authority(authority).host) : authority;
}

/* Zeek goes by a file's content, and so has one name for what servers declare under several. */
static struct slice reply_types(struct slice declared, struct buffer *room) {
    struct slice type = slice_trim(slice_split(&declared, ';'));
    if (type.len) {
        sigma_list_add(room, type);
    }
    if (slice_is(type, "application/x-msdownload") ||
        slice_is(type, "application/x-msdos-program") ||
        slice_is(type, "application/vnd.microsoft.portable-executable")) {
        sigma_list_add(room, SLICE("application/x-dosexec"));
    }
    return written(room);
}

/* The combined log format, without the time and the size. */
static struct slice log_line(struct field_values *fields, struct buffer *room) {
    static const struct {
        enum sigma_field field;
        const char *after;
    } parts[] = {{FIELD_SOURCE_IP, " - - \""}, {FIELD_METHOD, " "},     {FIELD_TARGET, " "},
                 {FIELD_VERSION, "\" "},       {FIELD_STATUS, " - \""}, {FIELD_REFERRER, "\" \""},
                 {FIELD_USER_AGENT, "\""}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct slice value = field_value(fields, parts[i].field);
        buffer_add(room, value.data ? value : SLICE("-"));
        buffer_add_text(room, parts[i].after);
    }
    return written(room);
}

static struct slice request_value(enum sigma_field field, const struct sigma_event *event,
                                  struct buffer *room) {
    const struct sigma_request *request = event->request;
    switch (field) {
    case FIELD_URL:
        return url_of(event, room);
    case FIELD_TARGET:
        return target_of(event, room);
    case FIELD_PATH:
        return unless_empty(event->path);
    case FIELD_QUERY:
        return query_of(event);
    case FIELD_EXTENSION:
        return extension_of(event->path);
    case FIELD_METHOD:
        return unless_empty(event->method);
    case FIELD_AUTHORITY:
        return header(event, "host");
    case FIELD_HOST_HEADER:
        return host_of(header(event, "host"));
    case FIELD_USER_AGENT:
        return header(event, "user-agent");
    case FIELD_REFERRER:
        return header(event, "referer");
    case FIELD_COOKIE:
        return cookies(event, room);
    case FIELD_VERSION:
        buffer_add_text(room, request->version.len ? "HTTP/" : "");
        buffer_add(room, request->version);
        return written(room);
    case FIELD_VERSION_NUMBER:
        return unless_empty(request->version);
    case FIELD_HEADER_NAMES:
        return header_names(event, room);
    case FIELD_BODY_LEN:
        return number_value(room, request->body_len);
    case FIELD_STATUS:
        return number_value(room, event->status ? event->status : -1);
    case FIELD_REPLY_LEN:
        return number_value(room, request->reply_len);
    default:
        return reply_types(request->reply_type, room);
    }
}

static struct slice answers(const struct dns_message *dns, struct buffer *room) {
    struct reader records = reader_of(dns->records);
    for (size_t i = 0; i < dns->answer_count && !records.failed; i++) {
        size_t before = room->len;
        size_t opened = sigma_list_open(room);
        if (dns_read_answer(dns, &records, room)) {
            sigma_list_close(room, opened);
        } else {
            room->len = before;
        }
    }
    return written(room);
}

/* Sysmon's form: "type:  5 cdn.example;::ffff:192.0.2.1;". */
static struct slice results(const struct dns_message *dns, struct buffer *room) {
    struct reader records = reader_of(dns->records);
    struct buffer text = {0};
    for (size_t i = 0; i < dns->answer_count && !records.failed; i++, text.len = 0) {
        uint16_t type = dns_read_answer(dns, &records, &text);
        if (type == DNS_A) {
            buffer_add_text(room, "::ffff:");
        } else if (type && type != DNS_AAAA) {
            buffer_printf(room, "type:  %u ", type);
        }
        buffer_add(room, buffer_slice(&text));
        buffer_add_text(room, type ? ";" : "");
    }
    buffer_free(&text);
    return written(room);
}

static int windows_status(const struct dns_message *dns) {
    if (dns->response_code) {
        return WINDOWS_DNS_ERRORS + dns->response_code;
    }
    return dns->answer_count ? 0 : WINDOWS_NO_RECORDS;
}

static struct slice name_or_number(struct buffer *room, const char *name, unsigned number) {
    return name ? slice_of(name) : number_value(room, number);
}

static struct slice dns_value(enum sigma_field field, const struct sigma_event *event,
                              struct buffer *room) {
    const struct dns_message *dns = event->dns;
    switch (field) {
    case FIELD_DNS_NAME:
        return dns_name(event->question);
    case FIELD_DNS_SITE:
        return host_site(dns_name(event->question));
    case FIELD_DNS_TYPE:
        return name_or_number(room, dns_type_name(event->question->type), event->question->type);
    case FIELD_DNS_TYPE_NUMBER:
        return number_value(room, event->question->type);
    case FIELD_DNS_ID:
        return number_value(room, dns->id);
    case FIELD_DNS_Z: /* RFC 1035's three bits, two of which DNSSEC has since taken */
        return number_value(room, event->query_flags >> 4 & 7);
    case FIELD_DNS_CODE:
        return name_or_number(room, dns_response_name(dns->response_code), dns->response_code);
    case FIELD_DNS_CODE_NUMBER:
        return number_value(room, dns->response_code);
    case FIELD_DNS_STATUS:
        return number_value(room, windows_status(dns));
    case FIELD_DNS_REJECTED:
        return truth(dns->response_code && dns->response_code != NXDOMAIN);
    case FIELD_DNS_ANSWER:
        return answers(dns, room);
    default:
        return results(dns, room);
    }
}

static struct slice process_value(enum sigma_field field, const struct process *process,
                                  struct buffer *room) {
    switch (field) {
    case FIELD_IMAGE:
        return unless_empty(slice_of(process->executable));
    case FIELD_COMMAND_LINE:
        return unless_empty(slice_of(process->command_line));
    case FIELD_USER:
        return unless_empty(slice_of(process->user));
    default:
        return number_value(room, process->pid);
    }
}

static struct slice actions(bool is_blocked, struct buffer *room) {
    struct slice words = is_blocked ? SLICE(ACTIONS_THAT_BLOCK) : SLICE(ACTIONS_THAT_PASS);
    while (words.len) {
        sigma_list_add(room, slice_split(&words, ' '));
    }
    return written(room);
}

static struct slice ends_value(enum sigma_field field, const struct sigma_event *event,
                               struct buffer *room) {
    const struct address *destination = &event->destination.address;
    bool is_blocked = event->outcome == OUTCOME_FAILURE;
    switch (field) {
    case FIELD_HOST:
        return unless_empty(name_without_root(event->host));
    case FIELD_SOURCE_IP:
        return address_value(room, &event->source.address);
    case FIELD_SOURCE_PORT:
        return number_value(room, event->source.port);
    case FIELD_SOURCE_IS_V6:
        return truth(!address_is_v4(&event->source.address));
    case FIELD_DESTINATION_IP:
        return event->has_destination_address ? address_value(room, destination) : ABSENT;
    case FIELD_DESTINATION_PORT:
        return number_value(room, event->destination.port);
    case FIELD_DESTINATION_IS_V6:
        return event->has_destination_address ? truth(!address_is_v4(destination)) : ABSENT;
    case FIELD_PROTOCOL:
        return event->transport == TRANSPORT_TCP ? SLICE("tcp") : SLICE("udp");
    case FIELD_ACTION:
        return event->outcome == OUTCOME_UNKNOWN ? ABSENT : actions(is_blocked, room);
    case FIELD_BLOCKED:
        return event->outcome == OUTCOME_UNKNOWN ? ABSENT : truth(is_blocked);
    default:
        return truth(true);
    }
}

static struct slice call_value(enum sigma_field field, const struct sigma_call *call) {
    const struct slice values[] = {call->tool, call->names, call->values, call->recipients};
    return unless_empty(values[field - FIELD_TOOL]);
}

static struct slice make_value(struct field_values *fields, enum sigma_field field) {
    const struct sigma_event *event = fields->event;
    struct buffer *room = &fields->rooms[field];
    room->len = 0;
    if (field == FIELD_LOG_LINE) {
        return log_line(fields, room);
    }
    if (FIELD_BIT(field) & REQUEST_FIELDS) {
        return event->request ? request_value(field, event, room) : ABSENT;
    }
    if (FIELD_BIT(field) & DNS_FIELDS) {
        return event->dns ? dns_value(field, event, room) : ABSENT;
    }
    if (FIELD_BIT(field) & PROCESS_FIELDS) {
        return process_is_known(event->process) ? process_value(field, event->process, room)
                                                : ABSENT;
    }
    if (FIELD_BIT(field) & CALL_FIELDS) {
        return event->call ? call_value(field, event->call) : ABSENT;
    }
    return ends_value(field, event, room);
}

struct slice field_value(struct field_values *fields, enum sigma_field field) {
    if (!(fields->known & FIELD_BIT(field))) {
        fields->known |= FIELD_BIT(field);
        fields->values[field] = make_value(fields, field);
    }
    return fields->values[field];
}
