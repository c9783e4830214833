/* What a font's codes stand for, and how wide they are. */
#pragma once

#include "objects.h"

struct glyph {
    uint8_t text[6]; /* UTF-8, ended by a zero if it is shorter */
    uint16_t width;  /* in thousandths of the font's size; 0 if it is not given */
};

struct font {
    const uint8_t *source; /* its dictionary */
    bool is_wide;          /* a code has two bytes */
    uint16_t usual_width;
    struct glyph *glyphs; /* by code; the caller frees them */
};

void font_load(struct pdf *pdf, struct slice dictionary, struct font *font);
