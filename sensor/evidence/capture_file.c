/* draft-ietf-opsawg-pcapng, in big-endian order. */
#include "capture_file.h"

#include <unistd.h>

#include "system/os.h"

#define FIRST_LINE "egret evidence, version 1\n"
#define REBUILT "put together from IP fragments"
#define BYTE_ORDER_MARK 0x1a2b3c4dU
#define TLS_KEY_LOG 0x544c534bU
#define WRITE_SIZE (256 * KIB)
enum block_type { INTERFACE = 1, PACKET = 6, SECRETS = 10, SECTION = 0x0a0d0d0a };
enum option { END_OF_OPTIONS, COMMENT, PACKET_FLAGS, PACKET_ID = 5 };
enum { BLOCK_OVERHEAD = 12, PACKET_OVERHEAD = 96, SECTION_OVERHEAD = 64, MOST_LINK_TYPES = 64 };

static bool has_line(struct slice lines, struct slice line) {
    while (lines.len) {
        if (slice_equal(slice_split(&lines, '\n'), line)) {
            return true;
        }
    }
    return false;
}

bool lines_merge(struct buffer *all, struct slice lines, size_t cap) {
    while (lines.len) {
        struct slice line = slice_split(&lines, '\n');
        if (has_line(buffer_slice(all), line)) {
            continue;
        }
        if (all->len + line.len >= cap) {
            return false;
        }
        buffer_add(all, line);
        buffer_add_byte(all, '\n');
    }
    return true;
}

bool is_plain_name(struct slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (!is_alnum(slice_at(text, i)) && !is_one_of(slice_at(text, i), "-_.:[]")) {
            return false;
        }
    }
    return text.len > 0;
}

/* Half of the room is kept for what the writer has to say. */
void facts_add(struct facts *facts, const char *key, const char *value) {
    char line[TARGET_SIZE + 32];
    SET_TEXT(line, "%s: %s", key, value);
    bool is_warning = strcmp(key, "incomplete") == 0;
    if (!lines_merge(&facts->lines, slice_of(line), MOST_FACT_BYTES / (is_warning ? 1 : 2))) {
        lines_merge(&facts->lines, SLICE("incomplete: it has too many settings to list"),
                    MOST_FACT_BYTES);
    }
}

struct slice facts_next(struct slice *lines, const char *key) {
    while (lines->len) {
        struct slice value = slice_split(lines, '\n');
        if (slice_is(slice_split(&value, ':'), key) && slice_trim(value).len) {
            return slice_trim(value);
        }
    }
    return NO_BYTES;
}

bool facts_have(const struct facts *facts, const char *key) {
    struct slice lines = buffer_slice(&facts->lines);
    return facts_next(&lines, key).len;
}

size_t captured_size(const struct captured *packet) {
    return PACKET_OVERHEAD + packet->bytes.len;
}

void capture_file_free(struct capture_file *file) {
    buffer_free(&file->facts.lines);
    buffer_free(&file->keylog);
    buffer_free(&file->packets);
}

static struct slice read_padded(struct reader *r, size_t len) {
    struct slice bytes = read_bytes(r, len);
    read_skip(r, -len & 3);
    return bytes;
}

static struct reader find_option(struct reader options, enum option wanted) {
    while (options.rest.len && !options.failed) {
        uint16_t code = read_be16(&options);
        struct slice value = read_padded(&options, read_be16(&options));
        if (code == wanted) {
            return reader_of(value);
        }
    }
    return reader_of(NO_BYTES);
}

static struct reader read_block(struct reader *r, uint32_t *type) {
    *type = read_be32(r);
    struct slice body = read_bytes(r, size_less(read_be32(r), BLOCK_OVERHEAD));
    read_skip(r, 4);
    return reader_of(body);
}

static bool read_section(struct reader *r, struct facts *facts) {
    uint32_t type;
    struct reader body = read_block(r, &type);
    bool is_section = type == SECTION && read_be32(&body) == BYTE_ORDER_MARK;
    read_skip(&body, 12);
    struct slice comment = find_option(body, COMMENT).rest;
    if (!is_section || !slice_starts(comment, FIRST_LINE)) {
        return false;
    }
    buffer_add(&facts->lines, slice_from(comment, strlen(FIRST_LINE)));
    return true;
}

bool capture_file_read_facts(int fd, struct facts *facts) {
    uint8_t start[MOST_FACT_BYTES + 2 * (size_t)SECTION_OVERHEAD];
    ssize_t len = pread(fd, start, sizeof start, 0);
    struct reader r = reader_of(slice_make(start, len > 0 ? (size_t)len : 0));
    return read_section(&r, facts);
}

struct link_types {
    size_t count;
    uint16_t items[MOST_LINK_TYPES];
};

static bool read_packet(struct reader body, const struct link_types *types,
                        struct capture_file *file) {
    uint32_t interface = read_be32(&body);
    struct captured packet = {.time = (int64_t)read_be64(&body)};
    size_t len = read_be32(&body);
    packet.wire_len = read_be32(&body);
    packet.bytes = read_padded(&body, len);
    struct reader id = find_option(body, PACKET_ID);
    struct reader flags = find_option(body, PACKET_FLAGS);
    packet.number = read_be64(&id);
    packet.direction = (uint8_t)read_be32(&flags);
    packet.is_rebuilt = find_option(body, COMMENT).rest.len;
    if (body.failed || interface >= types->count) {
        return false;
    }
    packet.link_type = types->items[interface];
    buffer_add(&file->packets, slice_make(&packet, sizeof packet));
    return true;
}

bool capture_file_parse(struct slice bytes, struct capture_file *file) {
    struct reader r = reader_of(bytes);
    struct link_types types = {0};
    bool is_sound = read_section(&r, &file->facts);
    while (is_sound && r.rest.len && !r.failed) {
        uint32_t type;
        struct reader body = read_block(&r, &type);
        if (type == INTERFACE && types.count < MOST_LINK_TYPES) {
            types.items[types.count++] = read_be16(&body);
        } else if (type == SECRETS) {
            read_skip(&body, 4);
            buffer_add(&file->keylog, read_padded(&body, read_be32(&body)));
        } else {
            is_sound = type == PACKET && read_packet(body, &types, file);
        }
    }
    return is_sound && !r.failed;
}

static void add_padded(struct buffer *out, struct slice bytes) {
    buffer_add(out, bytes);
    add_big_endian(out, 0, -bytes.len & 3);
}

static void start_option(struct buffer *out, enum option code, size_t len) {
    add_big_endian(out, code, 2);
    add_big_endian(out, len, 2);
}

/* Empties `body`. */
static void add_block(struct buffer *out, enum block_type type, struct buffer *body) {
    add_big_endian(out, type, 4);
    add_big_endian(out, body->len + BLOCK_OVERHEAD, 4);
    buffer_add(out, buffer_slice(body));
    add_big_endian(out, body->len + BLOCK_OVERHEAD, 4);
    buffer_wipe(body);
}

static void add_start(struct buffer *out, struct buffer *body, const struct capture_file *file) {
    struct buffer comment = {0};
    buffer_add_text(&comment, FIRST_LINE);
    buffer_add(&comment, buffer_slice(&file->facts.lines));
    add_big_endian(body, BYTE_ORDER_MARK, 4);
    add_big_endian(body, 1U << 16, 4);   /* version 1.0 */
    add_big_endian(body, UINT64_MAX, 8); /* a section of unknown length */
    start_option(body, COMMENT, comment.len);
    add_padded(body, buffer_slice(&comment));
    start_option(body, END_OF_OPTIONS, 0);
    add_block(out, SECTION, body);
    buffer_free(&comment);
    if (file->keylog.len) {
        add_big_endian(body, TLS_KEY_LOG, 4);
        add_big_endian(body, file->keylog.len, 4);
        add_padded(body, buffer_slice(&file->keylog));
        add_block(out, SECRETS, body);
    }
}

/* Adds an interface for a link type that has none yet. egret reads far fewer types than fit. */
static size_t interface_for(struct buffer *out, struct buffer *body, struct link_types *types,
                            uint16_t link_type) {
    size_t index = 0;
    while (index < types->count && types->items[index] != link_type) {
        index++;
    }
    if (index == types->count && index < MOST_LINK_TYPES) {
        types->items[types->count++] = link_type;
        add_big_endian(body, link_type, 2);
        add_big_endian(body, 0, 6); /* no snap length */
        add_block(out, INTERFACE, body);
    }
    return index;
}

static void add_packet(struct buffer *out, struct buffer *body, size_t interface,
                       const struct captured *packet) {
    add_big_endian(body, interface, 4);
    add_big_endian(body, (uint64_t)packet->time, 8);
    add_big_endian(body, packet->bytes.len, 4);
    add_big_endian(body, packet->wire_len, 4);
    add_padded(body, packet->bytes);
    start_option(body, PACKET_ID, 8);
    add_big_endian(body, packet->number, 8);
    if (packet->direction == DIRECTION_IN || packet->direction == DIRECTION_OUT) {
        start_option(body, PACKET_FLAGS, 4);
        add_big_endian(body, packet->direction, 4); /* which has the same numbers */
    }
    if (packet->is_rebuilt) {
        start_option(body, COMMENT, strlen(REBUILT));
        add_padded(body, SLICE(REBUILT));
    }
    start_option(body, END_OF_OPTIONS, 0);
    add_block(out, PACKET, body);
}

bool capture_file_write(const struct capture_file *file, int fd) {
    struct buffer out = {.secret = true};
    struct buffer body = {.secret = true};
    struct link_types types = {0};
    size_t count;
    const struct captured *packets = captured_packets(file, &count);
    bool is_written = true;
    add_start(&out, &body, file);
    for (size_t i = 0; i < count && is_written; i++) {
        add_packet(&out, &body, interface_for(&out, &body, &types, packets[i].link_type),
                   &packets[i]);
        if (out.len >= WRITE_SIZE) {
            is_written = write_all(fd, buffer_slice(&out));
            buffer_wipe(&out);
        }
    }
    is_written = is_written && write_all(fd, buffer_slice(&out));
    buffer_free(&out);
    buffer_free(&body);
    return is_written;
}
