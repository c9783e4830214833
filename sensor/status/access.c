#include "access.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "egret/url.h"
#include "scan/decode/peel.h"

/* Digests are compared, all of their bytes, so the time tells neither the token nor its length. */
static bool is_token(struct slice given, const char *token) {
    uint8_t a[SHA256_DIGEST_LENGTH];
    uint8_t b[SHA256_DIGEST_LENGTH];
    SHA256(given.data, given.len, a);
    SHA256((const uint8_t *)token, strlen(token), b);
    return CRYPTO_memcmp(a, b, sizeof a) == 0;
}

bool authorization_has_token(struct slice header, const char *token) {
    struct slice scheme = slice_split(&header, ' ');
    if (!slice_is(scheme, "basic")) {
        return slice_is(scheme, "bearer") && is_token(slice_trim(header), token);
    }
    struct buffer credentials = {.secret = true};
    base64_decode(slice_trim(header), &credentials);
    struct slice password = buffer_slice(&credentials);
    slice_split(&password, ':');
    bool matches = is_token(password, token);
    buffer_free(&credentials);
    return matches;
}

bool host_is_expected(struct slice header, const struct strings *hosts) {
    struct slice host = url_parse_authority(header).host;
    struct address address;
    for (size_t i = 0; i < hosts->count; i++) {
        if (slice_is(host, hosts->items[i])) {
            return true;
        }
    }
    /* A browser always sends the header; a health checker may not. */
    return !header.len || slice_is(host, "localhost") || address_parse(host, &address);
}
