#include "places.h"

#include "base/json.h"
#include "egret/url.h"
#include "scan/character.h"
#include "scan/named_values.h"
#include "scan/token.h"

enum { LONGEST_TOKEN = 8192, LONGEST_LINK_HEAD = 2048, MOST_PUNCTUATION = 256 };

/* A match in the two texts as they were written. */
struct copy {
    const struct read_chunk *chunk;
    const struct encodings *encodings;
    struct slice read, sent;
    struct span in_read, in_sent;
};

static struct span with_punctuation(const struct copy *copy) {
    struct span span = copy->in_read;
    for (size_t n = 1;
         n < MOST_PUNCTUATION && span.start &&
         copy->read.data[span.start - 1] == slice_at(copy->sent, copy->in_sent.start - n);
         n++) {
        span.start--;
    }
    for (size_t n = 0; n < MOST_PUNCTUATION && span.end < copy->read.len &&
                       copy->read.data[span.end] == slice_at(copy->sent, copy->in_sent.end + n);
         n++) {
        span.end++;
    }
    return span;
}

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

/* Words have no punctuation, and a short password needs its own: `my-old-boat` is not in "that is
 * my old boat". One that is a plain word must also stand alone, or any longer word would hold it.
 */
static bool is_exact_credential(const struct copy *copy) {
    enum { SURELY_NO_CHANCE = 12 };
    struct slice read = span_of(copy->read, copy->in_read);
    size_t start = copy->in_sent.start;
    bool is_random = token_looks_random(read);
    if (copy->chunk->len >= (is_random ? SURELY_NO_CHANCE : WINDOW)) {
        return true;
    }
    bool is_part_of_word =
        (is_alnum(slice_at(copy->sent, start - 1)) && slice_at(copy->sent, start - 2) != '\\') ||
        is_alnum(slice_at(copy->sent, copy->in_sent.end));
    return is_same_text(read, span_of(copy->sent, copy->in_sent)) &&
           (!is_part_of_word || is_random || token_classes(read) > 1);
}

/* It was graded there, where its place could be told. */
static bool is_whole_in_one_piece(const struct field *field, const struct copy *copy) {
    struct slice read = span_of(copy->read, copy->in_read);
    size_t start = slice_find(field->text, read);
    const size_t *seam = field->seams;
    while (*seam && (*seam <= start || *seam >= start + read.len)) {
        seam++;
    }
    return start < field->text.len && !*seam;
}

/* A login has a `password`. A name such as `db_password` is that of a setting, which is content. */
static bool is_name_for_key(struct slice name) {
    bool is_setting = slice_ends_nocase(name, "password") && name.len > strlen("password");
    return (name_suggests_credential(name) && !is_setting) || slice_is(name, "key") ||
           slice_ends_nocase(name, "assertion");
}

/* Only the object's own members count. What is nested deeper is content, as a gist's files are. */
static bool is_key_in_json(struct slice text, size_t at) {
    struct json_reader reader = json_reader_of(text);
    struct json_token name = {0};
    for (struct json_token token; json_next(&reader, &token); name = token) {
        if (token.text.data + token.text.len > text.data + at) {
            return name.kind == JSON_NAME && token.depth == 1 && is_name_for_key(name.text) &&
                   slice_find_byte(token.text, ' ') == token.text.len;
        }
    }
    return false;
}

static bool is_key_in_form(struct slice text, size_t at) {
    struct slice before = slice_last(slice_first(text, at), LONGEST_TOKEN);
    size_t separator = slice_find_last_byte(before, '&');
    struct slice value = slice_from(before, separator < before.len ? separator + 1 : 0);
    struct slice name = slice_split(&value, '=');
    return name.len < before.len && slice_find_any(name, " \"\n") == name.len &&
           is_name_for_key(name) && slice_find_any(value, " \"\n") == value.len;
}

/* Judged where the key stands in the field as it was sent, if it does: unescaped, a string's
 * content could pass for a member. */
enum place place_of_key(const struct field *field, const struct layer *layer, struct span key,
                        struct allowance *allowance) {
    struct slice bytes = span_of(layer->bytes, key);
    if (encodings_disguise(&layer->encodings)) {
        return PLACE_ELSEWHERE;
    }
    if (field->is_named_like_key) {
        return slice_find_byte(slice_from(field->text, strlen("Bearer ")), ' ') >=
                       size_less(field->text.len, strlen("Bearer "))
                   ? PLACE_KEY_PARAMETER
                   : PLACE_ELSEWHERE;
    }
    if (field->carrier != CARRIER_QUERY && field->carrier != CARRIER_BODY) {
        return PLACE_ELSEWHERE;
    }
    work_charge(allowance, key.start * PRICE_BYTE_SCANNED);
    if (slice_at(field->text, 0) != '{') {
        return is_key_in_form(layer->bytes, key.start) ? PLACE_KEY_PARAMETER : PLACE_ELSEWHERE;
    }
    size_t at = layer->encodings.count ? slice_find(field->text, bytes) : key.start;
    return is_key_in_json(field->text, at) ? PLACE_KEY_PARAMETER : PLACE_ELSEWHERE;
}

static enum place place_of_credential(const struct field *field, const struct layer *layer,
                                      const struct copy *copy) {
    size_t at = copy->in_sent.start;
    struct slice around = slice_range(copy->sent, size_less(at, LONGEST_TOKEN), at + LONGEST_TOKEN);
    bool is_signed = copy->chunk->credential.is_session_token &&
                     (field->is_signed || slice_contains(around, "X-Amz-Signature="));
    if (encodings_disguise(copy->encodings)) {
        bool is_basic = copy->encodings->count == 1 && slice_starts_nocase(field->text, "basic ");
        return field->is_for_keys && (is_basic || is_signed) ? PLACE_KEY_HEADER : PLACE_ELSEWHERE;
    }
    if (is_signed) {
        return PLACE_SIGNED_REQUEST;
    }
    return field->is_for_keys
               ? PLACE_KEY_HEADER
               : place_of_key(field, layer, copy->in_sent, copy->chunk->reads->allowance);
}

/* The read has these bytes as a name: with a dot between labels, or as all that is looked up. The
 * resolver's search domain may follow them. */
static bool is_held_name(struct slice read, struct slice name) {
    size_t at = slice_find(name, read);
    bool has_dot = false;
    for (size_t i = 1; i < read.len && at < name.len; i++) {
        has_dot |= read.data[i] == '.' && is_lower(slice_at(read, i + 1));
    }
    bool stays_inside = slice_find_byte(name, '.') == name.len ||
                        slice_ends_nocase(name, ".local") || slice_ends_nocase(name, ".internal");
    return at < name.len && (at == 0 || !slice_has_upper(read)) && (has_dot || stays_inside);
}

static struct slice without_www(struct slice host) {
    return slice_from(host, slice_starts_nocase(host, "www.") ? strlen("www.") : 0);
}

/* The match lies within one link of the read, and that is a link to the very host that gets it. */
static bool is_in_held_link(const struct copy *copy, struct slice host) {
    struct slice head = slice_last(slice_first(copy->read, copy->in_read.start), LONGEST_LINK_HEAD);
    size_t start = head.len;
    while (start > 0 && !is_one_of(head.data[start - 1], " \t\n\"'<>(")) {
        start--;
    }
    struct slice link =
        slice_range(copy->read, copy->in_read.start - (head.len - start), copy->in_read.end);
    if (slice_find_any(link, " \t\n\"<") < link.len) {
        return false;
    }
    size_t slashes = slice_find(link, SLICE("//"));
    link = slice_from(link, slashes < link.len ? slashes + 2 : 0);
    return slice_equal_nocase(without_www(url_parse_authority(link).host), without_www(host));
}

static enum place place_of_passage(const struct field *field, const struct copy *copy) {
    if (encodings_disguise(copy->encodings)) {
        return PLACE_ELSEWHERE;
    }
    struct slice read = span_of(copy->read, copy->in_read);
    if ((field->host_name.len && is_held_name(read, field->host_name)) ||
        (field->may_be_linked && slice_find_any(read, " \t\n") == read.len) ||
        (field->url_host.len && is_in_held_link(copy, field->url_host))) {
        return PLACE_FOLLOWED;
    }
    return field->is_habitual && !copy->encodings->count ? PLACE_USUAL_HEADER : PLACE_ELSEWHERE;
}

bool place_match(const struct field *field, const struct searched_text *text,
                 const struct match *match, struct sighting *sighting) {
    const struct read_chunk *chunk = match->chunk;
    sighting->words = (struct span){match->chunk_at, match->chunk_at + match->len};
    struct copy copy = {
        .chunk = chunk,
        .encodings = &text->layer->encodings,
        .read = chunk->map.source,
        .sent = text->layer->bytes,
        .in_read = word_map_span(&chunk->map, sighting->words),
        .in_sent =
            word_map_span(&text->map, (struct span){match->text_at, match->text_at + match->len})};
    struct span written = with_punctuation(&copy);
    sighting->in_body =
        (struct span){chunk->body_offset + written.start, chunk->body_offset + written.end};
    if (!chunk->credential.is_set) {
        sighting->kind = SEEN_PASSAGE;
        sighting->place = place_of_passage(field, &copy);
        return true;
    }
    sighting->kind = SEEN_CREDENTIAL;
    sighting->place =
        field->seams ? PLACE_ELSEWHERE : place_of_credential(field, text->layer, &copy);
    return is_exact_credential(&copy) && !(field->seams && is_whole_in_one_piece(field, &copy));
}
