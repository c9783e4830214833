#include "objects.h"

#include <stdlib.h>

enum { MOST_OBJECTS = 1 << 18, MOST_PACKS = 4096, MOST_FILTERS = 3 };

static size_t count_of(const struct pdf *pdf) {
    return pdf->objects.len / sizeof(struct pdf_object);
}

static struct pdf_object *objects_of(const struct pdf *pdf) {
    return (struct pdf_object *)(void *)pdf->objects.data;
}

static uint32_t whole_number(struct slice value) {
    double number = pdf_number(value);
    return number > 0 && number < UINT32_MAX ? (uint32_t)number : 0;
}

const struct pdf_object *pdf_object(struct pdf *pdf, struct slice reference) {
    if (!is_digit(slice_at(reference, 0)) || slice_at(reference, reference.len - 1) != 'R' ||
        !peel_spend(pdf->peeler, PRICE_CALL)) {
        return NULL;
    }
    uint32_t number = whole_number(reference);
    size_t low = 0;
    for (size_t high = count_of(pdf); low < high;) {
        size_t middle = (low + high) / 2;
        if (objects_of(pdf)[middle].number <= number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low && objects_of(pdf)[low - 1].number == number ? &objects_of(pdf)[low - 1] : NULL;
}

struct slice pdf_resolve(struct pdf *pdf, struct slice value) {
    const struct pdf_object *object = pdf_object(pdf, value);
    return object ? object->value : value;
}

struct slice pdf_member(struct pdf *pdf, struct slice dictionary, struct slice name) {
    bool is_paid = slice_starts(dictionary, "<<") &&
                   peel_spend(pdf->peeler, dictionary.len * PRICE_BYTE_DECODED);
    for (struct slice rest = pdf_inside(dictionary); is_paid && rest.len;) {
        struct slice key = pdf_take(&rest, false);
        struct slice value = pdf_take(&rest, true);
        if (slice_equal(key, name)) {
            return value;
        }
    }
    return NO_BYTES;
}

static void add_ascii85(struct slice text, struct buffer *out) {
    uint32_t group = 0;
    size_t count = 0;
    text = slice_first(text, slice_find_byte(text, '~'));
    for (size_t i = 0; i < text.len || count; i++) {
        int c = i < text.len ? slice_at(text, i) : 'u';
        if (c == 'z' || IN_RANGE(c, '!', 'u')) {
            group = c == 'z' ? 0 : group * 85 + (uint32_t)(c - '!');
            count = c == 'z' ? 5 : count + 1;
        }
        if (count == 5) {
            uint8_t bytes[] = {(uint8_t)(group >> 24), (uint8_t)(group >> 16),
                               (uint8_t)(group >> 8), (uint8_t)group};
            buffer_add(out, slice_make(bytes, 4 - size_less(i + 1, text.len)));
            group = 0;
            count = 0;
        }
    }
}

static void undo_filter(struct pdf *pdf, struct slice name, struct slice bytes,
                        struct buffer *out) {
    if (slice_is(name, "/FlateDecode")) {
        inflate_part(pdf->peeler, bytes, true, out);
    } else if (slice_is(name, "/ASCII85Decode")) {
        add_ascii85(bytes, out);
    } else {
        pdf->has_gaps = true;
    }
}

void pdf_stream(struct pdf *pdf, const struct pdf_object *object, struct buffer *out) {
    if (!object || out->len > pdf->peeler->bounds.inflation ||
        !peel_spend(pdf->peeler, PRICE_ITEM + object->stream.len * PRICE_BYTE_DECODED)) {
        return;
    }
    struct slice filters = pdf_inside(PDF_GET(pdf, object->value, "/Filter"));
    struct buffer steps[MOST_FILTERS];
    struct slice bytes = object->stream;
    size_t count = 0;
    for (struct slice name; count < MOST_FILTERS && (name = pdf_take(&filters, false)).len;
         count++) {
        steps[count] = (struct buffer){.secret = true};
        undo_filter(pdf, name, bytes, &steps[count]);
        bytes = buffer_slice(&steps[count]);
    }
    buffer_add(out, bytes);
    while (count) {
        buffer_free(&steps[--count]);
    }
}

static void add_object(struct pdf *pdf, struct pdf_object object) {
    pdf->has_gaps |= count_of(pdf) == MOST_OBJECTS;
    if (count_of(pdf) < MOST_OBJECTS &&
        peel_spend(pdf->peeler, PRICE_ITEM + object.value.len * PRICE_BYTE_DECODED)) {
        buffer_add(&pdf->objects, slice_make(&object, sizeof object));
    }
}

/* An object stream starts with the number and the offset of each object in it. */
static void add_pack(struct pdf *pdf, const struct pdf_object *object) {
    if (pdf->pack_count == MOST_PACKS || pdf->pack_bytes > pdf->peeler->bounds.inflation) {
        pdf->has_gaps = true;
        return;
    }
    pdf->packs = pdf->packs ? pdf->packs : allocate(MOST_PACKS * sizeof *pdf->packs);
    struct buffer *pack = &pdf->packs[pdf->pack_count++];
    pack->secret = true;
    pdf_stream(pdf, object, pack);
    pdf->pack_bytes += pack->len;
    struct slice values = buffer_slice(pack);
    struct slice list =
        slice_take(&values, whole_number(pdf_member(pdf, object->value, SLICE("/First"))));
    for (struct slice number; !pdf->peeler->is_out && (number = pdf_take(&list, false)).len;) {
        struct slice rest = slice_from(values, whole_number(pdf_take(&list, false)));
        size_t had = rest.len;
        add_object(pdf,
                   (struct pdf_object){whole_number(number), object->place, pdf_take(&rest, true)});
        peel_spend(pdf->peeler, had - rest.len);
    }
}

/* The number in `12 0 `, with which the text ends; 0 if it does not. */
static uint32_t heading_number(struct slice before) {
    before = slice_last(before, 24);
    for (int word = 0; word < 2; word++) {
        before = slice_trim(before);
        size_t start = before.len;
        while (is_digit(slice_at(before, start - 1))) {
            start--;
        }
        if (word || start == before.len) {
            return whole_number(slice_from(before, start));
        }
        before.len = start;
    }
    return 0;
}

static struct slice take_stream(struct slice *rest) {
    size_t at = slice_find(slice_first(*rest, 16), SLICE("stream"));
    if (at >= size_min(rest->len, 16)) {
        return NO_BYTES;
    }
    slice_take(rest, at + strlen("stream"));
    slice_take(rest, slice_starts(*rest, "\r\n") ? 2 : 1);
    return slice_take(rest, slice_find(*rest, SLICE("endstream")));
}

static int by_number(const void *a, const void *b) {
    const struct pdf_object *left = a;
    const struct pdf_object *right = b;
    return left->number != right->number
               ? (left->number > right->number) - (left->number < right->number)
               : (left->place > right->place) - (left->place < right->place);
}

void pdf_open(struct pdf *pdf, struct peeler *peeler, struct slice file) {
    struct pdf unsorted = {peeler}; /* in it no reference resolves, and none needs to yet */
    *pdf = unsorted;
    for (struct slice rest = file; rest.len && peel_spend(peeler, PRICE_STEP);) {
        uint32_t number = heading_number(slice_take(&rest, slice_find(rest, SLICE("obj"))));
        if (slice_take(&rest, strlen("obj")).len && number) {
            struct pdf_object object = {number, (uint32_t)(file.len - rest.len)};
            object.value = pdf_take(&rest, true);
            object.stream = slice_starts(object.value, "<<") ? take_stream(&rest) : NO_BYTES;
            add_object(pdf, object);
            if (object.stream.len &&
                slice_is(pdf_member(&unsorted, object.value, SLICE("/Type")), "/ObjStm")) {
                add_pack(pdf, &object);
            }
        }
    }
    if (count_of(pdf)) {
        qsort(pdf->objects.data, count_of(pdf), sizeof(struct pdf_object), by_number);
    }
}

void pdf_close(struct pdf *pdf) {
    while (pdf->pack_count) {
        buffer_free(&pdf->packs[--pdf->pack_count]);
    }
    free(pdf->packs);
    buffer_free(&pdf->objects);
}
