#include "redis_url.h"

#include <stdio.h>
#include <sys/un.h>

#include "egret/url.h"

#define FORMS "write redis[s]://[[user]:password@]host[:port][/db] or unix:///path"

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
    slice_to_string(path, url->server.host, sizeof url->server.host);
    snprintf(url->shown, sizeof url->shown, "unix://%s", url->server.host);
    return read_database(slice_starts(rest, "db=") ? slice_from(rest, 3) : rest, url, problem);
}

static bool parse_server(struct slice rest, uint16_t usual_port, struct redis_url *url,
                         struct problem *problem) {
    char server[SERVER_TEXT_SIZE];
    if (!server_address_parse(slice_split(&rest, '/'), usual_port, &url->server)) {
        return FAIL(problem, "the Redis URL has a bad host or port; " FORMS);
    }
    snprintf(url->shown, sizeof url->shown, "%s://%s", url->uses_tls ? "rediss" : "redis",
             server_address_format(&url->server, server));
    return read_database(rest, url, problem);
}

bool redis_url_parse(const char *text, uint16_t usual_port, struct redis_url *url,
                     struct problem *problem) {
    struct slice rest = slice_of(text);
    struct slice scheme = slice_take(&rest, slice_find(rest, SLICE("://")));
    *url = (struct redis_url){.uses_tls = slice_is(scheme, "rediss")};
    if (!rest.len || (!url->uses_tls && !slice_is(scheme, "redis") && !slice_is(scheme, "unix"))) {
        return FAIL(problem, "not a Redis URL; " FORMS);
    }
    rest = slice_from(rest, strlen("://"));
    take_credentials(&rest, url);
    return slice_is(scheme, "unix") ? parse_socket(rest, url, problem)
                                    : parse_server(rest, usual_port, url, problem);
}

void redis_url_free(struct redis_url *url) {
    if (url->password) {
        explicit_bzero(url->password, strlen(url->password));
    }
    free(url->user);
    free(url->password);
}
