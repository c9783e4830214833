/* The fields of Sigma's taxonomy that egret can fill. */
#include "egret/url.h"
#include "tree.h"

enum { IN_PROXY = 1, IN_DNS = 2, IN_CONNECTION = 4, IN_ALL = 7 };

static const struct {
    const char *name;
    enum sigma_field field;
    unsigned categories;
} names[] = {
    {"c-uri", FIELD_URL, IN_PROXY},
    {"cs-uri", FIELD_URL, IN_PROXY},
    {"c-uri-stem", FIELD_PATH, IN_PROXY},
    {"cs-uri-stem", FIELD_PATH, IN_PROXY},
    {"c-uri-query", FIELD_QUERY, IN_PROXY},
    {"cs-uri-query", FIELD_QUERY, IN_PROXY},
    {"c-uri-extension", FIELD_EXTENSION, IN_PROXY},
    {"cs-method", FIELD_METHOD, IN_PROXY},
    {"cs-host", FIELD_HOST, IN_PROXY},
    {"r-dns", FIELD_HOST, IN_PROXY},
    {"c-useragent", FIELD_USER_AGENT, IN_PROXY},
    {"cs-user-agent", FIELD_USER_AGENT, IN_PROXY},
    {"cs-referrer", FIELD_REFERRER, IN_PROXY},
    {"cs-referer", FIELD_REFERRER, IN_PROXY},
    {"cs-cookie", FIELD_COOKIE, IN_PROXY},
    {"cs-version", FIELD_VERSION, IN_PROXY},
    {"sc-status", FIELD_STATUS, IN_PROXY},
    {"c-ip", FIELD_SOURCE_IP, IN_PROXY},
    {"query", FIELD_DNS_NAME, IN_DNS},
    {"QueryName", FIELD_DNS_NAME, IN_DNS},
    {"record_type", FIELD_DNS_TYPE, IN_DNS},
    {"rcode", FIELD_DNS_CODE, IN_DNS},
    {"answer", FIELD_DNS_ANSWER, IN_DNS},
    {"src_ip", FIELD_SOURCE_IP, IN_ALL},
    {"src_port", FIELD_SOURCE_PORT, IN_ALL},
    {"dst_ip", FIELD_DESTINATION_IP, IN_ALL},
    {"dst_port", FIELD_DESTINATION_PORT, IN_ALL},
    {"SourceIp", FIELD_SOURCE_IP, IN_CONNECTION},
    {"SourcePort", FIELD_SOURCE_PORT, IN_CONNECTION},
    {"SourceIsIpv6", FIELD_SOURCE_IS_V6, IN_CONNECTION},
    {"DestinationIp", FIELD_DESTINATION_IP, IN_CONNECTION},
    {"DestinationPort", FIELD_DESTINATION_PORT, IN_CONNECTION},
    {"DestinationIsIpv6", FIELD_DESTINATION_IS_V6, IN_CONNECTION},
    {"DestinationHostname", FIELD_HOST, IN_CONNECTION},
    {"Protocol", FIELD_PROTOCOL, IN_CONNECTION},
    {"Initiated", FIELD_INITIATED, IN_CONNECTION},
    {"Image", FIELD_IMAGE, IN_CONNECTION | IN_PROXY},
    {"CommandLine", FIELD_COMMAND_LINE, IN_CONNECTION | IN_PROXY},
    {"User", FIELD_USER, IN_CONNECTION | IN_PROXY},
    {"ProcessId", FIELD_PID, IN_CONNECTION | IN_PROXY},
};

enum sigma_field sigma_field_named(enum sigma_category category, struct slice name) {
    static const unsigned bits[SIGMA_CATEGORY_COUNT] = {IN_PROXY, IN_DNS, IN_DNS, IN_CONNECTION};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i].categories & bits[category] && slice_is(name, names[i].name)) {
            return names[i].field;
        }
    }
    return FIELD_COUNT;
}

uint32_t sigma_keyword_fields(enum sigma_category category) {
    uint32_t addresses = FIELD_BIT(FIELD_SOURCE_IP) | FIELD_BIT(FIELD_DESTINATION_IP);
    if (category == SIGMA_PROXY) {
        return addresses | FIELD_BIT(FIELD_URL) | FIELD_BIT(FIELD_METHOD) |
               FIELD_BIT(FIELD_USER_AGENT) | FIELD_BIT(FIELD_REFERRER) | FIELD_BIT(FIELD_COOKIE);
    }
    return addresses | FIELD_BIT(category == SIGMA_CONNECTION ? FIELD_HOST : FIELD_DNS_NAME);
}

static void add_address(struct buffer *room, const struct address *address) {
    char text[ADDRESS_TEXT_SIZE];
    buffer_add_text(room, address_format(address, text));
}

static void add_url(struct buffer *room, const struct sigma_event *event) {
    char peer[ENDPOINT_TEXT_SIZE];
    if (slice_starts(event->target, "/")) {
        buffer_add_text(room, event->is_decrypted ? "https://" : "http://");
        buffer_add(room, event->authority.len
                             ? event->authority
                             : slice_of(endpoint_format(&event->destination, peer)));
    }
    buffer_add(room, event->target);
}

static struct slice extension_of(struct slice path) {
    struct slice name = slice_from(path, slice_find_last_byte(path, '/') + 1);
    return slice_from(name, slice_find_last_byte(name, '.') + 1);
}

static void add_name_or_number(struct buffer *room, const char *name, unsigned number) {
    if (name) {
        buffer_add_text(room, name);
    } else if (number) {
        buffer_printf(room, "%u", number);
    }
}

static void add_answers(struct buffer *room, const struct dns_message *dns) {
    for (size_t i = 0; i < dns->address_count; i++) {
        buffer_add(room, slice_make("", i > 0));
        add_address(room, &dns->addresses[i]);
    }
}

static void make_value(enum sigma_field field, const struct sigma_event *event,
                       struct buffer *room) {
    switch (field) {
    case FIELD_URL:
        add_url(room, event);
        break;
    case FIELD_VERSION:
        buffer_add_text(room, event->version.len ? "HTTP/" : "");
        buffer_add(room, event->version);
        break;
    case FIELD_STATUS:
        add_name_or_number(room, NULL, (unsigned)event->status);
        break;
    case FIELD_DNS_TYPE:
        add_name_or_number(room, dns_type_name(event->dns_type), event->dns_type);
        break;
    case FIELD_DNS_CODE:
        add_name_or_number(room, dns_response_name(event->dns->response_code),
                           event->dns->response_code);
        break;
    case FIELD_DNS_ANSWER:
        add_answers(room, event->dns);
        break;
    case FIELD_SOURCE_IP:
        add_address(room, &event->source.address);
        break;
    case FIELD_DESTINATION_IP:
        if (event->has_destination_address) {
            add_address(room, &event->destination.address);
        }
        break;
    case FIELD_PID:
        add_name_or_number(room, NULL, event->process->pid);
        break;
    default:
        add_name_or_number(
            room, NULL, field == FIELD_SOURCE_PORT ? event->source.port : event->destination.port);
    }
}

static struct slice truth(bool value) {
    return value ? SLICE("true") : SLICE("false");
}

struct slice sigma_field_value(enum sigma_field field, const struct sigma_event *event,
                               struct buffer *room) {
    switch (field) {
    case FIELD_PATH:
        return event->path;
    case FIELD_QUERY:
        return event->query;
    case FIELD_EXTENSION:
        return extension_of(event->path);
    case FIELD_METHOD:
        return event->method;
    case FIELD_HOST:
        return event->host;
    case FIELD_USER_AGENT:
        return event->user_agent;
    case FIELD_REFERRER:
        return event->referrer;
    case FIELD_COOKIE:
        return event->cookie;
    case FIELD_DNS_NAME:
        return event->dns_name;
    case FIELD_SOURCE_IS_V6:
        return truth(!address_is_v4(&event->source.address));
    case FIELD_DESTINATION_IS_V6:
        return event->has_destination_address ? truth(!address_is_v4(&event->destination.address))
                                              : NO_BYTES;
    case FIELD_PROTOCOL:
        return event->transport == TRANSPORT_TCP ? SLICE("tcp") : SLICE("udp");
    case FIELD_INITIATED:
        return truth(true);
    case FIELD_IMAGE:
        return slice_of(event->process->executable);
    case FIELD_COMMAND_LINE:
        return slice_of(event->process->command_line);
    case FIELD_USER:
        return slice_of(event->process->user);
    default:
        room->len = 0;
        make_value(field, event, room);
        return buffer_slice(room);
    }
}

struct slice field_value(struct field_values *fields, enum sigma_field field) {
    if (!(fields->known & FIELD_BIT(field))) {
        fields->known |= FIELD_BIT(field);
        fields->values[field] = sigma_field_value(field, fields->event, &fields->rooms[field]);
    }
    return fields->values[field];
}
