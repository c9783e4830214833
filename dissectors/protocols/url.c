#include "egret/url.h"

#include <idn2.h>

#include "base/byteset.h"

static uint16_t port_of_scheme(struct slice scheme) {
    if (slice_is(scheme, "https") || slice_is(scheme, "wss")) {
        return 443;
    }
    return slice_is(scheme, "ftp") ? 21 : 80;
}

static void read_authority(struct slice authority, struct url *url) {
    size_t at_sign = slice_find_last_byte(authority, '@');
    authority = slice_trim(slice_from(authority, at_sign < authority.len ? at_sign + 1 : 0));
    if (slice_at(authority, 0) == '[') {
        url->host = slice_from(slice_split(&authority, ']'), 1);
        slice_split(&authority, ':');
    } else if (slice_find_byte(authority, ':') != slice_find_last_byte(authority, ':')) {
        url->host = slice_take(&authority, authority.len); /* IPv6 without its brackets */
    } else {
        url->host = slice_split(&authority, ':');
    }
    port_parse(authority, &url->port);
}

struct url url_parse_authority(struct slice text) {
    struct url url = {NO_BYTES, NO_BYTES, NO_BYTES, 80};
    read_authority(slice_first(text, slice_find_any(text, "/?#")), &url);
    return url;
}

struct url url_parse(struct slice text) {
    struct url url = {NO_BYTES, NO_BYTES, NO_BYTES, 80};
    size_t scheme_len = 0;
    while (is_alnum(slice_at(text, scheme_len)) || is_one_of(slice_at(text, scheme_len), "+-")) {
        scheme_len++;
    }
    if (scheme_len && slice_starts(slice_from(text, scheme_len), ":/")) {
        url.port = port_of_scheme(slice_take(&text, scheme_len));
        do {
            slice_take(&text, 1);
        } while (slice_at(text, 0) == '/');
        read_authority(slice_take(&text, slice_find_any(text, "/?#")), &url);
    }
    url.path = slice_split(&text, '?');
    url.query = text;
    return url;
}

/* Takes one byte, or one percent escape. */
static int take_unescaped(struct slice *text) {
    int high = hex_value(slice_at(*text, 1));
    int low = hex_value(slice_at(*text, 2));
    if (slice_at(*text, 0) == '%' && high >= 0 && low >= 0) {
        slice_take(text, 3);
        return high * 16 + low;
    }
    return slice_at(slice_take(text, 1), 0);
}

void percent_decode(struct slice text, struct buffer *out) {
    while (text.len) {
        buffer_add(out, slice_take(&text, slice_find_byte(text, '%')));
        if (text.len) {
            buffer_add_byte(out, take_unescaped(&text));
        }
    }
}

/* Spells an international name in ASCII, as clients do (UTS 46). That also turns the digits and
 * dots of other scripts into those of an address. A name that no client could spell stays as it is.
 */
static void spell_in_ascii(struct buffer *name) {
    char *ascii = NULL;
    if (name->len <= 4 * (size_t)HOST_NAME_SIZE &&
        !byteset_has_all(&text_bytes, buffer_slice(name)) &&
        idn2_to_ascii_8z(buffer_string(name), &ascii, IDN2_NONTRANSITIONAL) == IDN2_OK) {
        name->len = 0;
        buffer_add_text(name, ascii);
    }
    idn2_free(ascii);
}

static bool parse_part(struct slice part, uint64_t *value) {
    if (slice_starts(part, "0x")) {
        *value = 0;
        return part.len == 2 || slice_to_number(slice_from(part, 2), 16, value);
    }
    return slice_to_number(part, slice_at(part, 0) == '0' ? 8 : 10, value);
}

static void set_ipv4(struct address *address, uint64_t value) {
    *address = (struct address)IPV4((uint8_t)(value >> 24), (uint8_t)(value >> 16),
                                    (uint8_t)(value >> 8), (uint8_t)value);
}

/* One to four numbers, each in its own base; the last fills the bytes that remain. */
static bool parse_loose_ipv4(struct slice text, struct address *address) {
    uint64_t total = 0;
    for (unsigned bits = 32; bits > 0; bits -= 8) {
        bool is_last = slice_find_byte(text, '.') == text.len;
        uint64_t value;
        if (!parse_part(slice_split(&text, '.'), &value) || value >> (is_last ? bits : 8)) {
            return false;
        }
        if (is_last) {
            set_ipv4(address, total | value);
            return true;
        }
        total |= value << (bits - 8);
    }
    return false;
}

/* A number may have any count of leading zeros, which must not push the address out of `name`. */
static bool is_surplus_zero(const char *name, size_t len, int c) {
    struct slice text = slice_make(name, len);
    size_t dot = slice_find_last_byte(text, '.');
    struct slice label = slice_from(text, dot < len ? dot + 1 : 0);
    return c == '0' &&
           (slice_is(label, "0000000000000000") || slice_is(label, "0x0000000000000000"));
}

void host_parse(struct slice text, struct host *host) {
    size_t len = 0;
    struct slice without_zone = slice_first(text, slice_find_byte(text, '%'));
    bool is_ipv6 =
        slice_find_byte(text, ':') < text.len && address_parse(without_zone, &host->address);
    struct buffer plain = {0};
    if (slice_find_byte(text, '%') < text.len || !byteset_has_all(&text_bytes, text)) {
        percent_decode(text, &plain);
        spell_in_ascii(&plain);
        text = buffer_slice(&plain);
    }
    for (size_t i = 0; i < text.len && len + 1 < sizeof host->name; i++) {
        int c = text.data[i] ? text.data[i] : '?';
        if (!is_surplus_zero(host->name, len, c)) {
            host->written[len] = (char)c;
            host->name[len++] = (char)to_lower(c);
        }
    }
    buffer_free(&plain);
    len -= len && host->name[len - 1] == '.';
    host->name[len] = host->written[len] = '\0';
    struct slice name = slice_make(host->name, len);
    host->is_address =
        is_ipv6 || parse_loose_ipv4(slice_first(name, slice_find_any(name, " \t")), &host->address);
}

/* The last four numbers of `text`, between dots or dashes. */
static bool parse_trailing_ipv4(struct slice text, struct address *address) {
    uint64_t total = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        size_t start = text.len;
        while (start > 0 && !is_one_of(slice_at(text, start - 1), ".-")) {
            start--;
        }
        uint64_t value;
        if (!slice_to_number(slice_from(text, start), 10, &value) || value > 255) {
            return false;
        }
        total |= value << shift;
        text = slice_first(text, size_less(start, 1));
    }
    set_ipv4(address, total);
    return true;
}

static bool parse_last_label(struct slice text, struct address *address) {
    size_t dot = slice_find_last_byte(text, '.');
    struct slice label = slice_from(text, dot < text.len ? dot + 1 : 0);
    uint64_t value;
    if (!is_alnum(slice_at(label, label.len - 9)) && label.len >= 8 &&
        slice_to_number(slice_last(label, 8), 16, &value)) {
        set_ipv4(address, value);
        return true;
    }
    char colons[ADDRESS_TEXT_SIZE];
    slice_to_string(label, colons, sizeof colons);
    for (char *dash = strchr(colons, '-'); dash; dash = strchr(dash, '-')) {
        *dash = ':';
    }
    return address_parse(slice_of(colons), address);
}

bool host_wildcard_address(const char *name, struct address *address) {
    static const char *const services[] = {".nip.io", ".sslip.io", ".xip.io"};
    struct slice text = slice_of(name);
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        if (slice_ends_nocase(text, services[i])) {
            text.len -= strlen(services[i]);
            return parse_trailing_ipv4(text, address) || parse_last_label(text, address);
        }
    }
    return false;
}

bool host_is_name(struct slice host) {
    struct host parsed;
    host_parse(host, &parsed);
    return host.len && !parsed.is_address;
}
