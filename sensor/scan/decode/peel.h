/* Peeling encodings off outbound text.
 *
 * A decoder is one function: it finds the stretches of a layer that could be in its encoding, and
 * hands each decoding back as a new layer. Every layer goes to the visitor and to every decoder
 * again, so any nesting works in any carrier. A wrong guess decodes to noise, in which the next
 * round finds nothing. The allowance of work bounds what crafted input costs. */
#pragma once

#include "base/buffer.h"
#include "base/byteset.h"
#include "base/json.h"
#include "base/work.h"
#include "clues.h"

enum decoder_trait {
    READS_TEXT = 1, /* it is given the runs of text in a layer, and not the layer whole */
    IS_ESCAPE = 2,  /* it leaves most of a text as it is */
    /* Base64 and base32 hold no spaces, so the percent branch sees all of them that this could. */
    SKIPS_BASE64 = 4,
    IS_SCRAMBLE = 8, /* it undoes itself, and any text could be under it */
    NOT_ASCII = 16,  /* it always has bytes that are not printable ASCII */
};

/* The first byte of any escape. */
#define STARTS_ESCAPE(c) \
    ((c) == '%' || (c) == '+' || (c) == '\\' || (c) == '&' || (c) == '=' || (c) >= 0xc2)

/* Constant, name in findings, decoder, traits. With decode_nothing, the row above finds it too. */
#define ENCODINGS(X)                                                                         \
    X(HEX, "hex", decode_hex, READS_TEXT)                                                    \
    X(BASE64, "base64", decode_base64, READS_TEXT)                                           \
    X(BASE32, "base32", decode_nothing, 0)                                                   \
    X(DECIMAL, "decimal", decode_listed, READS_TEXT)                                         \
    X(PERCENT, "percent", decode_percent, READS_TEXT | IS_ESCAPE)                            \
    X(FORM, "form", decode_form, READS_TEXT | IS_ESCAPE | SKIPS_BASE64)                      \
    X(JSON, "json", decode_json, READS_TEXT | IS_ESCAPE)                                     \
    X(HTML, "html", decode_html, READS_TEXT | IS_ESCAPE)                                     \
    X(QUOTED_PRINTABLE, "quoted-printable", decode_quoted_printable, READS_TEXT | IS_ESCAPE) \
    X(ZERO_WIDTH, "zero-width", decode_zero_width, READS_TEXT | IS_ESCAPE | NOT_ASCII)       \
    X(UTF16, "utf-16", decode_utf16, NOT_ASCII)                                              \
    X(GZIP, "gzip", decode_deflate, NOT_ASCII)                                               \
    X(ZLIB, "zlib", decode_nothing, 0)                                                       \
    X(BZIP2, "bzip2", decode_archives, NOT_ASCII)                                            \
    X(XZ, "xz", decode_nothing, 0)                                                           \
    X(ZIP, "zip", decode_nothing, 0)                                                         \
    X(SNAPPY, "snappy", decode_snappy, NOT_ASCII)                                            \
    X(PDF, "pdf", decode_pdf, NOT_ASCII)                                                     \
    X(XOR, "xor", decode_scrambles, IS_SCRAMBLE)                                             \
    X(REVERSED, "reversed", decode_nothing, IS_SCRAMBLE)                                     \
    X(ROT13, "rot13", decode_nothing, IS_SCRAMBLE)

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
    bool is_text;      /* as a whole; otherwise text is looked for inside */
    unsigned barred;   /* encodings, as bits, that another branch covers */
    bool is_printable; /* all of it is printable ASCII or white space */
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
    bool is_shallow;      /* one encoding, under escapes or not, and no more */
    bool is_file;         /* as in files.h: the visitor gets the innermost layers, as bytes alone */
    bool follows_streams; /* the caller goes on with `open_stream` */
    struct encodings outer;    /* that the caller has undone already */
    const struct clues *clues; /* optional */
    size_t shortest_base64;    /* optional: a higher bound for base64 and base32, which spares names
                                  too */
};

/* Scratch space for one thread; all zeros to start. */
struct peeler {
    struct peel_visitor visitor;
    struct peel_bounds bounds;
    struct buffer output[MAX_LAYERS], digits[MAX_LAYERS];
    struct z_stream_s *zlib;
    unsigned suggested[MAX_LAYERS + 1];    /* encodings, as bits, for the layer at each depth */
    uint8_t suggested_key[MAX_LAYERS + 1]; /* of XOR, likewise; 0 without one */
    size_t undecodable; /* archives in the text that are damaged, encrypted or of an unknown kind */
    bool is_out;        /* of work */
    bool wants_more;    /* the text ended inside a compressed stream */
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

/* Whether any of them hides the text from a reader, as escapes do not. */
bool encodings_disguise(const struct encodings *undone);

/* For visitors: has the layer reversed, or its ROT13 undone, and so too without its escapes. */
void peel_suggest(struct peeler *peeler, const struct layer *layer, enum encoding encoding);
/* For visitors: the guesses at a key of XOR that would make text of the layer. Start with zeros. */
struct xor_guess {
    uint8_t key;
    struct slice text; /* a sample of the layer, with that key undone */
    uint8_t room[64];
    size_t at, step, samples;
    unsigned quarters;
};
bool peel_next_xor_guess(struct peeler *peeler, const struct layer *layer, struct xor_guess *guess);
/* Whether the layer's encodings leave room for another. */
bool peel_may_descend(const struct peeler *peeler, const struct layer *layer);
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
/* How much a compressed stream may yield on half of the work that is left. */
size_t peel_spare_bytes(const struct peeler *peeler);
/* Drops what unpacked text repeats. False if it also had to be cut, to leave work for what follows.
 */
bool peel_afford_unpacked(struct peeler *peeler, struct buffer *output, size_t packed_len);
/* Appends a stream that is part of a file, raw or in gzip or zlib. Returns its length, or 0 if it
 * does not end well. */
size_t inflate_part(struct peeler *peeler, struct slice stream, bool has_header,
                    struct buffer *out);
void inflate_zip_member(struct peeler *peeler, const struct layer *parent, struct slice stream);
/* For a run of base64's digits, which may be hex too. */
decoder decode_scrambled_digits;
/* Whether base64 or hex decodes to text, or to the start of a compressed stream. */
bool digits_start_data(struct slice digits);

/* The scrambles by themselves, for samples. Each appends to `out`. */
void reverse_bytes(struct slice text, struct buffer *out);
void reverse_characters(struct slice text, struct buffer *out);
void rotate_letters(struct slice text, struct buffer *out);
void rotate_in_place(uint8_t *bytes, size_t len);
bool is_ascii(struct slice text);

/* The escapes by themselves, for comparing text. Each appends to `out`. */
void form_unescape(struct slice text, struct buffer *out);
void html_unescape(struct slice text, struct buffer *out);
/* Either alphabet, up to the first byte that is no digit. */
void base64_decode(struct slice text, struct buffer *out);
