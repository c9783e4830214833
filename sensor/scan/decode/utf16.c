/* UTF-16 in either byte order, found by the zero bytes of its ASCII characters, or because a
 * decoded layer begins with it. */
#include "peel.h"
#include "scan/character.h"

enum { FIRST_WIDE = 0x0f00, LEAST_WIDE_UNITS = 24 };

struct units {
    struct slice bytes;
    size_t high; /* which byte of a unit is the high one */
};

/* 0 beyond the end. */
static uint32_t unit_at(struct units units, size_t at) {
    int high = slice_at(units.bytes, at + units.high);
    int low = slice_at(units.bytes, at + 1 - units.high);
    return high < 0 || low < 0 ? 0 : (uint32_t)(high << 8 | low);
}

/* Alphabets, whose characters have a small high byte. */
static bool is_narrow(uint32_t unit) {
    return IN_RANGE(unit, '\t', '\r') || (IN_RANGE(unit, ' ', FIRST_WIDE - 1) && unit % 256);
}

/* Also punctuation, kana, common ideographs, Hangul, surrogates, full-width forms and the BOM. */
static bool is_usual(uint32_t unit) {
    return is_narrow(unit) || IN_RANGE(unit, 0x400, 0x4ff) || IN_RANGE(unit, 0x1e00, 0x27ff) ||
           IN_RANGE(unit, 0x3000, 0x30ff) || IN_RANGE(unit, 0x4e00, 0x9fff) ||
           IN_RANGE(unit, 0xac00, 0xdfff) || IN_RANGE(unit, 0xfe00, 0xffef);
}

static void transcode(struct units units, struct span run, struct buffer *out) {
    for (size_t at = run.start; at < run.end; at += 2) {
        uint32_t code = unit_at(units, at);
        if ((code & 0xfc00) == 0xd800 && (unit_at(units, at + 2) & 0xfc00) == 0xdc00) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(units, at) & 0x3ff));
        }
        size_t len = utf8_encode(code, buffer_room(out, 4));
        out->len += len;
    }
}

/* Decodes the run of usual units around `at`, but none before `done`; returns where it ends. */
static size_t decode_around(struct peeler *peeler, const struct layer *parent, struct units units,
                            size_t at, size_t done, size_t least) {
    struct span run = {at, at};
    while (run.start >= done + 2 && is_usual(unit_at(units, run.start - 2))) {
        run.start -= 2;
    }
    while (is_usual(unit_at(units, run.end))) {
        run.end += 2;
    }
    size_t count = (run.end - run.start) / 2;
    if (count >= least && peel_spend(peeler, count * PRICE_BYTE_PARSED)) {
        transcode(units, run, peel_output(peeler, parent));
        peel_descend(peeler, parent, ENCODING_UTF16, span_of(units.bytes, run));
    }
    return run.end;
}

static bool starts_narrow_run(struct units units, size_t at) {
    return is_narrow(unit_at(units, at)) && is_narrow(unit_at(units, at + 2)) &&
           is_narrow(unit_at(units, at + 4)) && is_narrow(unit_at(units, at + 6));
}

void decode_utf16(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    size_t done[2] = {0, 0};
    size_t zeros = 0;
    bool has_mark = slice_starts(bytes, "\xff\xfe") || slice_starts(bytes, "\xfe\xff");
    if (has_mark || (!parent->is_text && bytes.len >= 2 * (size_t)LEAST_WIDE_UNITS)) {
        for (size_t high = 0; high < 2; high++) {
            size_t least = has_mark ? peeler->bounds.shortest : LEAST_WIDE_UNITS;
            size_t end = decode_around(peeler, parent, (struct units){bytes, high}, 0, 0, least);
            done[high] = end >= 2 * least ? end : 0;
        }
    }
    for (size_t at = 0; (at += slice_find_byte(slice_from(bytes, at), 0)) < bytes.len; zeros++) {
        for (size_t high = 0; high < 2 && slice_at(bytes, at + 2) < FIRST_WIDE / 256; high++) {
            struct units units = {bytes, high};
            if (at >= done[high] + high && starts_narrow_run(units, at - high)) {
                done[high] = decode_around(peeler, parent, units, at - high, done[high],
                                           peeler->bounds.shortest);
            }
        }
        at = size_max(at + 1, size_min(size_min(done[0], done[1]), bytes.len));
        while (slice_at(bytes, at) == 0 && slice_at(bytes, at + 1) == 0) {
            at++;
        }
    }
    peel_spend(peeler, zeros * PRICE_BYTE_PARSED);
}
