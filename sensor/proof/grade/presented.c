#include "presented.h"

#include "egret/url.h"
#include "policy/site.h"
#include "scan/character.h"
#include "scan/host_pattern.h"
#include "scan/named_values.h"
#include "scan/token.h"

enum { SURELY_NO_CHANCE = 12, LONGEST_TOKEN = 8192 };

/* The next character that escaping and wrapping leave alone, or -1. */
static int64_t take_character(struct slice *text) {
    while (text->len) {
        struct character c = character_at_start(*text);
        slice_take(text, c.len);
        if (c.code > 0x7f) {
            return 0x80; /* the words have settled which */
        }
        if (c.code > ' ' && c.code != '\\' && c.code != '+') {
            return c.code;
        }
    }
    return -1;
}

static bool is_same_text(struct slice a, struct slice b) {
    for (int64_t c; (c = take_character(&a)) == take_character(&b);) {
        if (c < 0 || c == 0x80) {
            return true;
        }
    }
    return false;
}

bool credential_is_exact(const struct placed_match *match) {
    struct slice read = span_of(match->chunk->map.source, match->in_read);
    struct slice sent = match->layer->bytes;
    if (match->words.len >= SURELY_NO_CHANCE && token_looks_random(read)) {
        return true;
    }
    size_t start = match->in_layer.start;
    bool is_part_of_word =
        (is_alnum(slice_at(sent, start - 1)) && slice_at(sent, start - 2) != '\\') ||
        is_alnum(slice_at(sent, match->in_layer.end));
    return match->words.len >= WINDOW || (is_same_text(read, span_of(sent, match->in_layer)) &&
                                          (!is_part_of_word || token_classes(read) > 1));
}

bool credential_is_signing(const struct placed_match *match, const struct field *field) {
    struct slice around =
        slice_range(match->layer->bytes, size_less(match->in_layer.start, LONGEST_TOKEN),
                    match->in_layer.end + LONGEST_TOKEN);
    return match->chunk->credential.is_session_token && !match_is_disguised(match) &&
           (field->is_signed || slice_contains(around, "X-Amz-Signature="));
}

static size_t start_of_value(struct slice text, size_t at) {
    size_t start = at;
    while (at - start < LONGEST_TOKEN && slice_at(text, start - 1) > ' ' &&
           !is_one_of(slice_at(text, start - 1), "=\"")) {
        start--;
    }
    return start;
}

static bool is_parameter(struct slice text, size_t at, bool may_be_json) {
    size_t start = start_of_value(text, at);
    bool is_json = slice_at(text, start - 1) == '"';
    size_t sign = is_json ? start - 2 - (slice_at(text, start - 2) == ' ') : start - 1;
    if (slice_at(text, sign) != (is_json ? ':' : '=') || is_json != may_be_json) {
        return false;
    }
    struct span span = name_before(text, sign);
    struct slice name = span_of(text, span);
    bool stands_alone =
        is_json ? slice_at(text, span.start - 1) == '"' && slice_at(text, span.start - 2) != '\\'
                : !span.start || text.data[span.start - 1] == '&';
    return stands_alone && (name_suggests_credential(name) || slice_is(name, "key") ||
                            slice_ends_nocase(name, "assertion"));
}

bool credential_is_in_place(const struct placed_match *match, const struct field *field) {
    const struct encodings *encodings = &match->layer->encodings;
    if (field->is_for_keys) {
        return !match_is_disguised(match) ||
               (encodings->count == 1 && slice_starts_nocase(field->text, "basic "));
    }
    bool is_json = slice_at(field->text, 0) == '{';
    return (field->carrier == CARRIER_QUERY || field->carrier == CARRIER_BODY) &&
           !match_is_disguised(match) && !(is_json && encodings->count) &&
           is_parameter(match->layer->bytes, match->in_layer.start, is_json);
}

bool credential_is_for_host(const struct credential_info *credential, struct slice host) {
    return hosts_include(credential->hosts, host);
}

bool credential_is_named_for(const struct read_chunk *chunk, struct slice host) {
    char label[HOST_NAME_SIZE];
    struct slice site = host_site(host);
    slice_to_string(slice_split(&site, '.'), label, sizeof label);
    struct slice path = chunk->origin->path;
    return strlen(label) >= 4 && !name_suggests_credential(slice_of(label)) &&
           (slice_starts_nocase(chunk->credential.name, label) ||
            slice_is(slice_from(path, slice_find_last_byte(path, '/') + 1), label));
}
