/* The tokenizer for all JSON on the wire.
 *
 * It is tolerant, since such text may be cut short, begin in the middle, have a gap, or stand amid
 * prose. Whatever is not JSON comes out as words. It also takes Python's single quotes, and JSON
 * inside a string, whose quotes have backslashes before them. Tokens point into the text, with
 * their escapes as written, so nothing is copied. */
#pragma once

#include "base/buffer.h"

enum json_kind {
    JSON_OBJECT, /* its opening brace */
    JSON_ARRAY,
    JSON_CLOSE,
    JSON_NAME, /* of a member */
    JSON_STRING,
    JSON_WORD, /* a number, a literal, or something that is no JSON */
};

struct json_token {
    enum json_kind kind;
    struct slice text; /* without quotes */
    size_t depth;      /* how many containers are around it; a bracket is outside its own */
    bool is_cut;       /* the text ended inside this string, and the next token goes on with it */
};

/* Start with json_reader_of(). */
struct json_reader {
    struct slice rest;
    bool enters_strings; /* a string that holds JSON comes out as the tokens of that JSON */
    size_t depth;
    uint64_t objects; /* a bit for each container that is an object, the innermost lowest */
    int last;         /* the last byte that was no white space, which tells what may come next */
    /* Of the open string: */
    int quote;            /* 0 without one */
    size_t quote_slashes; /* before the quote that opened it */
    size_t end_slashes;   /* at the end of the text that has been read */
    bool is_name;
};

static inline struct json_reader json_reader_of(struct slice text) {
    return (struct json_reader){.rest = text, .last = ','};
}

/* False at the end of the text. To stream, then set `rest` to the next piece. */
bool json_next(struct json_reader *reader, struct json_token *token);
/* Bytes were lost before the next piece, so where it begins is not known. */
void json_gap(struct json_reader *reader);

/* For text that is entered in the middle, at a word of interest. */

/* The length of the quote that the text starts with, which may have backslashes before it or be an
 * HTML entity; 0 without one. */
size_t json_quote_len(struct slice text);
/* Whether the text starts with the end of a member's name: a quote, and then a colon. */
bool json_ends_name(struct slice text);
/* The string that the text starts with. False without one, or if a line ends inside it. */
bool json_string_at(struct slice text, struct json_token *token);

/* Where the text has its first double quote that is not escaped, or a line end; else its length. */
size_t json_string_end(struct slice text, bool starts_escaped);

/* Appends what a string's text means. Also undoes \' and \xHH, which Python's repr() adds. */
void json_unescape(struct slice text, struct buffer *out);
