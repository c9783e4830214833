#include "mask_shapes.h"

#include "scan/decode/peel.h"

enum { LONGEST_WORD = 20, LONGEST_VALUE = 8, LONGEST_PARAMETER = 14 };

void mask_all(struct buffer *out, size_t len) {
    buffer_printf(out, "[%zu characters masked]", len);
}

/* Letters with a capital or two, then perhaps a small number; or anything very short. */
static bool is_word(struct slice word) {
    size_t letters = 0;
    size_t humps = 0;
    for (int c; is_lower(c = slice_at(word, letters)) || is_upper(c); letters++) {
        humps += is_upper(c) && is_lower(slice_at(word, letters - 1));
    }
    uint64_t number;
    struct slice rest = slice_from(word, letters);
    bool ends_well =
        !rest.len || (rest.len <= (letters ? 2 : 4) && slice_to_number(rest, 10, &number));
    return word.len <= 3 ||
           (letters <= LONGEST_WORD && humps <= 2 && humps * 5 <= letters && ends_well);
}

static bool is_words(struct slice token) {
    while (token.len) {
        if (!is_word(
                slice_take(&token, slice_find_any(slice_first(token, LONGEST_WORD + 8), "-_")))) {
            return false;
        }
        slice_take(&token, 1);
    }
    return true;
}

static bool is_token_byte(int c) {
    return is_alnum(c) || c >= 0x80 || is_one_of(c, "-_+%~!$*^#@");
}

void mask_tokens(struct buffer *out, struct slice text, size_t shortest, size_t room) {
    while (text.len && out->len < room) {
        size_t len = 0;
        while (is_token_byte(slice_at(text, len))) {
            len++;
        }
        struct slice token = slice_take(&text, size_max(len, 1));
        if (token.len >= shortest &&
            (!is_words(token) || slice_find_any(token, "+%") < token.len)) {
            mask_all(out, token.len);
        } else {
            buffer_add(out, token);
        }
    }
}

bool is_private_name(struct slice name) {
    return slice_contains_nocase(name, "pass") || slice_contains_nocase(name, "pw") ||
           slice_contains_nocase(name, "secret") || slice_contains_nocase(name, "token") ||
           slice_contains_nocase(name, "key") || slice_contains_nocase(name, "auth") ||
           slice_contains_nocase(name, "cred") || slice_is(name, "pin") || slice_is(name, "otp") ||
           slice_is(name, "code") || slice_is(name, "sig");
}

static void add_parameter(struct buffer *out, struct slice parameter, bool hides_value) {
    struct slice value = parameter;
    struct slice name = slice_split(&value, '=');
    if (name.len > LONGEST_PARAMETER || (name.len >= SHORTEST_TOKEN && !is_words(name))) {
        mask_all(out, parameter.len);
    } else if (value.len && (hides_value || value.len > LONGEST_VALUE || is_private_name(name))) {
        buffer_add(out, slice_first(parameter, name.len + 1));
        mask_all(out, value.len);
    } else {
        buffer_add(out, parameter);
    }
}

void mask_query(struct buffer *out, struct slice query, enum taint taint, size_t room) {
    /* The secret itself may hold & and =, so of several parameters not even the names are safe. */
    if (taint && query.len &&
        (slice_find_byte(query, '&') < query.len ||
         slice_find_byte(query, '=') >= SHORTEST_CREDENTIAL)) {
        mask_all(out, slice_take(&query, query.len).len);
    }
    while (query.len && out->len < room) {
        add_parameter(out, slice_split(&query, '&'), taint);
        buffer_add_text(out, query.len ? "&" : "");
    }
}

/* No word and no number, or else three bytes of three kinds. */
static bool is_odd(struct slice piece) {
    unsigned kinds = 0;
    for (size_t i = 0; i < piece.len; i++) {
        int c = slice_at(piece, i);
        kinds |= is_lower(c) ? 1U : is_upper(c) ? 2U : is_alnum(c) ? 4U : 0U;
    }
    return kinds & 3 && (!is_words(piece) || (piece.len == 3 && kinds == 7));
}

static bool next_odd(struct slice text, struct span *piece) {
    for (size_t at = piece->end; at < text.len; at = piece->end + 1) {
        *piece = (struct span){at, at};
        while (is_token_byte(slice_at(text, piece->end))) {
            piece->end++;
        }
        if (is_odd(span_of(text, *piece))) {
            return true;
        }
    }
    return false;
}

/* Dots and slashes can cut a token into pieces, each too short to look like one. */
static bool has_cut_token(struct slice path) {
    size_t len = 0;
    for (struct span piece = {0}; len < SHORTEST_TOKEN && next_odd(path, &piece);) {
        size_t piece_len = piece.end - piece.start;
        len += piece_len < SHORTEST_TOKEN ? piece_len : 0;
    }
    return len >= SHORTEST_TOKEN;
}

static void add_segment(struct buffer *out, struct slice segment, bool hides_odd, size_t shortest,
                        size_t room) {
    struct span odd = {segment.len, segment.len};
    for (struct span piece = {0}; hides_odd && next_odd(segment, &piece);) {
        odd = (struct span){size_min(odd.start, piece.start), piece.end};
    }
    mask_tokens(out, slice_first(segment, odd.start), shortest, room);
    if (odd.end > odd.start) {
        mask_all(out, odd.end - odd.start);
    }
    mask_tokens(out, slice_from(segment, odd.end), shortest, room);
}

/* A parameter in a path shows its name alone. A secret's value may itself hold slashes. */
void mask_path(struct buffer *out, struct slice path, enum taint taint, size_t room) {
    if (path.len && taint == TAINTED) {
        buffer_add_text(out, "/");
        mask_all(out, path.len - 1);
        return;
    }
    bool hides_odd = has_cut_token(path);
    for (bool hides_rest = false; path.len && out->len < room;
         buffer_add(out, slice_take(&path, 1))) {
        struct slice segment = slice_take(&path, slice_find_byte(path, '/'));
        size_t name_len = slice_find_any(segment, "=:");
        bool is_private = name_len < segment.len && is_private_name(slice_first(segment, name_len));
        name_len = is_private ? name_len : slice_find_byte(segment, '=');
        size_t shown = hides_rest ? 0 : name_len + 1;
        hides_rest |= name_len < segment.len && is_private_name(segment);
        add_segment(out, slice_take(&segment, shown), hides_odd,
                    taint ? SHORTEST_PIECE : SHORTEST_TOKEN, room);
        if (segment.len) {
            mask_all(out, segment.len);
        }
    }
}
