/* The objects of a PDF file (ISO 32000). They are found by their headings, not by the file's own
 * table, so a file that is cut or damaged gives what it has. A value is the text that spells it. */
#pragma once

#include "scan/decode/peel.h"

struct pdf_object {
    uint32_t number, place;
    struct slice value, stream;
};

struct pdf {
    struct peeler *peeler;
    struct buffer objects; /* by number, and then by place */
    struct buffer *packs;  /* the object streams, unpacked */
    size_t pack_count, pack_bytes;
    bool has_gaps; /* some of its text cannot be had */
};

void pdf_open(struct pdf *pdf, struct peeler *peeler, struct slice file);
void pdf_close(struct pdf *pdf);

/* The next value or keyword; empty at the end. With `has_references`, `1 0 R` is one value. */
struct slice pdf_take(struct slice *rest, bool has_references);
/* What stands between the brackets of an array, a dictionary or a string. */
struct slice pdf_inside(struct slice value);
double pdf_number(struct slice value);
/* Appends the bytes of a string of either kind. */
void pdf_string(struct slice value, struct buffer *out);

/* The object that a reference names; NULL for any other value. */
const struct pdf_object *pdf_object(struct pdf *pdf, struct slice reference);
/* The value itself, or that of the object which it names. */
struct slice pdf_resolve(struct pdf *pdf, struct slice value);
/* A member of a dictionary, unresolved; empty if there is none. `name` has its slash. */
struct slice pdf_member(struct pdf *pdf, struct slice dictionary, struct slice name);
#define PDF_GET(pdf, dictionary, name) pdf_resolve(pdf, pdf_member(pdf, dictionary, SLICE(name)))
/* Appends the object's stream without its filters. Takes NULL too. */
void pdf_stream(struct pdf *pdf, const struct pdf_object *object, struct buffer *out);
