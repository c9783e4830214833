#include "extract_credentials.h"

#include "base/text.h"
#include "extract_links.h"
#include "jwt.h"
#include "named_values.h"
#include "scan/decode/peel.h"
#include "token.h"

enum { NEARBY = 256, MOST_NEARBY_LINKS = 4, LONGEST_BARE_TOKEN = 4096 };

/* Three searches run side by side, so that a value which several of them find is reported once. */
struct finder {
    struct secret_scanner scanner;
    struct slice text;
    struct jwt jwt;
    struct secret secret;
    struct named_value named;
    bool has_jwt, has_secret, has_named;
};

static bool names_address(struct slice name) {
    for (const char *const *ending =
             NAMES("url", "uri", "endpoint", "host", "server", "address", "addr", "base", "api");
         *ending; ending++) {
        if (slice_ends_nocase(name, *ending)) {
            return true;
        }
    }
    return false;
}

/* Whether the link is a setting of the same record as the credential, and so by the same author.
 * One in another record, or in the text of a field, may be anybody's. */
static bool is_setting_beside(struct slice text, size_t link, struct span name, struct span value) {
    size_t sign = link - strlen("://");
    while (link - sign < NEARBY && sign && !is_one_of(slice_at(text, --sign), ":=>")) {
    }
    struct span own = name_before(text, sign);
    struct slice between =
        slice_range(text, size_min(link, value.end), size_max(link, value.start));
    bool is_written_alike = !name.end || json_quote_len(slice_from(text, own.end)) ==
                                             json_quote_len(slice_from(text, name.end));
    return link - sign <= strlen(": &quot;https://") && names_address(span_of(text, own)) &&
           is_written_alike &&
           !slice_contains(slice_from(between, slice_find_byte(between, '}')), "{");
}

/* A settings file names the service beside the key for it, and a link may have its own key in it.
 */
static void add_nearby_hosts(struct slice text, struct span name, struct span value,
                             struct buffer *hosts) {
    struct slice near = slice_first(text, value.end + NEARBY);
    struct span link = {.end = size_less(value.start, NEARBY)};
    for (size_t n = 0; n < MOST_NEARBY_LINKS && link_next(near, &link); n++) {
        struct slice host = link_host_at(near, link.start);
        bool holds_value = link.start <= value.start && value.start < link.end;
        if (host.len && slice_find_any(host, "*?@") == host.len &&
            (holds_value || is_setting_beside(text, link.start, name, value))) {
            buffer_add(hosts, host);
            buffer_add_byte(hosts, ' ');
        }
    }
}

/* AWS and the clouds that copy it give such a token beside a key's id. */
static bool is_session_token(struct slice text, struct slice name, struct span value) {
    struct slice record = slice_range(text, size_less(value.start, 2 * (size_t)NEARBY),
                                      value.end + 2 * (size_t)NEARBY);
    return (slice_is(name, "Token") || slice_contains_nocase(name, "session") ||
            slice_contains_nocase(name, "security")) &&
           slice_ends_nocase(name, "token") &&
           (slice_contains(record, "AccessKeyId") ||
            slice_contains_nocase(record, "access_key_id"));
}

/* A password in a URL is for the host that follows it. */
static void add_host_of_url(struct slice after, struct buffer *hosts) {
    if (slice_starts(after, "@")) {
        struct slice host = slice_range(after, 1, NEARBY);
        buffer_add(hosts, slice_first(host, slice_find_any(host, ":/?,*\\\"' \t\r\n")));
        buffer_add_byte(hosts, ' ');
    }
}

/* A link that is a whole setting stands right behind a quote or an equals sign. */
static bool is_in_free_link(struct slice text, struct span value) {
    struct slice host = link_host_at(text, value.start);
    size_t start = host.len ? (size_t)(host.data - text.data) : 0;
    if (start > value.start) { /* a password before the host */
        return false;
    }
    while (start &&
           (is_lower(slice_at(text, start - 1)) || is_one_of(slice_at(text, start - 1), ":/\\"))) {
        start--;
    }
    return host.len && start && !is_one_of(slice_at(text, start - 1), "\"'=");
}

/* A private key begins with a header that all of its algorithm share. */
static struct span secret_part(const struct secret *secret) {
    struct span span = secret->span;
    if (strcmp(secret->format->kind, "private-key") == 0) {
        span.start += size_min((span.end - span.start) / 3, 128);
    }
    return span;
}

static size_t start_of(bool exists, struct span span) {
    return exists ? span.start : SIZE_MAX;
}

static bool overlaps(bool exists, struct span span, struct span other) {
    return exists && span.start < other.end && other.start < span.end;
}

/* The first that is left, described by all the searches that found it. */
static struct credential describe_first(const struct finder *f, struct buffer *hosts) {
    struct span first = f->named.value;
    size_t start = start_of(f->has_named, first);
    if (start_of(f->has_secret, f->secret.span) < start) {
        first = f->secret.span;
        start = first.start;
    }
    first = start_of(f->has_jwt, f->jwt.whole) < start ? f->jwt.whole : first;
    struct credential found = {first, first, {.is_set = true}};
    struct span name =
        overlaps(f->has_named, f->named.value, first) ? f->named.name : (struct span){0};
    found.info.is_session_token = is_session_token(f->text, span_of(f->text, name), first);
    found.info.is_in_free_link = is_in_free_link(f->text, first);
    if (overlaps(f->has_secret, f->secret.span, first)) {
        found.info.format = f->secret.format;
        found.info.is_session_token = strcmp(f->secret.format->kind, "aws-session-token") == 0;
        found.whole = f->secret.span;
        found.secret = secret_part(&f->secret);
        if (!(f->secret.format->traits & SECRET_TENANTS_HOSTS)) {
            buffer_printf(hosts, "%s ", f->secret.format->presented_to);
        }
        add_host_of_url(slice_from(f->text, f->secret.span.end), hosts);
    }
    if (overlaps(f->has_jwt, f->jwt.whole, first)) {
        found.whole = f->jwt.whole;
        found.secret = f->jwt.signature;
        jwt_add_hosts(f->text, &f->jwt, hosts);
        found.info.is_jwt = true;
    }
    if (!found.info.format ||
        found.info.format->traits & (SECRET_SELF_HOSTED | SECRET_TENANTS_HOSTS)) {
        add_nearby_hosts(f->text, name, found.whole, hosts);
    }
    found.info.hosts = buffer_slice(hosts);
    return found;
}

static void advance_past(struct finder *f, size_t end) {
    while (f->has_jwt && f->jwt.whole.start < end) {
        f->has_jwt = jwt_next(f->text, &f->jwt);
    }
    while (f->has_secret && f->secret.span.start < end) {
        f->has_secret = secret_next(f->scanner, f->text, false, &f->secret);
    }
    while (f->has_named && f->named.value.start < end) {
        f->has_named = named_credential_next(f->text, f->scanner.allowance, &f->named);
    }
}

/* A reply that is one token, at a path such as /api/token or /secrets/db-password. */
static bool find_bare_token(struct slice text, struct slice path, struct credential *found) {
    struct slice token = slice_trim(text);
    struct slice name = slice_from(path, slice_find_last_byte(path, '/') + 1);
    name = slice_first(name, slice_find_byte(name, '.'));
    size_t start = (size_t)(token.data - text.data);
    *found = (struct credential){
        {start, start + token.len}, {start, start + token.len}, {.is_set = true}};
    bool is_named = name_suggests_credential(name) || slice_contains_nocase(path, "/secret");
    return is_named && token.len >= SHORTEST_CREDENTIAL && token.len <= LONGEST_BARE_TOKEN &&
           slice_find_any(token, " \n\"") == token.len && token.data[0] != '<' &&
           (token_looks_random(token) || token_classes(token) >= 3);
}

void credentials_find(struct secret_scanner scanner, struct slice text, struct slice path,
                      credential_handler *found, void *context) {
    struct finder f = {scanner, text};
    struct buffer hosts = {0};
    struct credential credential;
    f.has_jwt = jwt_next(text, &f.jwt);
    f.has_secret = secret_next(scanner, text, false, &f.secret);
    f.has_named = named_credential_next(text, scanner.allowance, &f.named);
    if (!f.has_jwt && !f.has_secret && !f.has_named && path.len &&
        find_bare_token(text, path, &credential)) {
        found(context, &credential);
    }
    for (bool goes_on = true; goes_on && (f.has_jwt || f.has_secret || f.has_named);
         hosts.len = 0) {
        credential = describe_first(&f, &hosts);
        goes_on = found(context, &credential);
        advance_past(&f, credential.whole.end);
    }
    buffer_free(&hosts);
}
