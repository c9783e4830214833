/* The `status` section of the configuration. */
#pragma once

#include "base/address.h"
#include "base/text.h"

struct status_settings {
    char *listen, *token, *token_file;
    struct strings hosts;
    size_t findings, max_drop_percent, max_idle_seconds, max_stuck_seconds;
};

/* [ADDR:]PORT */
static inline bool status_address_parse(const char *text, struct endpoint *endpoint) {
    struct slice rest = slice_of(text);
    endpoint->address = (struct address)IPV4(127, 0, 0, 1);
    if (slice_starts_nocase(rest, "localhost:")) {
        slice_split(&rest, ':');
    }
    return port_parse(rest, &endpoint->port) || endpoint_parse(rest, endpoint);
}

static inline bool status_listens_everywhere(const struct endpoint *listen) {
    static const struct address any_v4 = IPV4(0, 0, 0, 0);
    static const struct address any_v6 = {{0}};
    return address_equal(&listen->address, &any_v4) || address_equal(&listen->address, &any_v6);
}
