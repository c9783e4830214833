#include "files.h"

enum { TAR_BLOCK = 512 };

static bool is_tar(struct slice bytes) {
    return slice_starts(slice_from(bytes, 257), "ustar");
}

static void decode_tar(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    enum { SIZE_AT = 124, SIZE_LEN = 11, TYPE_AT = 156 };
    while (is_tar(bytes) && peel_spend(peeler, PRICE_ITEM)) {
        struct slice head = slice_take(&bytes, TAR_BLOCK);
        uint64_t size;
        if (!slice_to_number(slice_trim(slice_range(head, SIZE_AT, SIZE_AT + SIZE_LEN)), 8,
                             &size)) {
            peeler->undecodable++;
            return;
        }
        struct slice member =
            slice_first(slice_take(&bytes, (size + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK), size);
        if (slice_at(head, TYPE_AT) == '0' || slice_at(head, TYPE_AT) == 0) {
            buffer_add(peel_output(peeler, parent), member);
            peel_descend(peeler, parent, ENCODING_ZIP, member);
        }
    }
}

static void decode_gzip(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    struct buffer *output = peel_output(peeler, parent);
    size_t len = 1;
    for (struct slice rest = bytes; len && slice_starts(rest, "\x1f\x8b\x08");
         slice_take(&rest, len)) {
        len = inflate_part(peeler, rest, true, output);
    }
    peeler->undecodable += !len;
    peel_descend(peeler, parent, ENCODING_GZIP, bytes);
}

static void count_only(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    (void)parent;
    (void)bytes;
    peeler->undecodable++;
}

static decoder *decoder_of(struct slice bytes) {
    static const struct {
        const char *magic;
        decoder *decode;
    } kinds[] = {
        {"\x1f\x8b\x08", decode_gzip},
        {"PK\3\4", decode_archives},
        {"\3757zXZ", decode_archives},
        {"BZh9", decode_archives},
        {"%PDF-", decode_pdf},
        {"7z\xbc\xaf", count_only},
        {"Rar!\x1a", count_only},
        {"\x28\xb5\x2f\xfd", count_only},
        {"\xd0\xcf\x11\xe0", count_only}, /* an older or encrypted office file */
        {"PAR1", count_only},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_starts(bytes, kinds[i].magic)) {
            return kinds[i].decode;
        }
    }
    return is_tar(bytes) ? decode_tar : is_git_pack(bytes) ? decode_git : NULL;
}

bool file_is_packed(struct slice start) {
    return decoder_of(start) != NULL;
}

bool file_unpack(struct peeler *peeler, const struct layer *layer) {
    decoder *decode = is_office_file(layer->bytes) ? decode_office : decoder_of(layer->bytes);
    if (decode) {
        (peel_may_descend(peeler, layer) ? decode : count_only)(peeler, layer, layer->bytes);
    }
    return decode != NULL;
}
