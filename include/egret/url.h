/* URLs and host names, read as leniently as the clients and proxies that act on them. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"

enum { HOST_NAME_SIZE = 256 };

/* Parts of the parsed text. `host` is empty for a plain path, and has no brackets or userinfo. */
struct url {
    struct slice host, path, query;
    uint16_t port; /* as written, else the scheme's, else 80 */
};

/* A path, or a URL with a scheme. */
struct url url_parse(struct slice text);
/* host[:port], as in a Host header or a CONNECT request. */
struct url url_parse_authority(struct slice text);

struct host {
    bool is_address;
    struct address address;
    char name[HOST_NAME_SIZE];    /* percent-decoded, in lower case, without a final dot */
    char written[HOST_NAME_SIZE]; /* the same in its own case, which a secret in it has */
};

/* Understands octal, hex and short addresses, international names, and IPv6 zones. */
void host_parse(struct slice text, struct host *host);
/* The address that a wildcard DNS name such as 10-0-0-1.nip.io stands for. */
bool host_wildcard_address(const char *name, struct address *address);

void percent_decode(struct slice text, struct buffer *out);

/* Whether it is neither empty nor some spelling of an address. */
bool host_is_name(struct slice host);
