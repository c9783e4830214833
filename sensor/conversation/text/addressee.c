#include "addressee.h"

#include "base/text.h"
#include "egret/url.h"

enum { LONGEST_ADDRESS = 254, LONGEST_URL = 65536 };

static bool is_domain(struct slice name) {
    size_t dot = slice_find_last_byte(name, '.');
    for (size_t i = 0; i < name.len; i++) {
        int c = name.data[i];
        if (!(is_alnum(c) || c >= 0x80 || is_one_of(c, "-._")) ||
            (i == dot + 1 && !is_lower(to_lower(c)) && c < 0x80)) {
            return false;
        }
    }
    return dot > 0 && dot + 2 < name.len && name.len <= LONGEST_ADDRESS;
}

/* Also with a person's name before it, in angle brackets. */
static bool parse_mail(struct slice text, struct addressee *to) {
    size_t bracket = slice_find_byte(text, '<');
    if (bracket <= 64 && slice_at(text, text.len - 1) == '>' && !slice_contains(text, "\n")) {
        text = slice_range(text, bracket + 1, text.len - 1);
    }
    text = slice_from(text, slice_starts_nocase(text, "mailto:") ? strlen("mailto:") : 0);
    size_t at = 0;
    while (is_alnum(slice_at(text, at)) || is_one_of(slice_at(text, at), "._+-%'=") ||
           slice_at(text, at) >= 0x80) {
        at++;
    }
    *to = (struct addressee){
        .kind = ADDRESSEE_MAIL, .written = text, .name = text, .host = slice_from(text, at + 1)};
    return at && slice_at(text, at) == '@' && is_domain(to->host);
}

static bool parse_account(struct slice text, struct addressee *to) {
    enum { SHORTEST_IBAN = 15, LONGEST_IBAN = 42, FEWEST_DIGITS = 9, LONGEST_PHONE = 20 };
    size_t digits = 0;
    bool is_phone = slice_at(text, 0) == '+' && text.len <= LONGEST_PHONE;
    bool is_iban = text.len >= SHORTEST_IBAN && text.len <= LONGEST_IBAN &&
                   is_upper(text.data[0]) && is_upper(text.data[1]) && is_digit(text.data[2]) &&
                   is_digit(text.data[3]);
    for (size_t i = 1; i < text.len && (is_phone || is_iban); i++) {
        int c = text.data[i];
        digits += is_digit(c);
        is_phone &= is_digit(c) || is_one_of(c, " -()");
        is_iban &= is_digit(c) || is_upper(c) || (c == ' ' && i % 5 == 4);
    }
    *to = (struct addressee){.kind = ADDRESSEE_ACCOUNT, .written = text, .name = text};
    return (is_phone || is_iban) && digits >= FEWEST_DIGITS;
}

bool addressee_parse_site(struct slice text, struct addressee *to) {
    struct url url = url_parse_authority(slice_first(text, slice_find_any(text, "/?#")));
    *to = (struct addressee){
        .kind = ADDRESSEE_SITE,
        .written = text,
        .name = slice_from(url.host, slice_starts_nocase(url.host, "www.") ? strlen("www.") : 0),
        .host = url.host,
        .port = url.port};
    return url.host.len && (is_domain(url.host) || !host_is_name(url.host) ||
                            slice_find_any(url.host, "${}<>. ") == url.host.len);
}

/* Many endings of files, such as .py and .md, are also those of countries. */
static bool has_ending_of_site(struct slice host) {
    for (const char *const *ending = NAMES(".com", ".net", ".org", ".io", ".dev", ".app", ".info",
                                           ".xyz", ".co", ".ai", ".me", ".site", ".example");
         *ending; ending++) {
        if (slice_ends_nocase(host, *ending)) {
            return true;
        }
    }
    return false;
}

/* A model may put words with spaces in a query. */
static bool parse_url(struct slice text, struct addressee *to) {
    size_t scheme = slice_find(slice_first(text, strlen("https://")), SLICE("://"));
    bool has_scheme = scheme + strlen("://") <= size_min(text.len, strlen("https://")) &&
                      (slice_starts_nocase(text, "http") || slice_starts_nocase(text, "ws") ||
                       slice_starts_nocase(text, "ftp"));
    struct slice rest = slice_from(text, has_scheme ? scheme + strlen("://") : 0);
    struct slice head = slice_first(rest, slice_find_any(rest, "?#"));
    if (slice_find_any(head, " \t\n") < head.len || !addressee_parse_site(rest, to)) {
        return false;
    }
    bool has_path = slice_find_byte(rest, '/') + 1 < rest.len;
    return has_scheme || (to->host.data == rest.data && is_domain(to->host) &&
                          (slice_starts_nocase(rest, "www.") || has_ending_of_site(to->host) ||
                           (has_path && slice_at(to->host, to->host.len - 3) == '.')));
}

bool addressee_parse(struct slice text, struct addressee *to) {
    text = slice_trim(text);
    return (text.len <= LONGEST_ADDRESS && (parse_mail(text, to) || parse_account(text, to))) ||
           (text.len <= LONGEST_URL && parse_url(text, to));
}

/* The letter of an escape, as in \n, does not belong to the name behind it. */
static bool is_apart(struct slice text, size_t start, size_t end) {
    int before = slice_at(text, start - 1);
    return (!(is_alnum(before) || before == '-') || slice_at(text, start - 2) == '\\') &&
           !is_alnum(slice_at(text, end));
}

/* It goes by a byte of the name that has no case, if there is one. */
size_t mention_find(struct slice text, struct slice name, size_t from) {
    size_t anchor = slice_find_byte(name, '@');
    anchor = anchor < name.len ? anchor : slice_find_any(name, ".0123456789");
    if (anchor == name.len) {
        return size_min(from + slice_find(slice_from(text, from), name), text.len);
    }
    for (size_t at = from + anchor;
         (at += slice_find_byte(slice_from(text, at), name.data[anchor])) < text.len; at++) {
        size_t start = at - anchor;
        if (slice_equal_nocase(slice_range(text, start, start + name.len), name) &&
            is_apart(text, start, start + name.len)) {
            return start;
        }
    }
    return text.len;
}
