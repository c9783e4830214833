#include "character.h"

enum { LONGEST_ENTITY = 10, DEEPEST_ENTITY = 4, LAST_CODE = 0x10ffff };

/* A backslash, `letter` and so many hex digits. Each round of escaping doubles the backslash. */
static bool read_escape(struct slice text, int letter, size_t digits, struct character *out) {
    enum { MOST_BACKSLASHES = 8 };
    size_t at = 0;
    uint64_t code;
    while (at < MOST_BACKSLASHES && slice_at(text, at) == '\\') {
        at++;
    }
    if (!at || slice_at(text, at) != letter || text.len < at + 1 + digits ||
        !slice_to_number(slice_range(text, at + 1, at + 1 + digits), 16, &code) ||
        code > LAST_CODE) {
        return false;
    }
    *out = (struct character){(uint32_t)code, letter == 'x', at + 1 + digits};
    return true;
}

static struct character read_byte(struct slice text) {
    struct character byte = {(uint32_t)slice_at(text, 0), true, 1};
    read_escape(text, 'x', 2, &byte);
    return byte;
}

/* Only the sequences that hold spaces and punctuation: U+0080 to U+00BF, U+2000 to U+2FFF. */
static struct character join_sequence(struct slice text, struct character lead) {
    struct character whole = {lead.code & 0x1f, false, lead.len};
    for (int followers = lead.code == 0xc2 ? 1 : 2; followers > 0; followers--) {
        struct character next = read_byte(slice_from(text, whole.len));
        if (next.code >> 6 != 2) {
            return lead;
        }
        whole.code = whole.code << 6 | (next.code & 0x3f);
        whole.len += next.len;
    }
    return lead.code == 0xc2 && whole.code < 0x80 ? lead : whole;
}

static struct character read_backslash_escape(struct slice text) {
    struct character found;
    struct character low;
    if (!read_escape(text, 'u', 4, &found) && !read_escape(text, 'U', 8, &found)) {
        return read_byte(text);
    }
    if ((found.code & ~0x3ffU) == 0xd800 &&
        read_escape(slice_from(text, found.len), 'u', 4, &low) && (low.code & ~0x3ffU) == 0xdc00) {
        found.code = 0x10000 + ((found.code & 0x3ff) << 10 | (low.code & 0x3ff));
        found.len += low.len;
    }
    return found;
}

static uint32_t named_entity(struct slice name) {
    static const char *const signs[] = {"lt", "gt", "amp", "quot", "apos"};
    /* U+00C0 to U+00FF. */
    static const char letters[][7] = {
        "Agrave", "Aacute", "Acirc",  "Atilde", "Auml",   "Aring",  "AElig", "Ccedil",
        "Egrave", "Eacute", "Ecirc",  "Euml",   "Igrave", "Iacute", "Icirc", "Iuml",
        "ETH",    "Ntilde", "Ograve", "Oacute", "Ocirc",  "Otilde", "Ouml",  "times",
        "Oslash", "Ugrave", "Uacute", "Ucirc",  "Uuml",   "Yacute", "THORN", "szlig",
        "agrave", "aacute", "acirc",  "atilde", "auml",   "aring",  "aelig", "ccedil",
        "egrave", "eacute", "ecirc",  "euml",   "igrave", "iacute", "icirc", "iuml",
        "eth",    "ntilde", "ograve", "oacute", "ocirc",  "otilde", "ouml",  "divide",
        "oslash", "ugrave", "uacute", "ucirc",  "uuml",   "yacute", "thorn", "yuml"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (slice_is(name, signs[i])) {
            return (uint8_t) "<>&\"'"[i];
        }
    }
    for (uint32_t i = 0; i < COUNT_OF(letters); i++) {
        if (slice_at(name, 0) == letters[i][0] && slice_equal(name, slice_of(letters[i]))) {
            return 0xc0 + i;
        }
    }
    return ' ';
}

/* `text` follows an ampersand. Returns the length of the entity's rest, or 0. */
static size_t read_entity(struct slice text, uint32_t *code) {
    size_t len = slice_at(text, 0) == '#';
    while (len < LONGEST_ENTITY && is_alnum(slice_at(text, len))) {
        len++;
    }
    if (len < 2 || slice_at(text, len) != ';') {
        return 0;
    }
    struct slice name = slice_first(text, len);
    bool is_hex = slice_starts_nocase(name, "#x");
    uint64_t number;
    if (slice_at(name, 0) != '#') {
        *code = named_entity(name);
    } else if (slice_to_number(slice_from(name, is_hex ? 2 : 1), is_hex ? 16 : 10, &number) &&
               number <= LAST_CODE) {
        *code = (uint32_t)number;
    } else {
        return 0;
    }
    return len + 1;
}

struct character character_at_start(struct slice text) {
    struct character found = {text.data[0], true, 1};
    if (found.code == '\\') {
        found = read_backslash_escape(text);
    }
    if (found.is_byte && (found.code == 0xc2 || found.code == 0xe2)) {
        return join_sequence(text, found);
    }
    for (size_t depth = 0, len = 1; found.code == '&' && len && depth < DEEPEST_ENTITY; depth++) {
        len = read_entity(slice_from(text, found.len), &found.code);
        found.len += len;
        found.is_byte = false;
    }
    return found;
}
