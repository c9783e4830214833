#include "server_address.h"

#include "base/address.h"
#include "base/text.h"

bool server_address_make(struct slice host, uint16_t port, struct server_address *address) {
    for (size_t i = 0; i < host.len; i++) {
        if (!is_alnum(host.data[i]) && !is_one_of(host.data[i], ".-_:%")) {
            return false;
        }
    }
    slice_to_string(host, address->host, sizeof address->host);
    address->port = port;
    return port && host.len && host.len < sizeof address->host;
}

bool server_address_parse(struct slice text, uint16_t usual_port, struct server_address *address) {
    struct slice host = slice_starts(text, "[") ? slice_from(slice_split(&text, ']'), 1)
                                                : slice_take(&text, slice_find_byte(text, ':'));
    uint16_t port = usual_port;
    return (!text.len || (slice_starts(text, ":") && port_parse(slice_from(text, 1), &port))) &&
           server_address_make(host, port, address);
}

bool server_address_equal(const struct server_address *a, const struct server_address *b) {
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

char *server_address_format(const struct server_address *address, char out[SERVER_TEXT_SIZE]) {
    if (address->port) {
        text_format(out, SERVER_TEXT_SIZE, strchr(address->host, ':') ? "[%s]:%u" : "%s:%u",
                    address->host, address->port);
    } else {
        text_format(out, SERVER_TEXT_SIZE, "%s", address->host);
    }
    return out;
}
