/* UTF-8, a character at a time. */
#pragma once

#include "base/buffer.h"

/* The length of the character that starts `text`, or 0 if that is not valid UTF-8 (RFC 3629). */
static inline size_t utf8_peek(struct slice text, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int lead = slice_at(text, 0);
    *code = (uint32_t)lead;
    if (lead < 0xc2 || lead > 0xf4) {
        return lead >= 0 && lead < 0x80;
    }
    size_t len = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    *code &= 0x7fU >> len;
    for (size_t i = 1; i < len; i++) {
        int next = slice_at(text, i);
        if (next < 0x80 || next > 0xbf) {
            return 0;
        }
        *code = *code << 6 | ((uint32_t)next & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[len] && *code <= 0x10ffff && !is_surrogate ? len : 0;
}

/* Writes up to four bytes, and returns how many. */
static inline size_t utf8_encode(uint32_t code, uint8_t *out) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t followers = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (uint8_t)(leads[followers] | code >> 6 * followers);
    for (size_t i = 1; i <= followers; i++) {
        out[i] = (uint8_t)(0x80 | (code >> 6 * (followers - i) & 0x3f));
    }
    return followers + 1;
}

static inline void utf8_add(struct buffer *out, uint32_t code) {
    uint8_t bytes[4];
    buffer_add(out, slice_make(bytes, utf8_encode(code, bytes)));
}
