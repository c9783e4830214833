#include "fonts.h"

#include "base/text.h"
#include "base/utf8.h"

enum { FIRST_LIGATURE = 0xfb00, TEX_LIGATURES = 11 };

static const char *const ligatures[] = {"ff", "fi", "fl", "ffi", "ffl"};

static size_t code_count(const struct font *font) {
    return font->is_wide ? 65536 : 256;
}

static size_t to_size(double number) {
    return number > 0 && number < 1e6 ? (size_t)number : 0;
}

/* A ligature is spelt out, as a reader would type it. */
static void add_character(struct glyph *glyph, uint32_t code) {
    uint8_t bytes[4];
    struct slice text = code - FIRST_LIGATURE < COUNT_OF(ligatures)
                            ? slice_of(ligatures[code - FIRST_LIGATURE])
                            : slice_make(bytes, utf8_encode(code, bytes));
    size_t len = strnlen((const char *)glyph->text, sizeof glyph->text);
    if (len + text.len <= sizeof glyph->text) {
        memcpy(glyph->text + len, text.data, text.len);
    }
}

static void set_character(struct glyph *glyph, uint32_t code) {
    memset(glyph->text, 0, sizeof glyph->text);
    add_character(glyph, code);
}

/* `step` is added to the last character. */
static void set_utf16(struct glyph *glyph, struct slice units, size_t step) {
    memset(glyph->text, 0, sizeof glyph->text);
    for (struct reader r = reader_of(slice_first(units, 12)); r.rest.len;) {
        uint32_t code = r.rest.len == 1 ? read_u8(&r) : read_be16(&r);
        if (IN_RANGE(code, 0xd800, 0xdbff)) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (read_be16(&r) & 0x3ffU));
        }
        add_character(glyph, code + (uint32_t)(r.rest.len ? 0 : step));
    }
}

static size_t code_of(struct slice string) {
    uint64_t code;
    return slice_to_number(slice_trim(pdf_inside(string)), 16, &code) ? code : SIZE_MAX;
}

static void map_range(struct pdf *pdf, struct font *font, struct span codes, struct slice target) {
    struct buffer units = {0};
    struct slice list = slice_starts(target, "[") ? pdf_inside(target) : NO_BYTES;
    pdf_string(list.len ? NO_BYTES : target, &units);
    for (size_t code = codes.start;
         code <= codes.end && code < code_count(font) && peel_spend(pdf->peeler, PRICE_STEP);
         code++) {
        if (slice_starts(target, "[")) {
            units.len = 0;
            pdf_string(pdf_take(&list, false), &units);
        }
        set_utf16(&font->glyphs[code], buffer_slice(&units),
                  slice_starts(target, "[") ? 0 : code - codes.start);
    }
    buffer_free(&units);
}

static bool read_unicode_map(struct pdf *pdf, struct slice dictionary, struct font *font) {
    struct buffer map = {0};
    bool is_in_list = false;
    bool has_ranges = false;
    pdf_stream(pdf, pdf_object(pdf, pdf_member(pdf, dictionary, SLICE("/ToUnicode"))), &map);
    bool has_map = map.len && peel_spend(pdf->peeler, map.len * PRICE_BYTE_PARSED);
    for (struct slice rest = buffer_slice(&map); has_map && rest.len;) {
        struct slice word = pdf_take(&rest, false);
        if (is_in_list && slice_starts(word, "<")) {
            struct span codes = {code_of(word),
                                 code_of(has_ranges ? pdf_take(&rest, false) : word)};
            map_range(pdf, font, codes, pdf_take(&rest, false));
        } else {
            has_ranges = slice_is(word, "beginbfrange");
            is_in_list = has_ranges || slice_is(word, "beginbfchar");
        }
    }
    buffer_free(&map);
    return has_map;
}

/* Adobe's names for the characters from 32 on and from 192 on, without the plain letters. */
static const struct {
    uint32_t first;
    const char *names;
} glyph_names[] = {
    {' ', "space exclam quotedbl numbersign dollar percent ampersand quoteright parenleft "
          "parenright asterisk plus comma hyphen period slash zero one two three four five six "
          "seven eight nine colon semicolon less equal greater question at"},
    {'[', "bracketleft backslash bracketright asciicircum underscore quoteleft"},
    {'{', "braceleft bar braceright asciitilde"},
    {0xc0,
     "Agrave Aacute Acircumflex Atilde Adieresis Aring AE Ccedilla Egrave Eacute Ecircumflex "
     "Edieresis Igrave Iacute Icircumflex Idieresis Eth Ntilde Ograve Oacute Ocircumflex Otilde "
     "Odieresis multiply Oslash Ugrave Uacute Ucircumflex Udieresis Yacute Thorn germandbls agrave "
     "aacute acircumflex atilde adieresis aring ae ccedilla egrave eacute ecircumflex edieresis "
     "igrave iacute icircumflex idieresis eth ntilde ograve oacute ocircumflex otilde odieresis "
     "divide oslash ugrave uacute ucircumflex udieresis yacute thorn ydieresis"},
    {FIRST_LIGATURE, "ff fi fl ffi ffl"},
    {FIRST_LIGATURE, "f_f f_i f_l f_f_i f_f_l"},
};

/* Any other is taken for punctuation, which a comparison leaves out. */
static uint32_t character_named(struct slice name) {
    uint64_t number;
    if (name.len == 1) {
        return (uint32_t)slice_at(name, 0);
    }
    if (slice_starts(name, "uni") && slice_to_number(slice_range(name, 3, 7), 16, &number)) {
        return (uint32_t)number;
    }
    for (size_t i = 0; i < COUNT_OF(glyph_names); i++) {
        uint32_t code = glyph_names[i].first;
        for (struct slice names = slice_of(glyph_names[i].names); names.len; code++) {
            if (slice_equal(name, slice_split(&names, ' '))) {
                return code;
            }
        }
    }
    return '-';
}

/* The standard encodings agree with Latin-1 on letters, and TeX's has ligatures among the controls.
 */
static void read_encoding(struct pdf *pdf, struct slice encoding, struct font *font) {
    for (uint32_t code = 0; code < 256; code++) {
        bool is_ligature = code - TEX_LIGATURES < COUNT_OF(ligatures);
        set_character(&font->glyphs[code], is_ligature ? FIRST_LIGATURE + code - TEX_LIGATURES
                                           : IN_RANGE(code & 0x7f, ' ', '~') || code == 0xff ? code
                                                                                             : '-');
    }
    size_t code = 0;
    for (struct slice rest = pdf_inside(PDF_GET(pdf, encoding, "/Differences"));
         rest.len && peel_spend(pdf->peeler, PRICE_MATCH);) {
        struct slice word = pdf_take(&rest, false);
        if (slice_starts(word, "/")) {
            set_character(&font->glyphs[code++ % 256], character_named(slice_from(word, 1)));
        } else {
            code = to_size(pdf_number(word));
        }
    }
}

static void set_widths(struct pdf *pdf, struct font *font, size_t code, struct slice list,
                       double scale) {
    for (struct slice rest = pdf_inside(list);
         rest.len && code < code_count(font) && peel_spend(pdf->peeler, PRICE_LOOKUP); code++) {
        font->glyphs[code].width = (uint16_t)to_size(scale * pdf_number(pdf_take(&rest, false)));
    }
}

/* Each entry is a code and a list, or two codes and one width. */
static void read_wide_widths(struct pdf *pdf, struct slice dictionary, struct font *font) {
    struct slice descendants = pdf_inside(PDF_GET(pdf, dictionary, "/DescendantFonts"));
    dictionary = pdf_resolve(pdf, pdf_take(&descendants, true));
    size_t usual = to_size(pdf_number(PDF_GET(pdf, dictionary, "/DW")));
    font->usual_width = (uint16_t)(usual ? usual : 1000);
    for (struct slice rest = pdf_inside(PDF_GET(pdf, dictionary, "/W"));
         rest.len && peel_spend(pdf->peeler, PRICE_CALL);) {
        size_t code = to_size(pdf_number(pdf_take(&rest, false)));
        struct slice second = pdf_resolve(pdf, pdf_take(&rest, true));
        if (slice_starts(second, "[")) {
            set_widths(pdf, font, code, second, 1);
            continue;
        }
        size_t last = size_min(to_size(pdf_number(second)), code_count(font) - 1);
        uint16_t width = (uint16_t)to_size(pdf_number(pdf_take(&rest, false)));
        for (; code <= last && peel_spend(pdf->peeler, 1); code++) {
            font->glyphs[code].width = width;
        }
    }
}

void font_load(struct pdf *pdf, struct slice dictionary, struct font *font) {
    struct slice encoding = PDF_GET(pdf, dictionary, "/Encoding");
    *font = (struct font){dictionary.data, slice_is(PDF_GET(pdf, dictionary, "/Subtype"), "/Type0"),
                          550};
    font->glyphs = allocate(code_count(font) * sizeof *font->glyphs);
    peel_spend(pdf->peeler, PRICE_SETUP + code_count(font));
    if (font->is_wide) {
        read_wide_widths(pdf, dictionary, font);
    } else {
        struct slice matrix = pdf_inside(PDF_GET(pdf, dictionary, "/FontMatrix"));
        read_encoding(pdf, encoding, font);
        set_widths(pdf, font, to_size(pdf_number(PDF_GET(pdf, dictionary, "/FirstChar"))),
                   PDF_GET(pdf, dictionary, "/Widths"),
                   matrix.len ? 1000 * pdf_number(pdf_take(&matrix, false)) : 1);
    }
    if (!read_unicode_map(pdf, dictionary, font) && font->is_wide) {
        bool is_unicode = slice_contains(encoding, "UCS2") || slice_contains(encoding, "UTF16");
        map_range(pdf, font, (struct span){0, is_unicode ? 0xffff : 0}, SLICE("<0000>"));
        pdf->has_gaps |= !is_unicode;
    }
}
