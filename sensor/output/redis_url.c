#include "redis_url.h"

#include <stdio.h>
#include <sys/un.h>

#include "egret/url.h"

#define FORMS "write redis://[[user]:password@]host[:port][/db] or unix:///path"

static char *decoded_copy(struct slice text) {
    struct buffer plain = {.secret = true};
    percent_decode(text, &plain);
    char *copy = plain.len ? string_copy(buffer_slice(&plain)) : NULL;
    buffer_free(&plain);
    return copy;
}

/* With no colon, what precedes the @ is the password, as redis-cli has it. */
static void take_credentials(struct slice *rest, struct redis_url *url) {
    size_t at_sign = slice_find_last_byte(*rest, '@');
    if (at_sign < rest->len && slice_at(*rest, 0) != '/') {
        struct slice credentials = slice_first(slice_take(rest, at_sign + 1), at_sign);
        if (slice_find_byte(credentials, ':') < credentials.len) {
            url->user = decoded_copy(slice_split(&credentials, ':'));
        }
        url->password = decoded_copy(credentials);
    }
}

static bool read_database(struct slice text, struct redis_url *url, struct problem *problem) {
    uint64_t number = 0;
    if (text.len && (!slice_to_number(text, 10, &number) || number > UINT16_MAX)) {
        return FAIL(problem, "the Redis database is not a number; " FORMS);
    }
    url->database = (unsigned)number;
    return true;
}

static bool parse_socket(struct slice rest, struct redis_url *url, struct problem *problem) {
    struct slice path = slice_split(&rest, '?');
    if (!slice_starts(path, "/") || path.len >= sizeof((struct sockaddr_un){0}).sun_path) {
        return FAIL(problem, "the Redis socket needs an absolute path of under 108 bytes; " FORMS);
    }
    url->socket_path = string_copy(path);
    snprintf(url->shown, sizeof url->shown, "unix://%s", url->socket_path);
    return read_database(slice_starts(rest, "db=") ? slice_from(rest, 3) : rest, url, problem);
}

static bool parse_server(struct slice rest, struct redis_url *url, struct problem *problem) {
    struct slice authority = slice_split(&rest, '/');
    bool is_bracketed = slice_starts(authority, "[");
    struct slice host = is_bracketed ? slice_from(slice_split(&authority, ']'), 1)
                                     : slice_take(&authority, slice_find_byte(authority, ':'));
    url->port = 6379;
    if (!host.len || (authority.len && (!slice_starts(authority, ":") ||
                                        !port_parse(slice_from(authority, 1), &url->port)))) {
        return FAIL(problem, "the Redis URL has a bad host or port; " FORMS);
    }
    url->host = string_copy(host);
    snprintf(url->shown, sizeof url->shown,
             is_bracketed ? "redis://[%.255s]:%u" : "redis://%.255s:%u", url->host, url->port);
    return read_database(rest, url, problem);
}

bool redis_url_parse(const char *text, struct redis_url *url, struct problem *problem) {
    struct slice rest = slice_of(text);
    struct slice scheme = slice_take(&rest, slice_find(rest, SLICE("://")));
    *url = (struct redis_url){0};
    if (slice_is(scheme, "rediss")) {
        return FAIL(problem, "rediss:// needs TLS, which this hiredis lacks; use a Unix socket, or "
                             "a local TLS proxy such as stunnel");
    }
    if (!rest.len || (!slice_is(scheme, "redis") && !slice_is(scheme, "unix"))) {
        return FAIL(problem, "not a Redis URL; " FORMS);
    }
    rest = slice_from(rest, strlen("://"));
    take_credentials(&rest, url);
    return slice_is(scheme, "unix") ? parse_socket(rest, url, problem)
                                    : parse_server(rest, url, problem);
}

void redis_url_free(struct redis_url *url) {
    if (url->password) {
        explicit_bzero(url->password, strlen(url->password));
    }
    free(url->host);
    free(url->socket_path);
    free(url->user);
    free(url->password);
}
