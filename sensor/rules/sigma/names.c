/* What rules call the log sources and fields: Sigma's taxonomy, Sysmon's names and Zeek's. */
#include "base/text.h"
#include "fields.h"

static const struct {
    const char *category, *zeek_service, *name;
    enum sigma_category event;
} sources[SOURCE_COUNT] = {
    [SOURCE_PROXY] = {"proxy", NULL, "proxy", SIGMA_PROXY},
    [SOURCE_WEBSERVER] = {"webserver", NULL, "webserver", SIGMA_WEBSERVER},
    [SOURCE_ZEEK_HTTP] = {NULL, "http", "Zeek's http", SIGMA_WEBSERVER},
    [SOURCE_DNS] = {"dns", NULL, "dns", SIGMA_DNS},
    [SOURCE_DNS_QUERY] = {"dns_query", NULL, "dns_query", SIGMA_DNS},
    [SOURCE_ZEEK_DNS] = {NULL, "dns", "Zeek's dns", SIGMA_DNS},
    [SOURCE_CONNECTION] = {"network_connection", NULL, "network_connection", SIGMA_CONNECTION},
    [SOURCE_FIREWALL] = {"firewall", NULL, "firewall", SIGMA_FIREWALL},
    [SOURCE_TOOL_CALL] = {"tool_call", NULL, "tool_call", SIGMA_TOOL_CALL},
};

enum {
    PROXY = 1 << SOURCE_PROXY,
    WEBSERVER = 1 << SOURCE_WEBSERVER,
    ZEEK_HTTP = 1 << SOURCE_ZEEK_HTTP,
    DNS = 1 << SOURCE_DNS,
    DNS_QUERY = 1 << SOURCE_DNS_QUERY,
    ZEEK_DNS = 1 << SOURCE_ZEEK_DNS,
    CONNECTION = 1 << SOURCE_CONNECTION,
    FIREWALL = 1 << SOURCE_FIREWALL,
    TOOL_CALL = 1 << SOURCE_TOOL_CALL,
    ANY_HTTP = PROXY | WEBSERVER | ZEEK_HTTP, /* SigmaHQ's Zeek rules use the proxy's names too */
    ANY_DNS = DNS | DNS_QUERY | ZEEK_DNS,
    ZEEK = ZEEK_HTTP | ZEEK_DNS,
    ANY_CONNECTION = CONNECTION | FIREWALL,
    WITH_PROCESS = ANY_HTTP | ANY_CONNECTION | TOOL_CALL,
    ALL = (1 << SOURCE_COUNT) - 1
};

static const struct field_name names[] = {
    {"c-uri", PROXY | ZEEK_HTTP, FIELD_URL, FIELD_TARGET},
    {"cs-uri", PROXY | ZEEK_HTTP, FIELD_URL, FIELD_TARGET},
    {"c-uri", WEBSERVER, FIELD_TARGET},
    {"cs-uri", WEBSERVER, FIELD_TARGET},
    {"c-uri-stem", ANY_HTTP, FIELD_PATH},
    {"cs-uri-stem", ANY_HTTP, FIELD_PATH},
    {"c-uri-query", ANY_HTTP, FIELD_QUERY, FIELD_TARGET},
    {"cs-uri-query", PROXY | ZEEK_HTTP, FIELD_QUERY},
    {"cs-uri-query", WEBSERVER, FIELD_QUERY, FIELD_TARGET},
    {"c-uri-extension", ANY_HTTP, FIELD_EXTENSION},
    {"cs-method", ANY_HTTP, FIELD_METHOD},
    {"cs-host", ANY_HTTP, FIELD_HOST_HEADER, FIELD_AUTHORITY},
    {"r-dns", ANY_HTTP, FIELD_HOST},
    {"c-useragent", ANY_HTTP, FIELD_USER_AGENT},
    {"cs-user-agent", ANY_HTTP, FIELD_USER_AGENT},
    {"cs-referrer", ANY_HTTP, FIELD_REFERRER},
    {"cs-referer", ANY_HTTP, FIELD_REFERRER},
    {"cs-cookie", ANY_HTTP, FIELD_COOKIE},
    {"cs-version", ANY_HTTP, FIELD_VERSION},
    {"cs-bytes", ANY_HTTP, FIELD_BODY_LEN},
    {"sc-bytes", ANY_HTTP, FIELD_REPLY_LEN},
    {"sc-status", ANY_HTTP, FIELD_STATUS},
    {"c-ip", ANY_HTTP, FIELD_SOURCE_IP},
    {"s-ip", ANY_HTTP, FIELD_DESTINATION_IP},
    {"s-port", ANY_HTTP, FIELD_DESTINATION_PORT},

    {"method", ZEEK_HTTP, FIELD_METHOD},
    {"host", ZEEK_HTTP, FIELD_HOST_HEADER, FIELD_AUTHORITY},
    {"uri", ZEEK_HTTP, FIELD_TARGET},
    {"referrer", ZEEK_HTTP, FIELD_REFERRER},
    {"version", ZEEK_HTTP, FIELD_VERSION_NUMBER},
    {"user_agent", ZEEK_HTTP, FIELD_USER_AGENT},
    {"client_header_names", ZEEK_HTTP, FIELD_HEADER_NAMES},
    {"request_body_len", ZEEK_HTTP, FIELD_BODY_LEN},
    {"status_code", ZEEK_HTTP, FIELD_STATUS},
    {"response_body_len", ZEEK_HTTP, FIELD_REPLY_LEN},
    {"resp_mime_types", ZEEK_HTTP, FIELD_REPLY_TYPE},

    {"query", ANY_DNS, FIELD_DNS_NAME},
    {"QueryName", ANY_DNS, FIELD_DNS_NAME},
    {"parent_domain", ANY_DNS, FIELD_DNS_SITE},
    {"record_type", ANY_DNS, FIELD_DNS_TYPE},
    {"answer", ANY_DNS, FIELD_DNS_ANSWER},
    {"rcode", DNS | DNS_QUERY, FIELD_DNS_CODE},
    {"QueryResults", DNS_QUERY, FIELD_DNS_RESULTS},
    {"QueryStatus", DNS_QUERY, FIELD_DNS_STATUS},

    {"trans_id", ZEEK_DNS, FIELD_DNS_ID},
    {"qtype", ZEEK_DNS, FIELD_DNS_TYPE_NUMBER},
    {"qtype_name", ZEEK_DNS, FIELD_DNS_TYPE},
    {"Z", ZEEK_DNS, FIELD_DNS_Z},
    {"rcode", ZEEK_DNS, FIELD_DNS_CODE_NUMBER},
    {"rcode_name", ZEEK_DNS, FIELD_DNS_CODE},
    {"rejected", ZEEK_DNS, FIELD_DNS_REJECTED},
    {"answers", ZEEK_DNS, FIELD_DNS_ANSWER},

    {"src_ip", ALL, FIELD_SOURCE_IP},
    {"src_port", ALL, FIELD_SOURCE_PORT},
    {"dst_ip", ALL, FIELD_DESTINATION_IP},
    {"dst_port", ALL, FIELD_DESTINATION_PORT},
    {"id.orig_h", ZEEK, FIELD_SOURCE_IP},
    {"id.orig_p", ZEEK, FIELD_SOURCE_PORT},
    {"id.resp_h", ZEEK, FIELD_DESTINATION_IP},
    {"id.resp_p", ZEEK, FIELD_DESTINATION_PORT},
    {"proto", ZEEK_DNS | FIREWALL, FIELD_PROTOCOL},
    {"SourceIp", ANY_CONNECTION, FIELD_SOURCE_IP},
    {"SourcePort", ANY_CONNECTION, FIELD_SOURCE_PORT},
    {"SourceIsIpv6", ANY_CONNECTION, FIELD_SOURCE_IS_V6},
    {"DestinationIp", ANY_CONNECTION, FIELD_DESTINATION_IP},
    {"DestinationPort", ANY_CONNECTION, FIELD_DESTINATION_PORT},
    {"DestinationIsIpv6", ANY_CONNECTION, FIELD_DESTINATION_IS_V6},
    {"DestinationHostname", ANY_CONNECTION, FIELD_HOST},
    {"Protocol", ANY_CONNECTION, FIELD_PROTOCOL},
    {"Initiated", ANY_CONNECTION, FIELD_INITIATED},
    {"action", FIREWALL, FIELD_ACTION},
    {"blocked", FIREWALL, FIELD_BLOCKED},

    {"gen_ai.tool.name", TOOL_CALL, FIELD_TOOL},
    {"gen_ai.tool.call.arguments", TOOL_CALL, FIELD_ARGUMENTS},
    {"egret.tool.arguments", TOOL_CALL, FIELD_ARGUMENT_NAMES},
    {"egret.tool.recipient", TOOL_CALL, FIELD_RECIPIENTS},
    {"destination.domain", TOOL_CALL, FIELD_HOST},

    {"Image", ALL, FIELD_IMAGE},
    {"CommandLine", ALL, FIELD_COMMAND_LINE},
    {"User", ALL, FIELD_USER},
    {"ProcessId", ALL, FIELD_PID},
};

static bool says(const struct node *logsource, const char *key, const char *value) {
    const struct node *node = node_get(logsource, key);
    return node && value && slice_is(slice_trim(slice_of(node->text)), value);
}

enum log_source log_source_of(const struct node *logsource) {
    enum log_source found = SOURCE_COUNT;
    for (enum log_source source = 0; source < SOURCE_COUNT; source++) {
        if (says(logsource, "product", "zeek") &&
            says(logsource, "service", sources[source].zeek_service)) {
            return source;
        }
        found = says(logsource, "category", sources[source].category) ? source : found;
    }
    return found;
}

enum sigma_category log_source_category(enum log_source source, uint64_t fields) {
    enum sigma_category category = sources[source].event;
    return category == SIGMA_DNS && fields & ANSWER_FIELDS ? SIGMA_DNS_ANSWER : category;
}

uint64_t log_source_keyword_fields(enum log_source source) {
    if (source == SOURCE_TOOL_CALL) {
        return FIELD_BIT(FIELD_TOOL) | FIELD_BIT(FIELD_ARGUMENTS);
    }
    if (source == SOURCE_WEBSERVER) {
        return FIELD_BIT(FIELD_LOG_LINE);
    }
    if (1 << source & ANY_HTTP) {
        return ADDRESS_FIELDS | FIELD_BIT(FIELD_URL) | FIELD_BIT(FIELD_METHOD) |
               FIELD_BIT(FIELD_USER_AGENT) | FIELD_BIT(FIELD_REFERRER) | FIELD_BIT(FIELD_COOKIE);
    }
    return ADDRESS_FIELDS | FIELD_BIT(1 << source & ANY_DNS ? FIELD_DNS_NAME : FIELD_HOST);
}

const struct field_name *field_named(enum log_source source, struct slice name, bool has_processes,
                                     char *error, size_t error_size) {
    const struct field_name *found = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !found; i++) {
        found = names[i].sources >> source & 1 && slice_is(name, names[i].name) ? &names[i] : NULL;
    }
    if (!found) {
        text_format(error, error_size, "egret has no field \"%.*s\" in %s",
                    (int)size_min(name.len, 60), name.data, sources[source].name);
    } else if (FIELD_BIT(found->field) & PROCESS_FIELDS && !(1 << source & WITH_PROCESS)) {
        text_format(error, error_size,
                    "egret does not know the process behind a DNS query, so it has no \"%s\"",
                    found->name);
    } else if (FIELD_BIT(found->field) & PROCESS_FIELDS && !has_processes) {
        text_format(error, error_size, "the field \"%s\" needs --processes", found->name);
    } else {
        return found;
    }
    return NULL;
}
