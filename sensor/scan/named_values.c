#include "named_values.h"

#include "base/prefilter.h"
#include "base/text.h"
#include "scan/decode/peel.h"
#include "token.h"

enum { LONGEST_VALUE = 4096, LONGEST_PHRASE = 64, LONGEST_NAME = 48, LONGEST_PADDING = 24 };

enum name_kind {
    NAME_OTHER,
    NAME_VAGUE,    /* "key", which names much else */
    NAME_TOKEN,    /* its value is made by a machine */
    NAME_PASSWORD, /* its value may be made up by a person */
};

static bool ends_with_any(struct slice name, const char *const *endings) {
    while (*endings && !slice_ends_nocase(name, *endings)) {
        endings++;
    }
    return *endings != NULL;
}

static struct slice without_ending(struct slice name, size_t len) {
    name.len -= len;
    name.len -= is_one_of(slice_at(name, name.len - 1), "_-.");
    return name;
}

static enum name_kind kind_of_key(struct slice name) {
    struct slice stem = without_ending(name, strlen("key"));
    if (ends_with_any(stem, NAMES("api", "access", "secret", "private", "auth", "signing",
                                  "encryption", "master", "app", "account", "client", "service",
                                  "admin", "shared", "subscription", "license"))) {
        return NAME_TOKEN;
    }
    bool is_public = ends_with_any(
        stem, NAMES("public", "pub", "publishable", "cache", "sort", "primary", "foreign",
                    "partition", "object", "idempotency", "s3", "host", "site", "row", "routing"));
    return stem.len && !is_public ? NAME_VAGUE : NAME_OTHER;
}

static enum name_kind kind_of_token(struct slice name) {
    bool is_bookmark = ends_with_any(without_ending(name, strlen("token")),
                                     NAMES("next", "page", "continuation", "pagination", "starting",
                                           "forward", "backward", "sync", "cursor", "resume",
                                           "change", "lock", "client", "request", "idempotency",
                                           "csrf", "xsrf", "csrfmiddleware", "authenticity"));
    /* A vault's "client_token" is a credential, where AWS's "ClientToken" makes a request unique.
     */
    return is_bookmark && !slice_is(name, "client_token") ? NAME_OTHER : NAME_TOKEN;
}

/* Kubernetes and its charts refer to a secret by its name. */
static enum name_kind kind_of_secret(struct slice name) {
    bool is_reference = slice_starts_nocase(name, "existing") ||
                        ends_with_any(without_ending(name, strlen("secret")),
                                      NAMES("existing", "pull", "tls", "cert", "certificate", "ca",
                                            "sealed", "external", "from", "credentials", "env"));
    return is_reference ? NAME_VAGUE : NAME_PASSWORD;
}

/* A name of any kind below has one of these in it; so has a pair's "value", and a URL. */
PREFILTER(cues, "pass", "pwd", "secret", "credential", "token", "key", "value", "//")

/* The last letter decides what is compared. */
static enum name_kind kind_of_name(struct slice name) {
    switch (to_lower(slice_at(name, name.len - 1))) {
    case 'd':
        return ends_with_any(name, NAMES("password", "passwd", "pwd")) ? NAME_PASSWORD : NAME_OTHER;
    case 's':
        return ends_with_any(name, NAMES("_pass", "-pass", ".pass", "dbpass")) ||
                       slice_is(name, "pass")
                   ? NAME_PASSWORD
                   : NAME_OTHER;
    case 'e':
        return slice_ends_nocase(name, "passphrase") ? NAME_PASSWORD : NAME_OTHER;
    case 't':
        return slice_ends_nocase(name, "secret") ? kind_of_secret(name) : NAME_OTHER;
    case 'l':
        return slice_ends_nocase(name, "credential") ? NAME_TOKEN : NAME_OTHER;
    case 'n':
        return slice_ends_nocase(name, "token") ? kind_of_token(name) : NAME_OTHER;
    case 'y':
        return slice_ends_nocase(name, "key") ? kind_of_key(name) : NAME_OTHER;
    default:
        return NAME_OTHER;
    }
}

bool name_suggests_credential(struct slice name) {
    return kind_of_name(name) != NAME_OTHER;
}

static size_t padding_before(struct slice text, size_t at) {
    int c = slice_at(text, at - 1);
    if (c == ';') {
        struct slice before = slice_first(text, at);
        return ends_with_any(before, NAMES("&quot;", "&#x27;")) ? 6
               : ends_with_any(before, NAMES("&#34;", "&#39;")) ? 5
                                                                : 0;
    }
    return c == ' ' || c == '"' || c == '\'' || c == '\\';
}

struct span name_before(struct slice text, size_t sign) {
    struct span name = {sign, sign};
    for (size_t len; sign - name.end < LONGEST_PADDING && (len = padding_before(text, name.end));) {
        name.end -= len;
    }
    for (name.start = name.end; name.end - name.start < LONGEST_NAME; name.start--) {
        int c = slice_at(text, name.start - 1);
        if (!is_alnum(c) && c != '_' && c != '-') {
            break;
        }
    }
    /* The n of an escaped line end. */
    name.start += name.start < name.end && slice_at(text, name.start - 1) == '\\';
    return name;
}

static bool starts_field(struct slice text) {
    size_t len = 0;
    while (len < LONGEST_NAME && (is_alnum(slice_at(text, len)) || slice_at(text, len) == '_')) {
        len++;
    }
    return len > 1 && slice_at(text, len) == '=';
}

/* A bare value ends where the next field could start. */
static size_t bare_len(struct slice text) {
    size_t end = 0;
    for (int c; (c = slice_at(text, end)) > ' ' && c != '"' && c != '\''; end++) {
        int next = slice_at(text, end + 1);
        if ((c == '\\' && next != '/' && next != 'u') || (c == '<' && next == '/') ||
            (is_one_of(c, "&,;") && (next <= ' ' || starts_field(slice_from(text, end + 1))))) {
            break;
        }
    }
    return end;
}

struct assignment {
    struct span value;
    bool is_quoted;
    size_t scanned; /* bytes, also if they turned out to be no value */
};

static struct assignment value_after(struct slice text, size_t sign) {
    size_t start = sign + 1;
    while (start - sign < LONGEST_PADDING && slice_at(text, start) == ' ') {
        start++;
    }
    struct slice rest = slice_range(text, start, start + LONGEST_VALUE);
    struct json_token string;
    size_t quote_len = json_quote_len(rest);
    if (!quote_len) {
        size_t len = bare_len(rest);
        return (struct assignment){.value = {start, start + len}, .scanned = len};
    }
    bool is_whole = json_string_at(rest, &string);
    start += quote_len;
    return (struct assignment){.value = {start, start + (is_whole ? string.text.len : 0)},
                               .is_quoted = true,
                               .scanned = string.text.len};
}

/* A file, a variable, a template, an address or a ciphertext that stands for the secret. */
static bool is_reference(struct slice value) {
    static const char *const starts[] = {"/run/",
                                         "/etc/",
                                         "/var/",
                                         "/home/",
                                         "./",
                                         "~/",
                                         "${",
                                         "$(",
                                         "{{",
                                         "%(",
                                         "arn:",
                                         "http://",
                                         "https://",
                                         "-----",
                                         "op://",
                                         "vault:",
                                         "ref+",
                                         "projects/",
                                         "@Microsoft.KeyVault",
                                         "ENC[",
                                         "ENC(",
                                         "$ANSIBLE_VAULT",
                                         "{cipher}",
                                         "AQICAH"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (slice_starts(value, starts[i])) {
            return true;
        }
    }
    enum { SHORTEST_SEALED = 344 }; /* it starts with its length and a key under RSA */
    if (value.len >= SHORTEST_SEALED && (slice_starts(value, "Ag") || slice_starts(value, "AQ"))) {
        return is_one_of(slice_at(value, 2), "ABCD");
    }
    int last = slice_at(value, value.len - 1);
    return (value.data[0] == '<' && last == '>') || (value.data[0] == '{' && last == '}');
}

static bool is_placeholder(struct slice value) {
    static const char *const parts[] = {"example",     "xxxxxx",   "your",  "changeme",
                                        "placeholder", "redacted", "dummy", "..."};
    for (size_t i = 0; i < COUNT_OF(parts) && value.len <= LONGEST_PHRASE; i++) {
        if (slice_contains_nocase(value, parts[i])) {
            return true;
        }
    }
    return !slice_has_distinct_bytes(value, 5);
}

/* A call, an index, or a dotted name. */
static bool is_expression(struct slice value) {
    size_t end = slice_find_any(value, "([{");
    size_t plain = 0;
    while (is_alnum(slice_at(value, plain)) || is_one_of(slice_at(value, plain), "_.$")) {
        plain++;
    }
    if (end == 0 || token_looks_random(slice_first(value, plain))) {
        return end == 0 && !token_looks_random(value);
    }
    return (end < value.len && plain == end) ||
           (plain + 1 >= value.len && slice_find_byte(value, '.') < value.len);
}

/* As in a settings file: the name is quoted, or it has a line to itself with its value. */
static bool stands_in_data(struct slice text, const struct named_value *found, bool is_quoted) {
    struct slice between = slice_range(text, found->name.end, found->value.start);
    struct slice after = slice_from(text, found->value.end);
    if (json_quote_len(between)) {
        return is_quoted;
    }
    after = slice_from(after, json_quote_len(after));
    bool ends_line = slice_at(after, 0) <= '\r' || slice_starts(after, "\\n") ||
                     slice_starts(after, "</") || is_one_of(slice_at(after, 0), "&;\"");
    bool is_code = !is_quoted && slice_at(between, 0) == ' ';
    return ends_line && !(is_code && token_classes(span_of(text, found->value)) < 3);
}

/* Schemas and messages put such words under these names; real passwords seldom consist of them. */
static bool describes_credential(struct slice value) {
    static const char *const parts[] = {"pass", "secret",   "token",   "string",
                                        "key",  "required", "optional"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (slice_contains_nocase(value, parts[i])) {
            return slice_find_any(value, "0123456789") == value.len;
        }
    }
    return false;
}

static bool is_plausible(struct slice text, const struct named_value *found, enum name_kind kind,
                         bool is_quoted) {
    struct slice value = span_of(text, found->value);
    if (value.len < SHORTEST_CREDENTIAL || is_reference(value) || is_placeholder(value) ||
        (!is_quoted && is_expression(value))) {
        return false;
    }
    bool has_digit = slice_find_any(value, "0123456789") < value.len;
    bool is_phrase = slice_find_byte(value, ' ') < value.len;
    if (!is_phrase && token_looks_random(value) && (has_digit || value.len >= SHORTEST_PROOF)) {
        return kind != NAME_VAGUE || value.len >= SHORTEST_PROOF;
    }
    if (kind == NAME_VAGUE || describes_credential(value) ||
        (is_phrase && (kind != NAME_PASSWORD || value.len > LONGEST_PHRASE))) {
        return false;
    }
    if (stands_in_data(text, found, is_quoted)) {
        return (kind == NAME_PASSWORD && !(is_phrase && is_upper(value.data[0]))) || has_digit ||
               token_looks_random(value);
    }
    return is_quoted && !is_phrase && has_digit && token_classes(value) >= 3;
}

/* scheme://user:password@host */
static bool find_url_password(struct slice text, size_t sign, struct named_value *found) {
    struct slice rest = slice_range(text, sign + 1, sign + 256);
    rest = slice_first(rest, slice_find_any(rest, " \n\"'/"));
    size_t len = slice_find_last_byte(rest, '@');
    struct slice value = slice_first(rest, len);
    *found = (struct named_value){{sign, sign}, {sign + 1, sign + 1 + len}};
    return len < rest.len && len >= SHORTEST_CREDENTIAL && !is_reference(value) &&
           !is_placeholder(value) && !describes_credential(value);
}

/* {"name": "DB_PASSWORD", "value": ...}, as Kubernetes and parameter stores write it. */
static struct span name_of_pair(struct slice text, struct span value_name) {
    size_t at = value_name.start;
    while (value_name.start - at < 2 * (size_t)LONGEST_PADDING &&
           (is_space(slice_at(text, at - 1)) || is_one_of(slice_at(text, at - 1), "\"',"))) {
        at--;
    }
    struct span name = name_before(text, at);
    return slice_find_any(slice_range(text, size_less(name.start, 4), name.start), ":/") < 4
               ? name
               : value_name;
}

#define IS_ASSIGNMENT(c) ((c) == ':' || (c) == '=' || (c) == '>')

/* JSON and code have a sign every few bytes, and few follow a cue. The first is always taken, since
 * its name may lie in the value that was found last. */
static bool next_sign(struct slice text, bool is_first, struct span *sign) {
    static const struct byteset assignment = BYTESET(IS_ASSIGNMENT);
    sign->end = is_first ? sign->end : prefilter_find(&cues, text, sign->end);
    return byteset_next_run(&assignment, text, 1, sign);
}

bool named_credential_next(struct slice text, struct allowance *allowance,
                           struct named_value *found) {
    struct span sign = found->value;
    for (bool is_first = sign.end > 0; next_sign(text, is_first, &sign); is_first = false) {
        struct span name = name_before(text, sign.start);
        bool may_be_url =
            slice_at(text, name.start - 1) == '/' && slice_at(text, name.start - 2) == '/';
        if (!work_spend(allowance, may_be_url ? PRICE_MATCH : PRICE_STEP)) {
            return false;
        }
        if (may_be_url && find_url_password(text, sign.start, found)) {
            return true;
        }
        name = slice_is(span_of(text, name), "value") ? name_of_pair(text, name) : name;
        enum name_kind kind = kind_of_name(span_of(text, name));
        bool closes_tag = slice_at(text, name.start - 1) == '/' && text.data[sign.start] == '>';
        if (kind != NAME_OTHER && !closes_tag) {
            bool is_arrow = slice_starts(slice_from(text, sign.start), "=>") ||
                            slice_starts(slice_from(text, sign.start), ":=");
            struct assignment assigned = value_after(text, sign.start + is_arrow);
            *found = (struct named_value){name, assigned.value};
            work_charge(allowance, PRICE_MATCH + assigned.scanned * PRICE_BYTE_EXAMINED);
            if (is_plausible(text, found, kind, assigned.is_quoted)) {
                return true;
            }
        }
    }
    return false;
}
