/* Peeling encodings off outbound text.
 *
 * A decoder is one function: it finds the stretches of a layer that could be in its encoding, and
 * hands each decoding back as a new layer. Every layer goes to the visitor and to every decoder
 * again, so any nesting works in any carrier. A wrong guess decodes to noise, in which the next
 * round finds nothing. The allowance of work bounds what crafted input costs. */
#pragma once

#include "base/buffer.h"
#include "base/byteset.h"
#include "base/work.h"

enum decoder_trait {
    READS_TEXT = 1, /* it is given the runs of text in a layer, and not the layer whole */
    IS_ESCAPE = 2,  /* it leaves most of a text as it is */
    /* Base64 and base32 hold no spaces, so the percent branch sees all of them that this could. */
    SKIPS_BASE64 = 4,
};

/* Constant, name in findings, decoder, traits. With decode_nothing, the row above finds it too. */
#define ENCODINGS(X)                                                    \
    X(HEX, "hex", decode_hex, READS_TEXT)                               \
    X(BASE64, "base64", decode_base64, READS_TEXT)                      \
    X(BASE32, "base32", decode_nothing, 0)                              \
    X(PERCENT, "percent", decode_percent, READS_TEXT | IS_ESCAPE)       \
    X(FORM, "form", decode_form, READS_TEXT | IS_ESCAPE | SKIPS_BASE64) \
    X(JSON, "json", decode_json, READS_TEXT | IS_ESCAPE)                \
    X(GZIP, "gzip", decode_deflate, 0)                                  \
    X(ZLIB, "zlib", decode_nothing, 0)

#define X(constant, name, decode, traits) ENCODING_##constant,
enum encoding { ENCODINGS(X) ENCODING_COUNT };
#undef X

enum {
    MAX_LAYERS = 4,      /* three of the sender's, inside the carrier's own escapes */
    SHORTEST_PROOF = 16, /* bytes of a whole reply */
    SHORTEST_CREDENTIAL = 8,
    LEAST_DISTINCT = 8, /* text with fewer different bytes proves nothing */
};

/* The encodings that were undone, outermost first. */
struct encodings {
    uint8_t count;
    uint8_t list[MAX_LAYERS];
};

struct layer {
    struct slice bytes;
    struct slice source; /* the stretch of the layer above that it came from */
    struct encodings encodings;
    bool is_text;    /* as a whole; otherwise text is looked for inside */
    unsigned barred; /* encodings, as bits, that another branch covers */
};

struct peel_visitor {
    void (*bytes)(void *context, const struct layer *layer);
    void (*text)(void *context, const struct layer *layer, struct slice text);
    void *context;
};

struct peel_bounds {
    size_t shortest;  /* bytes; nothing shorter is worth decoding */
    size_t inflation; /* how many bytes one compressed stream may yield */
    struct allowance *allowance;
    bool is_shallow;        /* one encoding, under escapes or not, and no more */
    bool follows_streams;   /* the caller goes on with `open_stream` */
    struct encodings outer; /* that the caller has undone already */
};

/* Scratch space for one thread; all zeros to start. */
struct peeler {
    struct peel_visitor visitor;
    struct peel_bounds bounds;
    struct buffer output[MAX_LAYERS], digits[MAX_LAYERS];
    struct z_stream_s *zlib;
    bool is_out;     /* of work */
    bool wants_more; /* the text ended inside a compressed stream */
    /* The rest of the text, from a compressed stream that stands in it as it is, and was not
     * inflated to its end. */
    struct slice open_stream;
};

void peel(struct peeler *peeler, struct slice text, struct peel_bounds bounds,
          struct peel_visitor visitor);
void peeler_free(struct peeler *peeler);
const char *encoding_name(enum encoding encoding);
/* Whether it leaves most of a text as it is. */
bool encoding_is_escape(enum encoding encoding);

/* For decoders and visitors: false once the allowance is used up. */
bool peel_spend(struct peeler *peeler, size_t work);
/* Frees what has grown large. */
void peeler_trim(struct peeler *peeler);
/* For decoders: an empty buffer for a child of `parent`, and the descent into what it then holds.
 */
struct buffer *peel_output(struct peeler *peeler, const struct layer *parent);
void peel_descend(struct peeler *peeler, const struct layer *parent, enum encoding encoding,
                  struct slice source);

typedef void decoder(struct peeler *peeler, const struct layer *parent, struct slice bytes);
#define X(constant, name, decode, traits) decoder decode;
ENCODINGS(X) /* NOLINT(readability-redundant-declaration): rows share decode_nothing */
#undef X
void decode_deflate_free(struct peeler *peeler);

/* The escapes by themselves, for comparing text. Each appends to `out`. */
void form_unescape(struct slice text, struct buffer *out);
void json_unescape(struct slice text, struct buffer *out);
void html_unescape(struct slice text, struct buffer *out);
/* Either alphabet, up to the first byte that is no digit. */
void base64_decode(struct slice text, struct buffer *out);
