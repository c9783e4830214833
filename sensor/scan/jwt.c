#include "jwt.h"

#include "egret/url.h"
#include "scan/decode/peel.h"

enum { SHORTEST_SIGNATURE = 20, LONGEST_CLAIMS = 8192, MOST_AUDIENCES = 8 };

static struct span part_at(struct slice text, size_t start) {
    size_t end = start;
    while (is_alnum(slice_at(text, end)) || is_one_of(slice_at(text, end), "-_")) {
        end++;
    }
    return (struct span){start, end};
}

bool jwt_next(struct slice text, struct jwt *jwt) {
    for (size_t at = jwt->whole.end;
         (at += slice_find(slice_from(text, at), SLICE("eyJ"))) < text.len;) {
        struct span header = part_at(text, at);
        at = header.end;
        if (!slice_starts(slice_from(text, at), ".ey")) {
            continue;
        }
        jwt->claims = part_at(text, at + 1);
        jwt->signature = part_at(text, jwt->claims.end + 1);
        jwt->whole = (struct span){header.start, jwt->signature.end};
        if (slice_at(text, jwt->claims.end) == '.' &&
            jwt->signature.end - jwt->signature.start >= SHORTEST_SIGNATURE) {
            return true;
        }
    }
    return false;
}

static void add_host(struct slice value, struct buffer *hosts) {
    /* Audiences that are not the name of the host that takes the token. */
    static const char *const aliases[][2] = {
        {"sts.amazonaws.com", "sts.*.amazonaws.com"},
        {"AzureADTokenExchange", "login.microsoftonline.com"},
        {"iam.googleapis.com", "sts.googleapis.com"},
        {"management.core.windows.net", "management.azure.com"},
        {"vault.azure.net", "*.vault.azure.net"},
        {"storage.azure.com", "*.core.windows.net"},
        {"cognitiveservices.azure.com", "*.azure.com"},
    };
    size_t slashes = slice_find(value, SLICE("//"));
    struct slice host =
        url_parse_authority(slice_from(value, slashes < value.len ? slashes + 2 : 0)).host;
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (slice_is(host, aliases[i][0])) {
            buffer_printf(hosts, "%s ", aliases[i][1]);
        }
    }
    if (slice_find_byte(host, '.') < host.len && slice_find_any(host, "* ") == host.len) {
        buffer_add(hosts, host);
        buffer_add_byte(hosts, ' ');
    }
}

/* The claim is a string or a list of them. */
static void add_claim(struct slice claims, struct slice quoted_name, struct buffer *hosts) {
    struct slice rest = slice_from(claims, slice_find(claims, quoted_name) + quoted_name.len);
    bool is_list = slice_find_byte(rest, '[') < slice_find_byte(rest, '"');
    rest = is_list ? slice_split(&rest, ']') : rest;
    for (size_t n = 0; n < (is_list ? MOST_AUDIENCES : 1) && rest.len; n++) {
        slice_split(&rest, '"');
        add_host(slice_split(&rest, '"'), hosts);
    }
}

void jwt_add_hosts(struct slice text, const struct jwt *jwt, struct buffer *hosts) {
    struct buffer escaped = {0};
    struct buffer claims = {0};
    base64_decode(slice_first(span_of(text, jwt->claims), LONGEST_CLAIMS), &escaped);
    json_unescape(buffer_slice(&escaped), &claims);
    add_claim(buffer_slice(&claims), SLICE("\"aud\""), hosts);
    add_claim(buffer_slice(&claims), SLICE("\"iss\""), hosts);
    buffer_free(&escaped);
    buffer_free(&claims);
}
