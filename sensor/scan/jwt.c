#include "jwt.h"

#include "egret/url.h"
#include "scan/decode/peel.h"
#include "services.h"

enum { SHORTEST_SIGNATURE = 20, LONGEST_CLAIMS = 8192, MOST_HOSTS = 9 };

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
        {"api.openai.com", "*.api.openai.com"},
        {"search.azure.com", "*.search.windows.net"},
        {"servicebus.azure.net", "*.servicebus.windows.net"},
        {"eventhubs.azure.net", "*.servicebus.windows.net"},
        {"database.windows.net", "*.database.windows.net"},
        {"cosmos.azure.com", "*.documents.azure.com"},
        {"monitor.azure.com", "*.monitor.azure.com"},
        {"containerregistry.azure.net", "*.azurecr.io"},
        {"azconfig.io", "*.azconfig.io"},
        {"ai.azure.com", AZURE_AI_HOSTS},
        {"management.core.windows.net", "management.azure.com"},
        {"vault.azure.net", "*.vault.azure.net"},
        {"storage.azure.com", "*.core.windows.net"},
        {"cognitiveservices.azure.com", AZURE_AI_HOSTS},
    };
    size_t slashes = slice_find(value, SLICE("//"));
    struct slice host =
        url_parse_authority(slice_from(value, slashes < value.len ? slashes + 2 : 0)).host;
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (slice_is(host, aliases[i][0])) {
            buffer_printf(hosts, "%s ", aliases[i][1]);
        }
    }
    if (slice_find_byte(host, '.') < host.len && slice_find_any(host, "*?@ ") == host.len) {
        buffer_add(hosts, host);
        buffer_add_byte(hosts, ' ');
    }
}

void jwt_add_hosts(struct slice text, const struct jwt *jwt, struct buffer *hosts) {
    struct buffer claims = {0};
    struct buffer value = {0};
    size_t count = 0;
    bool is_wanted = false;
    base64_decode(slice_first(span_of(text, jwt->claims), LONGEST_CLAIMS), &claims);
    struct json_reader reader = json_reader_of(buffer_slice(&claims));
    for (struct json_token token; json_next(&reader, &token) && count < MOST_HOSTS;) {
        if (token.kind == JSON_NAME) {
            is_wanted =
                token.depth == 1 && (slice_is(token.text, "aud") || slice_is(token.text, "iss"));
        } else if (token.kind == JSON_STRING && is_wanted) {
            value.len = 0;
            json_unescape(token.text, &value);
            add_host(buffer_slice(&value), hosts);
            count++;
        }
    }
    buffer_free(&claims);
    buffer_free(&value);
}
