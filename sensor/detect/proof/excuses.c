#include "excuses.h"

#include "harvest.h"

enum { LONGEST_BOILERPLATE = 2048, BOILERPLATE_REACH = 256, CREDENTIAL_REACH = 4096 };

struct pattern *boilerplate_pattern_new(void) {
    return pattern_require(
        "(?ix) <\\?xml [^>]{0,120} > | <!DOCTYPE [^>]{0,200} >"
        "| \\{? \\s{0,9} \"jsonrpc\" \\s? : \\s? \"2\\.0\""
        "  (?: \\s? , \\s{0,9} (?: \"id\" \\s? : \\s? \"?\\w{0,12}\"? | \"method\" \\s? : \\s? "
        "\"[\\w/.]{0,40}\"?"
        "                       | \"(?:params|result|error)\" \\s? : \\s? \\{? )){0,3}"
        "| (?: (?:xmlns[:\\w]{0,20} | \"(?:\\$schema|@context)\" \\s? :) \\s? =? [\"']? )?"
        "  https?://(?: www\\.w3\\.org | "
        "schemas\\.(?:xmlsoap\\.org|openxmlformats\\.org|microsoft\\.com) | json-schema\\.org"
        "             | schema\\.org | purl\\.org | www\\.apache\\.org/licenses ) "
        "[\\w/.\\#-]{0,80} [\"']?"
        "| <meta \\s (?: charset | http-equiv | name=\"viewport\" ) [^>]{0,120} >"
        "| </? (?: html | head | body | title | style | script | svg | "
        "[\\w-]{0,8}:(?:Envelope|Header|Body) ) (?: \\s lang=\"[\\w-]{0,8}\" )? >?"
        "| <link \\s rel=\"(?:stylesheet|icon)\" (?: \\s type=\"[\\w/-]{0,16}\" )? (?: \\s href=\" "
        ")?"
        "| Mozilla/5\\.0 (?: \\s \\( [^)]{0,80} \\) | \\s [a-z]{1,16}/[\\d.]{1,16} ){1,8}"
        "| (?: Content-Type: \\s | data: )? (?: application | text | image | multipart "
        ")/[a-z.+-]{1,72}"
        "  (?: ; \\s? charset=[\\w-]{1,12} | ;base64, (?: iVBORw0KGgoAAAANSUhEUg\\w{0,22} | "
        "/9j/4AAQSkZJRg\\w{0,20} )? )?"
        "| Content-Disposition: \\s (?: form-data; \\s name=\" | attachment; \\s filename=\" )"
        "| -----(?:BEGIN|END) [A-Z\\ ]{1,40} -----"
        /* The headers of JSON web tokens, which differ only in the algorithm. */
        "| (?: Bearer \\s )? (?: eyJhbGciOiJ\\w{7}IsInR5cCI6IkpXVCJ9 | "
        "eyJ0eXAiOiJKV1QiLCJhbGciOiJ\\w{7}J9 ) (?: \\.eyJ\\w{0,8} )?"
        "| \\{ \"(?:alg|typ)\":\"\\w{3,5}\", \"(?:alg|typ)\":\"\\w{3,5}\" \\}"
        "| abcdefghijklmnopqrstuvwxyz | 0123456789 (?:abcdef)?"
        "| Lorem \\s ipsum \\s dolor \\s sit \\s amet [a-z,.\\s]{0,440}");
}

static bool proves_by_itself(struct slice bytes, size_t least) {
    return bytes.len >= least && slice_has_distinct_bytes(bytes, LEAST_DISTINCT);
}

/* True if no stretch between pieces of boilerplate would be a proof. */
static bool is_boilerplate(struct pattern_matcher *matcher, const struct pattern *boilerplate,
                           const struct match *match) {
    size_t end = match->passage_at + match->len;
    size_t least = size_min(match->passage->len, WINDOW);
    struct slice text = slice_first(passage_text(match->passage), end + BOILERPLATE_REACH);
    struct pattern_hit hit = {.span.end =
                                  size_less(match->passage_at, 2 * (size_t)BOILERPLATE_REACH)};
    size_t at = match->passage_at;
    while (match->len <= LONGEST_BOILERPLATE && pattern_next(matcher, boilerplate, text, &hit) &&
           hit.span.start < end) {
        if (proves_by_itself(slice_range(text, at, hit.span.start), least)) {
            return false;
        }
        at = size_max(at, hit.span.end);
    }
    return !proves_by_itself(slice_range(text, at, end), least);
}

/* The credential that shares most with the match, if it shares enough to matter. */
static bool find_credential(const struct match *match, struct slice *name, size_t *shared) {
    size_t end = match->passage_at + match->len;
    size_t from = size_less(match->passage_at, CREDENTIAL_REACH);
    struct slice text = slice_first(passage_text(match->passage), end + SHORTEST_PROOF);
    *shared = 0;
    for (struct credential found = {.value = {from, from}};
         harvest_next_credential(text, &found);) {
        size_t overlap = size_less(size_min(end, found.value.end),
                                   size_max(match->passage_at, found.value.start));
        if (overlap > *shared) {
            *shared = overlap;
            *name = span_of(text, found.name);
        }
    }
    return *shared >= SHORTEST_PROOF;
}

static bool holds_credential(const struct match *match) {
    struct slice name;
    size_t shared;
    struct slice start = slice_first(slice_trim(passage_text(match->passage)), CREDENTIAL_REACH);
    bool is_bare_token = slice_find_any(start, " \n\"<.") == start.len;
    return is_bare_token || match->passage->tier == TIER_CREDENTIALS ||
           find_credential(match, &name, &shared);
}

/* Signing sends the session token by design, and it is of no use without the secret key. */
static bool is_session_token(const struct match *match) {
    struct slice name;
    size_t shared;
    bool is_token = find_credential(match, &name, &shared) && slice_ends_nocase(name, "token") &&
                    !slice_is(name, "access_token");
    return is_token && match->len - shared < SHORTEST_PROOF;
}

/* A match that spans a dot as a name does, or that sits in a name which cannot leave the site. */
static bool is_held_name(struct slice bytes, struct slice name) {
    size_t label_len = 0;
    bool has_dot = false;
    for (size_t i = 0; i < bytes.len; i++) {
        has_dot |= bytes.data[i] == '.' && label_len > 0 && is_lower(slice_at(bytes, i + 1));
        label_len = bytes.data[i] == '.' ? 0 : label_len + 1;
        if (is_upper(bytes.data[i]) && !slice_equal(bytes, slice_first(name, bytes.len))) {
            return false;
        }
    }
    return has_dot || slice_find_byte(name, '.') == name.len || slice_ends_nocase(name, ".local") ||
           slice_ends_nocase(name, ".internal");
}

static bool occurs_in(struct slice text, struct slice bytes) {
    return text.len <= LONGEST_BOILERPLATE && slice_find(text, bytes) < text.len;
}

/* Where a link ends in a page is often unclear. This goes by its start: the match continues,
 * without a break, from the name of the very host that it is sent to. */
static bool continues_link(const struct match *match, struct slice host) {
    enum { LONGEST_PART = 512 };
    char name[DNS_MAX_NAME + 1];
    struct slice before = slice_last(
        slice_first(passage_text(match->passage), match->passage_at + 1), LONGEST_BOILERPLATE);
    size_t start = before.len;
    while (start > 0 && !is_one_of(slice_at(before, start - 1), " \t\n\"<>")) {
        start--;
    }
    slice_to_string(slice_from(host, slice_starts_nocase(host, "www.") ? 4 : 0), name, sizeof name);
    return match->len <= LONGEST_PART && strchr(name, '.') &&
           slice_contains_nocase(slice_from(before, start), name) && !holds_credential(match);
}

/* Names and punctuation, a date, a word that every API uses: the shape of JSON without its data. */
struct pattern *skeleton_pattern_new(void) {
    return pattern_require("(?x) ^ .{0,2}? (?: [\\s{}\\[\\],\"] | [\\w$@-]{0,32}+ \" \\s? : | "
                           "20\\d\\d-[\\d-]{0,5} (?:T\\d?\\d?:?)? | true | false | null"
                           "| (?i: object | string | array | number | integer | boolean | ok | up "
                           "| healthy | success | user | assistant ) \" )++ .{0,2} $");
}

static bool is_presigned(const struct field *field) {
    return field->is_signed ||
           slice_contains(slice_first(field->text, 64 * KIB), "X-Amz-Signature=");
}

bool match_is_excused(struct pattern_matcher *matcher, const struct pattern *boilerplate,
                      const struct pattern *skeleton, const struct match *match,
                      const struct field *field) {
    struct slice bytes = match_bytes(match);
    if (field->is_habitual && occurs_in(field->text, bytes) && !holds_credential(match)) {
        return true;
    }
    if (occurs_in(field->host_name, bytes) && is_held_name(bytes, field->host_name) &&
        !holds_credential(match)) {
        return true;
    }
    /* A name is searched again without its dots. What lies within one label was judged with them.
     */
    if (field->lacks_dots && occurs_in(field->host_name, slice_range(bytes, 2, bytes.len - 2))) {
        return true;
    }
    if (field->url_host.len && continues_link(match, field->url_host)) {
        return true;
    }
    return (is_session_token(match) && is_presigned(field)) ||
           pattern_next(matcher, skeleton, bytes, &(struct pattern_hit){0}) ||
           is_boilerplate(matcher, boilerplate, match);
}

size_t image_prologue_len(struct slice body) {
    enum { MARKER = 0xff, START_OF_SCAN = 0xda, PNG_HEADER_SIZE = 33 };
    if (slice_starts(body, "\x89PNG\r\n\x1a\n")) {
        return size_min(PNG_HEADER_SIZE, body.len);
    }
    struct reader r = reader_of(body);
    if (read_be16(&r) != 0xffd8) {
        return 0;
    }
    for (uint8_t marker = 0; marker != START_OF_SCAN;) {
        bool is_marker = read_u8(&r) == MARKER;
        marker = read_u8(&r);
        read_skip(&r, size_less(read_be16(&r), 2));
        if (!is_marker || r.failed) {
            return 0;
        }
    }
    return body.len - r.rest.len;
}
