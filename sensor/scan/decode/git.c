/* The files and messages in the pack that a clone or a fetch gets (gitformat-pack(5)). */
#include "files.h"

enum { COMMIT = 1, BLOB = 3, BY_OFFSET = 6, BY_NAME = 7, NAME_SIZE = 20, MOST_OBJECTS = 1 << 17 };

/* Commits come first, and must leave room for the files. */
#define MOST_OF_MESSAGES (128 * KIB)

struct object {
    size_t offset; /* in the pack */
    unsigned type;
    struct span content;
};

struct pack {
    struct peeler *peeler;
    struct buffer objects, contents; /* of those so far, on which a later one may build */
    struct buffer packed;
};

static bool take_line(struct slice *lines, struct slice *line) {
    uint64_t len;
    if (lines->len < 4 || !slice_to_number(slice_take(lines, 4), 16, &len)) {
        return false;
    }
    *line = slice_take(lines, size_less(len, 4));
    return true;
}

/* A server's answer starts with one of these lines; over git://, with its list of branches. */
bool is_git_pack(struct slice bytes) {
    struct slice line;
    if (slice_equal(slice_first(bytes, 7), SLICE("PACK\0\0\0"))) {
        return true;
    }
    return take_line(&bytes, &line) &&
           (slice_starts(line, "packfile\n") || slice_starts(line, "NAK\n") ||
            slice_starts(line, "ACK ") || slice_starts(line, "shallow") ||
            slice_starts(line, "acknowledgments") || slice_starts(line, "wanted-refs"));
}

/* The pack comes in the lines of band 1, or else bare behind the last line. */
static void join_lines(struct slice lines, struct buffer *pack) {
    for (struct slice line; !slice_starts(lines, "PACK") && take_line(&lines, &line);) {
        buffer_add(pack, slice_starts(line, "\1") ? slice_from(line, 1) : NO_BYTES);
    }
    buffer_add(pack, slice_starts(lines, "PACK") ? lines : NO_BYTES);
}

static void skip_number(struct reader *r, uint8_t first) {
    for (uint8_t byte = first; byte & 0x80;) {
        byte = read_u8(r);
    }
}

static const struct object *base_of(const struct pack *pack, struct reader *r, size_t offset) {
    uint8_t byte = read_u8(r);
    size_t back = byte & 0x7fU;
    while (byte & 0x80 && back < offset) {
        byte = read_u8(r);
        back = (back + 1) << 7 | (byte & 0x7fU);
    }
    const struct object *objects = (const void *)pack->objects.data;
    size_t low = 0;
    size_t count = pack->objects.len / sizeof *objects;
    for (size_t span = count; span > 1; span -= span / 2) {
        low += objects[low + span / 2].offset <= offset - back ? span / 2 : 0;
    }
    return count && objects[low].offset == offset - back ? &objects[low] : NULL;
}

/* The bits of `present` say which bytes of the number follow. */
static size_t read_sparse(struct reader *r, unsigned present) {
    size_t number = 0;
    for (unsigned i = 0; present >> i; i++) {
        number |= present >> i & 1 ? (size_t)read_u8(r) << 8 * i : 0;
    }
    return number;
}

/* Without its base, a delta still gives what is new in it. */
static void apply_delta(struct pack *pack, struct span base, struct buffer *out) {
    struct reader r = reader_of(buffer_slice(&pack->packed));
    skip_number(&r, read_u8(&r));
    skip_number(&r, read_u8(&r));
    while (r.rest.len && !r.failed && out->len < pack->peeler->bounds.inflation) {
        unsigned order = read_u8(&r);
        if (order & 0x80) {
            size_t start = read_sparse(&r, order & 15);
            size_t len = read_sparse(&r, order >> 4 & 7);
            buffer_add(out, slice_range(span_of(buffer_slice(&pack->contents), base), start,
                                        start + (len ? len : 0x10000)));
        } else {
            buffer_add(out, read_bytes(&r, order));
        }
    }
}

static bool read_object(struct pack *pack, struct reader *r, struct object *object,
                        struct buffer *out) {
    uint8_t first = read_u8(r);
    unsigned type = first >> 4 & 7;
    skip_number(r, first);
    const struct object *base = type == BY_OFFSET ? base_of(pack, r, object->offset) : NULL;
    read_skip(r, type == BY_NAME ? NAME_SIZE : 0);
    buffer_wipe(&pack->packed);
    size_t len = r->failed ? 0 : inflate_part(pack->peeler, r->rest, true, &pack->packed);
    read_skip(r, len);
    if (type >= BY_OFFSET) {
        apply_delta(pack, base ? base->content : (struct span){0}, out);
    } else {
        buffer_add(out, buffer_slice(&pack->packed));
    }
    object->type = base ? base->type : type >= BY_OFFSET ? BLOB : type;
    return len && peel_spend(pack->peeler, PRICE_RECORD + out->len * PRICE_BYTE_COPIED);
}

void decode_git(struct peeler *peeler, const struct layer *parent, struct slice bytes) {
    struct pack pack = {peeler, .contents.secret = true, .packed.secret = true};
    struct buffer joined = {.secret = true};
    size_t message_bytes = 0;
    join_lines(bytes, &joined);
    struct reader r = reader_of(buffer_slice(&joined));
    read_skip(&r, 8); /* magic, version */
    size_t left = read_be32(&r);
    for (size_t n = 0; left && n < MOST_OBJECTS; n++, left--) {
        struct object object = {joined.len - r.rest.len,
                                .content = {pack.contents.len, pack.contents.len}};
        struct buffer *output = peel_output(peeler, parent);
        if (!read_object(&pack, &r, &object, output)) {
            break;
        }
        if (pack.contents.len + output->len <= peeler->bounds.inflation) {
            buffer_add(&pack.contents, buffer_slice(output));
            object.content.end = pack.contents.len;
        }
        buffer_add(&pack.objects, slice_make(&object, sizeof object));
        if (object.type == COMMIT) { /* its head has only ids and names */
            buffer_drop_front(output, slice_find(buffer_slice(output), SLICE("\n\n")));
            message_bytes += output->len + 256;
        }
        if (object.type == BLOB || (object.type == COMMIT && message_bytes < MOST_OF_MESSAGES)) {
            peel_descend(peeler, parent, ENCODING_ZLIB, bytes);
        }
    }
    peeler->undecodable += left > 0;
    buffer_free(&joined);
    buffer_free(&pack.objects);
    buffer_free(&pack.contents);
    buffer_free(&pack.packed);
}
