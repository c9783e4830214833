#include "words.h"

#include "base/cpu.h"
#include "character.h"

enum { LONGEST_TAG = 1024, VECTOR = 32, RANK_STEP = 64 /* bytes of `kept` */ };

#define IS_KEPT(c) (IS_ALNUM(c) || (c) >= 0x7f || ((c) < ' ' && !IN_RANGE(c, '\t', '\r')))
/* \n and its like stand for white space. */
#define IS_ESCAPE_LETTER(c) ((c) == 'n' || (c) == 'r' || (c) == 't' || (c) == 'b' || (c) == 'f')
#define IS_NUMERIC_ESCAPE_LETTER(c) ((c) == 'u' || (c) == 'U' || (c) == 'x')
#define MAY_START_SEQUENCE(c) ((c) == '&' || (c) == '<' || (c) == 0xc2 || (c) == 0xe2)

struct extraction {
    struct slice source;
    size_t at;
    uint8_t *out, *kept;
    struct words *words;
};

static bool is_kept(struct character c) {
    if (c.is_byte || c.code < 0x80) {
        return IS_KEPT(c.code);
    }
    return !IN_RANGE(c.code, 0xa0, 0xbf) && !IN_RANGE(c.code, 0x2000, 0x206f);
}

/* Only HTML's own: in other XML the names and attributes are the data. */
static bool is_tag_name(struct slice name) {
    static const char names[][11] = {
        "p",       "a",      "code",    "li",     "span",   "div",        "td",      "b",
        "i",       "ul",     "ol",      "br",     "em",     "strong",     "pre",     "tr",
        "th",      "h1",     "h2",      "h3",     "h4",     "h5",         "h6",      "dd",
        "dt",      "dl",     "hr",      "img",    "u",      "s",          "tt",      "table",
        "thead",   "tbody",  "html",    "head",   "body",   "title",      "meta",    "link",
        "style",   "script", "nav",     "main",   "header", "footer",     "aside",   "section",
        "article", "form",   "input",   "label",  "button", "select",     "option",  "small",
        "sub",     "sup",    "kbd",     "var",    "samp",   "abbr",       "cite",    "mark",
        "del",     "ins",    "font",    "figure", "svg",    "blockquote", "details", "summary",
        "caption", "?xml",   "!doctype"};
    char lower[sizeof *names] = "";
    slice_to_lower(name, (uint8_t *)lower, sizeof lower);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (memcmp(lower, names[i], sizeof lower) == 0) {
            return name.len > 0;
        }
    }
    return false;
}

/* A site's pages all have the same, so it counts as markup. It may stand in a comment. */
static size_t take_style_sheet(struct slice text, struct buffer *attributes) {
    size_t len = slice_find_byte(text, '<');
    if (slice_starts(slice_from(text, len), "<!--")) {
        len += 1 + slice_find_byte(slice_from(text, len + 1), '<');
    }
    bool is_closed = slice_starts_nocase(slice_from(text, len), "</style");
    buffer_add(attributes, slice_first(text, is_closed ? len : 0));
    return is_closed ? len : 0;
}

/* `text` follows a '<'. Returns the length of the tag's rest, or 0 if it is none. */
static size_t take_tag(struct slice text, struct buffer *attributes) {
    size_t start = 0;
    while (start < 4 && is_one_of(slice_at(text, start), "\\/")) {
        start++;
    }
    size_t end = start + (slice_at(text, start) == '?' || slice_at(text, start) == '!');
    while (end - start <= sizeof "blockquote" && is_alnum(slice_at(text, end))) {
        end++;
    }
    if (!is_one_of(slice_at(text, end), "> /\n\\&") ||
        !is_tag_name(slice_range(text, start, end))) {
        return 0;
    }
    for (size_t at = end; at < size_min(text.len, LONGEST_TAG);) {
        struct character c = character_at_start(slice_from(text, at));
        if (c.code == '>' && !start && slice_is(slice_first(text, end), "style")) {
            c.len += take_style_sheet(slice_from(text, at + c.len), attributes);
        }
        if (c.code == '>' && at > end + 1) {
            buffer_add(attributes, slice_range(text, end, at));
        }
        if (c.code == '>' || c.code == '<') {
            return c.code == '>' ? at + c.len : 0;
        }
        at += c.len;
    }
    return 0;
}

static void mark(struct extraction *e, size_t at) {
    e->kept[at / 8] |= (uint8_t)(1 << at % 8);
}

/* The first and last bytes of what is written are marked, so a span covers it whole. */
static void take_character(struct extraction *e) {
    struct character c = character_at_start(slice_from(e->source, e->at));
    /* repr() writes a no-break space as \xa0, which is also a byte inside many letters. */
    bool is_space_by_repr = c.is_byte && c.code == 0xa0 && c.len > 1 &&
                            (e->out == e->words->text.data || e->out[-1] < 0x80);
    if (c.code == '<') {
        c.len += take_tag(slice_from(e->source, e->at + c.len), &e->words->attributes);
    } else if (is_kept(c) && !is_space_by_repr) {
        *e->out = (uint8_t)c.code;
        size_t len = c.is_byte ? 1 : utf8_encode(c.code, e->out);
        mark(e, e->at);
        for (size_t i = 1; i < len; i++) {
            mark(e, e->at + c.len - i);
        }
        e->out += len;
    }
    e->at += c.len;
}

static ALWAYS_INLINE void take_one(struct extraction *e) {
    int c = e->source.data[e->at];
    if (MAY_START_SEQUENCE(c) ||
        (c == '\\' && IS_NUMERIC_ESCAPE_LETTER(slice_at(e->source, e->at + 1)))) {
        take_character(e);
        return;
    }
    if (IS_KEPT(c) && !(IS_ESCAPE_LETTER(c) && slice_at(e->source, e->at - 1) == '\\')) {
        *e->out++ = (uint8_t)c;
        mark(e, e->at);
    }
    e->at++;
}

#ifdef WITH_AVX2
static const struct byteset sets[] = {BYTESET(IS_KEPT), BYTESET(IS_ESCAPE_LETTER),
                                      BYTESET(IS_NUMERIC_ESCAPE_LETTER),
                                      BYTESET(MAY_START_SEQUENCE)};

/* Takes whole vectors, up to the first byte that needs a closer look. */
WITH_AVX2 static void take_plain(struct extraction *e) {
    const uint8_t *source = e->source.data;
    uint8_t *out = e->out;
    size_t at = e->at;
    for (uint32_t stops = 0; !stops && at + VECTOR < e->source.len;) {
        __m256i bytes = _mm256_loadu_si256((const void *)(source + at));
        uint32_t kept = byteset_members(&sets[0], bytes);
        uint32_t slashes =
            (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
        kept &= ~((slashes << 1 | (source[at - 1] == '\\')) & byteset_members(&sets[1], bytes));
        stops = byteset_members(&sets[3], bytes) |
                (slashes &
                 byteset_members(&sets[2], _mm256_loadu_si256((const void *)(source + at + 1))));
        kept &= ~stops & (stops - 1);
        uint64_t bits = e->kept[at / 8] | (uint64_t)kept << at % 8;
        memcpy(e->kept + at / 8, &bits, sizeof bits);
        out = pack_bytes(bytes, kept, out);
        at += __builtin_expect(stops, 0) ? _tzcnt_u32(stops) : VECTOR;
    }
    e->at = at;
    e->out = out;
}

/* The same, to the very end. A step of 56 bytes has its bits within one word of `kept`. */
WITH_AVX512 static void take_plain_avx512(struct extraction *e) {
    enum { STEP = 56 };
    struct slice source = e->source;
    uint8_t *out = e->out;
    size_t at = e->at;
    for (uint64_t stops = 0; !stops && at < source.len;) {
        __m512i bytes = block_at(source, at);
        uint64_t in_step = _bzhi_u64(block_mask(source, at), STEP);
        uint64_t slashes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\'));
        uint64_t escaped = slashes << 1 | (source.data[at - 1] == '\\');
        stops = in_step & (byteset_members_of_64(&sets[3], bytes) |
                           (slashes & byteset_members_of_64(&sets[2], bytes) >> 1));
        uint64_t kept = in_step & ~stops & (stops - 1) & byteset_members_of_64(&sets[0], bytes) &
                        ~(escaped & byteset_members_of_64(&sets[1], bytes));
        uint64_t bits = e->kept[at / 8] | kept << at % 8;
        memcpy(e->kept + at / 8, &bits, sizeof bits);
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi8(kept, bytes));
        out += _mm_popcnt_u64(kept);
        at += __builtin_expect(stops != 0, 0) ? _tzcnt_u64(stops) : STEP;
    }
    e->at = at;
    e->out = out;
}
#endif

static ALWAYS_INLINE void count_ranks(struct words *words) {
    size_t blocks = (words->kept.len + RANK_STEP - 1) / RANK_STEP;
    uint32_t rank = 0;
    words->ranks.len = 0;
    uint8_t *ranks = buffer_room(&words->ranks, blocks * sizeof rank);
    const uint8_t *kept = words->kept.data;
    words->ranks.len = blocks * sizeof rank;
    for (size_t block = 0; block < blocks; block++) {
        memcpy(ranks + block * sizeof rank, &rank, sizeof rank);
        for (size_t at = 0; at < RANK_STEP && block + 1 < blocks; at += 8) {
            rank += (uint32_t)count_bits(word_at(kept + block * RANK_STEP + at));
        }
    }
}

void words_extract(struct words *words, struct slice source) {
    size_t kept_len = (source.len / 64 + 1) * sizeof(uint64_t);
    words->text.len = words->kept.len = words->attributes.len = 0;
    words->text.secret = words->attributes.secret = true;
    struct extraction e = {source, 0, buffer_room(&words->text, source.len + 2 * (size_t)VECTOR),
                           memset(buffer_room(&words->kept, kept_len + 8), 0, kept_len), words};
    while (e.at < source.len) {
        take_one(&e);
#ifdef WITH_AVX2
        if (cpu_has_avx512()) {
            take_plain_avx512(&e);
        } else if (cpu_has_avx2() && e.at + VECTOR < source.len) {
            take_plain(&e);
        }
#endif
    }
    memset(e.out, 0, VECTOR); /* which is not wiped later */
    words->text.len = (size_t)(e.out - words->text.data);
    words->kept.len = kept_len;
    count_ranks(words);
}

void words_wipe(struct words *words) {
    buffer_wipe(&words->text);
    buffer_wipe(&words->attributes);
}

void words_free(struct words *words) {
    buffer_free(&words->text);
    buffer_free(&words->kept);
    buffer_free(&words->ranks);
    buffer_free(&words->attributes);
}

static size_t rank_at(const struct word_map *map, size_t block) {
    struct reader r = reader_of(slice_from(map->ranks, block * sizeof(uint32_t)));
    uint32_t rank;
    read_into(&r, &rank, sizeof rank);
    return rank;
}

/* The place of the set bit that has `rank` others before it. */
static size_t select_bit(const struct word_map *map, size_t rank) {
    size_t block = 0;
    for (size_t span = map->ranks.len / sizeof(uint32_t); span > 1; span -= span / 2) {
        block += rank_at(map, block + span / 2) <= rank ? span / 2 : 0;
    }
    rank -= rank_at(map, block);
    for (size_t at = block * RANK_STEP; at + 8 <= map->kept.len; at += 8) {
        uint64_t bits = le64toh(word_at(map->kept.data + at));
        size_t count = count_bits(bits);
        if (rank < count) {
            while (rank--) {
                bits &= bits - 1;
            }
            return at * 8 + (size_t)__builtin_ctzll(bits);
        }
        rank -= count;
    }
    return map->source.len;
}

struct span word_map_span(const struct word_map *map, struct span in_words) {
    if (!map->kept.len) {
        return in_words;
    }
    return (struct span){select_bit(map, in_words.start), select_bit(map, in_words.end - 1) + 1};
}

void words_wipe_and_trim(struct words *words) {
    words_wipe(words);
    buffer_trim(&words->text);
    buffer_trim(&words->attributes);
    buffer_trim(&words->kept);
}
