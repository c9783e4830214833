/* The text of Word, Excel, PowerPoint and OpenDocument files: zip files of XML, in which styles and
 * themes are the same in everybody's. */
#include "files.h"

struct member {
    struct slice name, stream;
    bool is_deflated;
};

static bool next_member(struct slice *rest, struct member *member) {
    enum { DEFLATED = 8 };
    struct reader r = reader_of(slice_from(*rest, slice_find(*rest, SLICE("PK\3\4"))));
    read_skip(&r, 8); /* magic, version, flags */
    member->is_deflated = read_u16(&r, false) == DEFLATED;
    read_skip(&r, 16); /* time, checksum, sizes */
    size_t name_len = read_u16(&r, false);
    size_t extra_len = read_u16(&r, false);
    member->name = read_bytes(&r, name_len);
    read_skip(&r, extra_len);
    *rest = r.rest;
    member->stream =
        member->is_deflated ? r.rest : slice_first(r.rest, slice_find(r.rest, SLICE("PK\3\4")));
    return !r.failed;
}

static struct slice unpack(struct peeler *peeler, const struct member *member, struct buffer *xml) {
    if (!member->is_deflated) {
        return member->stream;
    }
    buffer_wipe(xml);
    peeler->undecodable += !inflate_part(peeler, member->stream, false, xml);
    return buffer_slice(xml);
}

static bool has_content(struct slice name) {
    static const char *const starts[] = {
        "word/document",    "word/header",           "word/footer",         "word/footnotes",
        "word/endnotes",    "word/comments",         "xl/worksheets/sheet", "xl/comments",
        "ppt/slides/slide", "ppt/notesSlides/notes", "content.xml"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (slice_starts(name, starts[i])) {
            return true;
        }
    }
    return false;
}

/* A sheet's cells refer to these by number. */
struct shared_strings {
    struct buffer text, ends;
};

static struct slice shared_string(const struct shared_strings *strings, struct slice number) {
    const size_t *ends = (const void *)strings->ends.data;
    uint64_t index;
    if (!slice_to_number(number, 10, &index) || index >= strings->ends.len / sizeof *ends) {
        return NO_BYTES;
    }
    return slice_range(buffer_slice(&strings->text), index ? ends[index - 1] : 0, ends[index]);
}

/* A tag's name without its prefix. */
static struct slice name_of(struct slice tag) {
    tag = slice_from(tag, slice_starts(tag, "/"));
    tag = slice_first(tag, slice_find_any(tag, " /"));
    size_t colon = slice_find_byte(tag, ':');
    return slice_from(tag, colon < tag.len ? colon + 1 : 0);
}

static void add_break(struct slice tag, struct buffer *out) {
    struct slice name = name_of(tag);
    bool is_end = slice_starts(tag, "/") || slice_at(tag, tag.len - 1) == '/';
    if (slice_is(name, "tc") || slice_is(name, "table-cell")) { /* its paragraph ends no row */
        out->len -= is_end && slice_at(buffer_slice(out), out->len - 1) == '\n';
        buffer_add_text(out, is_end ? "\t" : "");
    } else if (is_end && (slice_is(name, "c") || slice_is(name, "tab") || slice_is(name, "s"))) {
        buffer_add_byte(out, slice_is(name, "s") ? ' ' : '\t');
    } else if (is_end &&
               (slice_is(name, "row") || slice_is(name, "tr") || slice_is(name, "table-row"))) {
        buffer_add_text(out, "\n-+-\n"); /* by such a rule, text is known for a table */
    } else if (is_end && (slice_is(name, "p") || slice_is(name, "h") || slice_is(name, "br"))) {
        buffer_add_byte(out, '\n');
    }
}

static void add_text(struct peeler *peeler, struct slice xml, struct shared_strings *strings,
                     struct buffer *out) {
    bool is_shared = false;
    bool is_paid = peel_spend(peeler, xml.len * PRICE_BYTE_DECODED);
    while (is_paid && xml.len && out->len < peeler->bounds.inflation) {
        struct slice text = slice_split(&xml, '<');
        struct slice tag = slice_split(&xml, '>');
        struct slice name = name_of(tag);
        if (is_shared && slice_is(name, "v") && out != &strings->text) {
            buffer_add(out, shared_string(strings, text));
        } else if (!slice_is(name, "f") && !slice_is(name, "instrText") &&
                   !slice_is(name, "posOffset")) {
            html_unescape(text, out);
        }
        is_shared = slice_is(name, "c") ? slice_contains(tag, "t=\"s\"") : is_shared;
        if (slice_is(name, "si") && slice_starts(tag, "/") && out == &strings->text) {
            buffer_add(&strings->ends, slice_make(&out->len, sizeof out->len));
        }
        add_break(tag, out);
    }
}

bool is_office_file(struct slice bytes) {
    return slice_starts(bytes, "PK\3\4") &&
           (slice_contains(slice_first(bytes, 128), "application/vnd.oasis.opendocument") ||
            slice_contains(slice_last(bytes, 64 * KIB), "word/document") ||
            slice_contains(slice_last(bytes, 64 * KIB), "xl/workbook.xml") ||
            slice_contains(slice_last(bytes, 64 * KIB), "ppt/presentation.xml"));
}

void decode_office(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    struct shared_strings strings = {.text.secret = true};
    struct buffer xml = {.secret = true};
    struct buffer *output = peel_output(peeler, parent);
    struct member member;
    for (int pass = 0; pass < 2; pass++) {
        for (struct slice rest = bytes;
             peel_spend(peeler, PRICE_ITEM) && next_member(&rest, &member);) {
            if (pass ? has_content(member.name) : slice_is(member.name, "xl/sharedStrings.xml")) {
                add_text(peeler, unpack(peeler, &member, &xml), &strings,
                         pass ? output : &strings.text);
            }
        }
    }
    buffer_free(&xml);
    buffer_free(&strings.text);
    buffer_free(&strings.ends);
    peel_descend(peeler, parent, ENCODING_ZIP, bytes);
}
