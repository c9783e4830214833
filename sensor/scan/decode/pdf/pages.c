/* The text of a PDF's pages, in the order in which it is drawn. A file seldom has spaces or line
 * ends, so those are made from where the text stands. */
#include <stdlib.h>

#include "fonts.h"

enum { FONTS_KEPT = 32, MOST_OPERANDS = 6, MOST_DEPTH = 4, MOST_PARENTS = 16 };

/* Gaps, in parts of the font's size. */
#define WORD_GAP 0.17
#define COLUMN_GAP 1.5

struct typesetter {
    struct pdf pdf;
    struct buffer *out, codes;
    struct font fonts[FONTS_KEPT];
    size_t font_count;
    const struct font *font;
    double size, scale, spacing;
    double line_x, line_y, x; /* where the line starts, and where the next glyph goes */
    double last_x, last_y;    /* where the latest one ended */
};

static bool has_room(const struct typesetter *t) {
    return !t->pdf.peeler->is_out && t->out->len < t->pdf.peeler->bounds.inflation;
}

static void choose_font(struct typesetter *t, struct slice resources, struct slice name) {
    struct slice dictionary =
        pdf_resolve(&t->pdf, pdf_member(&t->pdf, PDF_GET(&t->pdf, resources, "/Font"), name));
    for (size_t i = 0; i < size_min(t->font_count, FONTS_KEPT); i++) {
        if (t->fonts[i].source == dictionary.data) {
            t->font = &t->fonts[i];
            return;
        }
    }
    struct font *font = &t->fonts[t->font_count++ % FONTS_KEPT];
    free(font->glyphs);
    font_load(&t->pdf, dictionary, font);
    t->font = font;
}

static double distance(double a, double b) {
    return a > b ? a - b : b - a;
}

static void mark_gap(struct typesetter *t) {
    double em = distance(t->size * t->scale, 0);
    double gap = t->x - t->last_x;
    if (distance(t->line_y, t->last_y) > em / 2) {
        buffer_add_byte(t->out, '\n');
    } else if (distance(gap, 0) > COLUMN_GAP * em) {
        buffer_add_byte(t->out, '\t');
    } else if (gap > WORD_GAP * em) {
        buffer_add_byte(t->out, ' ');
    }
}

static void show(struct typesetter *t, struct slice string) {
    t->codes.len = 0;
    pdf_string(string, &t->codes);
    if (!t->font || !t->codes.len) {
        return;
    }
    mark_gap(t);
    for (struct reader r = reader_of(buffer_slice(&t->codes)); r.rest.len && !r.failed;) {
        const struct glyph *glyph =
            &t->font->glyphs[t->font->is_wide ? read_be16(&r) : read_u8(&r)];
        buffer_add(t->out,
                   slice_make(glyph->text, strnlen((const char *)glyph->text, sizeof glyph->text)));
        t->x +=
            ((glyph->width ? glyph->width : t->font->usual_width) * t->size / 1000 + t->spacing) *
            t->scale;
    }
    t->last_x = t->x;
    t->last_y = t->line_y;
}

/* A string, or a list of strings with steps back between them. */
static void show_all(struct typesetter *t, struct slice value) {
    for (struct slice rest = slice_starts(value, "[") ? pdf_inside(value) : value; rest.len;) {
        struct slice item = pdf_take(&rest, false);
        if (is_one_of(slice_at(item, 0), "(<")) {
            show(t, item);
        } else {
            t->x -= pdf_number(item) * t->size * t->scale / 1000;
        }
    }
}

/* `last` is the last operand, with the others before it. */
static void move(struct typesetter *t, struct slice word, const struct slice *last) {
    if (slice_is(word, "BT")) {
        t->scale = 1;
        t->line_x = t->line_y = 0;
    } else if (slice_is(word, "Tm")) {
        t->scale = distance(pdf_number(last[-5]), 0) + distance(pdf_number(last[-4]), 0);
        t->line_x = pdf_number(last[-1]);
        t->line_y = pdf_number(last[0]);
    } else if (slice_is(word, "Td")) { /* or TD */
        t->line_x += pdf_number(last[-1]) * t->scale;
        t->line_y += pdf_number(last[0]) * t->scale;
    } else if (slice_is(word, "T*") || slice_is(word, "'") || slice_is(word, "\"")) {
        t->line_y -= t->size * t->scale;
    } else {
        return;
    }
    t->x = t->line_x;
}

static void draw(struct typesetter *t, struct slice contents, struct slice resources, size_t depth);

static void obey(struct typesetter *t, struct slice word, const struct slice *last,
                 struct slice resources, size_t depth) {
    move(t, word, last);
    if (slice_is(word, "Tj") || slice_is(word, "'") || slice_is(word, "\"")) { /* or TJ */
        show_all(t, *last);
    } else if (slice_is(word, "Tf")) {
        choose_font(t, resources, last[-1]);
        t->size = pdf_number(*last);
    } else if (slice_is(word, "Tc")) {
        t->spacing = pdf_number(*last);
    } else if (slice_is(word, "Do") && depth < MOST_DEPTH) {
        struct slice form = pdf_member(&t->pdf, PDF_GET(&t->pdf, resources, "/XObject"), *last);
        struct slice own = PDF_GET(&t->pdf, pdf_resolve(&t->pdf, form), "/Resources");
        if (slice_is(PDF_GET(&t->pdf, pdf_resolve(&t->pdf, form), "/Subtype"), "/Form")) {
            draw(t, form, own.len ? own : resources, depth + 1);
        }
    }
}

/* `contents` names a stream, or lists some that are read as one. */
static void draw(struct typesetter *t, struct slice contents, struct slice resources,
                 size_t depth) {
    struct buffer program = {.secret = true};
    struct slice operands[MOST_OPERANDS] = {{0}};
    struct slice list = pdf_resolve(&t->pdf, contents);
    for (list = slice_starts(list, "[") ? pdf_inside(list) : contents; list.len && has_room(t);) {
        pdf_stream(&t->pdf, pdf_object(&t->pdf, pdf_take(&list, true)), &program);
        buffer_add_byte(&program, '\n');
    }
    peel_spend(t->pdf.peeler, program.len * PRICE_BYTE_PARSED);
    for (struct slice rest = buffer_slice(&program); rest.len && has_room(t);) {
        struct slice word = pdf_take(&rest, false);
        if (slice_is(word, "ID")) { /* an image's bytes follow */
            slice_take(&rest, slice_find(rest, SLICE("\nEI")));
        } else if (is_upper(slice_at(word, 0)) || is_one_of(slice_at(word, 0), "'\"")) {
            obey(t, word, &operands[MOST_OPERANDS - 1], resources, depth);
        }
        memmove(operands, operands + 1, sizeof operands - sizeof *operands);
        operands[MOST_OPERANDS - 1] = word;
    }
    buffer_free(&program);
}

static void draw_page(struct typesetter *t, struct slice page) {
    struct slice resources = NO_BYTES;
    struct slice node = page;
    for (size_t n = 0; n < MOST_PARENTS && node.len && !resources.len; n++) {
        resources = PDF_GET(&t->pdf, node, "/Resources");
        node = PDF_GET(&t->pdf, node, "/Parent");
    }
    draw(t, pdf_member(&t->pdf, page, SLICE("/Contents")), resources, 0);
    buffer_add_byte(t->out, '\n');
}

/* Its fonts may stand at its end, so a file that is being sent is waited for, as far as it fits. */
void decode_pdf(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    struct slice file = slice_from(bytes, slice_find(bytes, SLICE("%PDF-")));
    if (!file.len) {
        return;
    }
    bool is_whole = slice_contains(slice_last(file, 4 * KIB), "%%EOF");
    peeler->wants_more |= !is_whole && bytes.len * 2 <= peeler->bounds.inflation;
    struct typesetter t = {.out = peel_output(peeler, parent), .codes.secret = true, .scale = 1};
    pdf_open(&t.pdf, peeler, file);
    const struct pdf_object *objects = (const void *)t.pdf.objects.data;
    for (size_t i = 0; i < t.pdf.objects.len / sizeof *objects && has_room(&t); i++) {
        if (slice_is(pdf_member(&t.pdf, objects[i].value, SLICE("/Type")), "/Page")) {
            draw_page(&t, objects[i].value);
        }
    }
    bool is_last_look = is_whole || !peeler->wants_more || peeler->bounds.is_file;
    peeler->undecodable += is_last_look && (t.pdf.has_gaps || !is_whole || !has_room(&t) ||
                                            !slice_trim(buffer_slice(t.out)).len);
    for (size_t i = 0; i < FONTS_KEPT; i++) {
        free(t.fonts[i].glyphs);
    }
    buffer_free(&t.codes);
    pdf_close(&t.pdf);
    peel_descend(peeler, parent, ENCODING_PDF, file);
}
