/* Snappy, as Loki, Prometheus and Kafka's proxies take it. A block has no magic, so only a whole
 * layer is tried, and noise fails within a few bytes. */
#include "base/snappy.h"

#include "peel.h"

#define FRAMES_START "\377\6\0\0sNaPpY"

/* A block that is cut must be this long, to be no chance. */
#define SHORTEST_CUT (16 * KIB)

static enum snappy_end unpack_frames(struct slice bytes, size_t most, struct buffer *out) {
    enum { PACKED, PLAIN, CHECKSUM = 4 };
    enum snappy_end end = SNAPPY_WHOLE;
    for (struct reader r = reader_of(bytes); r.rest.len && end == SNAPPY_WHOLE;) {
        uint32_t head = read_u32(&r, false);
        struct slice chunk = slice_take(&r.rest, head >> 8);
        end = r.failed || chunk.len < head >> 8 ? SNAPPY_CUT : end;
        if ((head & 0xff) == PACKED) {
            end = snappy_unpack(slice_from(chunk, CHECKSUM), size_less(most, out->len), out);
        } else if ((head & 0xff) == PLAIN) {
            buffer_add(out, slice_from(chunk, CHECKSUM));
        }
    }
    return end;
}

void decode_snappy(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    struct buffer *output = peel_output(peeler, parent);
    size_t most =
        size_min(peeler->bounds.inflation, size_max(peel_spare_bytes(peeler), 2 * bytes.len));
    bool has_frames = slice_equal(slice_first(bytes, sizeof FRAMES_START - 1), SLICE(FRAMES_START));
    enum snappy_end end = (has_frames ? unpack_frames : snappy_unpack)(bytes, most, output);
    bool is_snappy =
        has_frames || end == SNAPPY_WHOLE ||
        (end != SNAPPY_DAMAGED && bytes.len >= SHORTEST_CUT && output->len > bytes.len);
    if (!peel_spend(peeler, output->len * PRICE_BYTE_SCANNED) || !is_snappy) {
        buffer_wipe(output);
        return;
    }
    if (end == SNAPPY_TOO_LONG || !peel_afford_unpacked(peeler, output, bytes.len)) {
        work_refuse(peeler->bounds.allowance);
    }
    peeler->wants_more |= end == SNAPPY_CUT;
    peel_descend(peeler, parent, ENCODING_SNAPPY, bytes);
}
