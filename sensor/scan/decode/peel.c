#include "peel.h"

#include "files.h"
#include "scan/repeats.h"

#define BIT(encoding) (1U << (encoding))
#define IS_NO_CONTROL(c) ((c) >= ' ' || IN_RANGE(c, '\t', '\r') || (c) == 0x1b)

void decode_nothing(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    (void)peeler;
    (void)parent;
    (void)bytes;
}

#define X(constant, name, decode, traits) {name, traits},
static const struct {
    const char *name;
    unsigned traits;
} encodings[ENCODING_COUNT] = {ENCODINGS(X)};
#undef X

const char *encoding_name(enum encoding encoding) {
    return encodings[encoding].name;
}

bool encoding_is_escape(enum encoding encoding) {
    return encodings[encoding].traits & IS_ESCAPE;
}

bool encodings_disguise(const struct encodings *undone) {
    for (size_t i = 0; i < undone->count; i++) {
        if (!encoding_is_escape(undone->list[i])) {
            return true;
        }
    }
    return false;
}

void peel_suggest(struct peeler *peeler, const struct layer *layer, enum encoding encoding) {
    peeler->suggested[layer->encodings.count] |= BIT(encoding);
}

size_t peel_spare_bytes(const struct peeler *peeler) {
    return work_available(peeler->bounds.allowance) / 2 / PRICE_BYTE_PARSED;
}

bool peel_afford_unpacked(struct peeler *peeler, struct buffer *output, size_t packed_len) {
    /* A file that was read may hold others, whose lines must stay where they are. */
    if (peeler->bounds.is_file || !is_repetitive(packed_len + 64, output->len)) {
        return true;
    }
    work_charge(peeler->bounds.allowance, output->len * PRICE_BYTE_COPIED);
    output->len = repeats_drop(output->data, output->len);
    size_t spare = work_available(peeler->bounds.allowance) * 2 / 3 / PRICE_BYTE_EXAMINED;
    size_t cut = size_less(output->len, size_max(spare, (packed_len + 64) * USUAL_RATIO));
    output->len -= cut;
    explicit_bzero(output->data + output->len, cut);
    return !cut;
}

bool peel_spend(struct peeler *peeler, size_t work) {
    peeler->is_out = peeler->is_out || !work_spend(peeler->bounds.allowance, work);
    return !peeler->is_out;
}

/* Judged by its start, which may be in the middle of a character. */
static bool looks_like_utf8(struct slice bytes) {
    struct slice start = slice_range(bytes, 4, 48);
    for (size_t i = 0; i + 1 < start.len; i++) {
        int c = start.data[i];
        bool next_continues = (start.data[i + 1] & 0xc0) == 0x80;
        if (c < '\t' || (c < 0x80 && next_continues) || (c >= 0xc0 && !next_continues)) {
            return false;
        }
    }
    return true;
}

bool peel_may_descend(const struct peeler *peeler, const struct layer *layer) {
    size_t depth = layer->encodings.count - peeler->bounds.outer.count;
    return layer->encodings.count < MAX_LAYERS &&
           (!peeler->bounds.is_shallow || depth == 0 ||
            (depth == 1 && encoding_is_escape(layer->encodings.list[layer->encodings.count - 1])));
}

static ALWAYS_INLINE void run_decoders(struct peeler *peeler, const struct layer *layer,
                                       struct slice bytes, bool on_text) {
    if (!peel_may_descend(peeler, layer)) {
        return;
    }
    static const struct byteset marks = BYTESET(STARTS_ESCAPE);
    bool has_marks = on_text && byteset_next_run(&marks, bytes, 1, &(struct span){0});
    /* One decoder finds all scrambles, so it minds the bars itself. */
#define X(constant, name, decode, traits)                                                       \
    if ((decode) != decode_nothing && (bool)((traits)&READS_TEXT) == on_text &&                 \
        (has_marks || !((traits)&IS_ESCAPE)) && !((traits)&NOT_ASCII && layer->is_printable) && \
        ((traits)&IS_SCRAMBLE || !(layer->barred & BIT(ENCODING_##constant)))) {                \
        (decode)(peeler, layer, bytes);                                                         \
    }
    ENCODINGS(X)
#undef X
}

static void explore_text(struct peeler *peeler, const struct layer *layer, struct slice text) {
    if (peel_spend(peeler, text.len * PRICE_BYTE_DECODED + PRICE_CALL)) {
        peeler->visitor.text(peeler->visitor.context, layer, text);
        run_decoders(peeler, layer, text, true);
    }
}

static void explore(struct peeler *peeler, struct layer *layer) {
    if (layer->bytes.len < peeler->bounds.shortest ||
        !peel_spend(peeler, layer->bytes.len * PRICE_BYTE_SCANNED + PRICE_CALL)) {
        return;
    }
    if (peeler->bounds.is_file) {
        if (!file_unpack(peeler, layer)) {
            peeler->visitor.bytes(peeler->visitor.context, layer);
        }
        return;
    }
    layer->is_printable = layer->is_text && byteset_has_all(&text_bytes, layer->bytes);
    peeler->suggested_key[layer->encodings.count] = 0;
    peeler->visitor.bytes(peeler->visitor.context, layer);
    if (layer->is_printable) {
        explore_text(peeler, layer, layer->bytes);
    } else {
        /* No escape leaves a control byte as it is, so a compressed stream is not unescaped. */
        static const struct byteset no_controls = BYTESET(IS_NO_CONTROL);
        const struct byteset *in_text = layer->is_text ? &no_controls : &text_bytes;
        for (struct span run = {0};
             byteset_next_run(in_text, layer->bytes, peeler->bounds.shortest, &run);) {
            explore_text(peeler, layer, span_of(layer->bytes, run));
        }
    }
    run_decoders(peeler, layer, layer->bytes, false);
}

struct buffer *peel_output(struct peeler *peeler, const struct layer *parent) {
    struct buffer *output = &peeler->output[parent->encodings.count];
    output->len = 0;
    return output;
}

void peel_descend(struct peeler *peeler, const struct layer *parent, enum encoding encoding,
                  struct slice source) {
    struct buffer *output = &peeler->output[parent->encodings.count];
    struct layer layer = {buffer_slice(output), source, parent->encodings, false, 0};
    layer.encodings.list[layer.encodings.count++] = (uint8_t)encoding;
    unsigned traits = encodings[encoding].traits;
    layer.is_text = traits & IS_ESCAPE || looks_like_utf8(layer.bytes);
    layer.barred = (traits & SKIPS_BASE64 ? BIT(ENCODING_BASE64) : 0) |
                   (traits & IS_SCRAMBLE ? BIT(encoding) : 0) |
                   (traits & (IS_ESCAPE | IS_SCRAMBLE) ? parent->barred : 0);
    peeler->suggested[layer.encodings.count] =
        traits & IS_ESCAPE ? peeler->suggested[parent->encodings.count] : 0;
    explore(peeler, &layer);
    if (output->len) {
        explicit_bzero(output->data, output->len);
    }
}

void peel(struct peeler *peeler, struct slice text, struct peel_bounds bounds,
          struct peel_visitor visitor) {
    peeler->visitor = visitor;
    peeler->bounds = bounds;
    peeler->is_out = peeler->wants_more = false;
    peeler->open_stream = NO_BYTES;
    peeler->undecodable = peeler->suggested[bounds.outer.count] = 0;
    explore(peeler, &(struct layer){text, text, bounds.outer, true});
}

void peeler_trim(struct peeler *peeler) {
    for (size_t i = 0; i < MAX_LAYERS; i++) {
        buffer_trim(&peeler->output[i]);
        buffer_trim(&peeler->digits[i]);
    }
}

void peeler_free(struct peeler *peeler) {
    for (size_t i = 0; i < MAX_LAYERS; i++) {
        buffer_free(&peeler->output[i]);
        buffer_free(&peeler->digits[i]);
    }
    decode_deflate_free(peeler);
}
