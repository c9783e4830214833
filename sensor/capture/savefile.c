/* draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng */
#include "savefile.h"

#include "base/timer.h"

#define LARGEST_RECORD (16 * MIB)
#define LAST_SECOND ((int64_t)253402300799) /* of the year 9999 */
#define TLS_KEY_LOG 0x544c534bU
#define READ_AHEAD (16 * MIB)
#define BYTE_ORDER_MARK 0x1a2b3c4dU
enum { PCAP_HEADER_SIZE = 24, BLOCK_OVERHEAD = 12, MOST_INTERFACES = 65536 };
enum block_type {
    INTERFACE = 1,
    OLD_PACKET = 2,
    SIMPLE_PACKET = 3,
    PACKET = 6,
    JOURNAL = 9,
    SECRETS = 10,
    CUSTOM = 0xbad,
    CUSTOM_PRIVATE = 0x40000bad,
    SECTION = 0x0a0d0d0a
};
enum { PACKET_FLAGS = 2, TIME_RESOLUTION = 9, TIME_OFFSET = 14 };

static void add_interface(struct savefile *file, struct interface interface) {
    *ARRAY_ADD(file->interfaces, file->interface_count) = interface;
    if (link_type_supported(interface.link_type)) {
        file->has_supported_link = true;
    } else {
        file->unsupported_link = interface.link_type;
    }
}

static bool start_pcap(struct savefile *file, struct reader header) {
    static const struct {
        uint32_t magic, ticks_per_second, record_header_size;
    } kinds[] = {
        {0xa1b2c3d4, 1000000, 16}, {0xa1b23c4d, 1000000000, 16}, {0xa1b2cd34, 1000000, 24}};
    uint32_t magic = read_be32(&header);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (magic == kinds[i].magic || __builtin_bswap32(magic) == kinds[i].magic) {
            file->big_endian = magic == kinds[i].magic;
            file->record_header_size = kinds[i].record_header_size;
            read_skip(&header, 16);
            /* The upper bits of the link type describe a trailing FCS. */
            add_interface(file, (struct interface){(uint16_t)read_u32(&header, file->big_endian),
                                                   kinds[i].ticks_per_second, 0});
            return true;
        }
    }
    return false;
}

enum savefile_result savefile_start(struct savefile *file) {
    file->unsupported_link = -1;
    if (!input_need(&file->input, PCAP_HEADER_SIZE)) {
        return file->input.file_bytes ? SAVEFILE_DAMAGED : SAVEFILE_END;
    }
    struct reader r = reader_of(file->input.rest);
    if (read_be32(&r) == SECTION) {
        read_skip(&r, 4);
        uint32_t mark = read_be32(&r);
        file->is_pcapng = true;
        return mark == BYTE_ORDER_MARK || __builtin_bswap32(mark) == BYTE_ORDER_MARK
                   ? SAVEFILE_OK
                   : SAVEFILE_DAMAGED;
    }
    return start_pcap(file, reader_of(slice_take(&file->input.rest, PCAP_HEADER_SIZE)))
               ? SAVEFILE_OK
               : SAVEFILE_DAMAGED;
}

static enum savefile_result how_it_ended(const struct savefile *file) {
    return file->input.rest.len || file->input.error ? SAVEFILE_CUT : SAVEFILE_END;
}

static enum savefile_result next_pcap(struct savefile *file, struct frame *frame) {
    struct input *input = &file->input;
    if (!input_need(input, file->record_header_size)) {
        return how_it_ended(file);
    }
    struct reader r = read_fixed(&(struct reader){input->rest}, 16);
    int64_t seconds = read_u32(&r, file->big_endian);
    uint32_t ticks = read_u32(&r, file->big_endian);
    size_t len = read_u32(&r, file->big_endian);
    frame->wire_len = read_u32(&r, file->big_endian);
    if (len > LARGEST_RECORD) {
        return SAVEFILE_DAMAGED;
    }
    if (!input_need(input, file->record_header_size + len)) {
        return SAVEFILE_CUT;
    }
    frame->bytes = slice_from(slice_take(&input->rest, file->record_header_size + len),
                              file->record_header_size);
    frame->link_type = file->interfaces[0].link_type;
    frame->direction = DIRECTION_UNKNOWN;
    file->latest.time =
        seconds * SECOND + (file->interfaces[0].ticks_per_second == 1000000 ? ticks : ticks / 1000);
    return SAVEFILE_OK;
}

static uint64_t ticks_of_resolution(uint8_t resolution) {
    uint64_t ticks = 1;
    for (unsigned n = resolution & 0x7fU; n > 0 && ticks < UINT64_MAX / 10; n--) {
        ticks *= resolution & 0x80 ? 2 : 10;
    }
    return ticks;
}

static void read_interface(struct savefile *file, struct reader *r) {
    struct interface interface = {read_u16(r, file->big_endian), 1000000, 0};
    read_skip(r, 6);
    while (r->rest.len) {
        uint16_t code = read_u16(r, file->big_endian);
        size_t len = read_u16(r, file->big_endian);
        struct reader value = reader_of(slice_take(&r->rest, (len + 3) & ~(size_t)3));
        if (code == TIME_RESOLUTION) {
            interface.ticks_per_second = ticks_of_resolution(read_u8(&value));
        } else if (code == TIME_OFFSET) {
            uint64_t offset = read_be64(&value);
            interface.offset_seconds =
                (int64_t)(file->big_endian ? offset : __builtin_bswap64(offset)) % LAST_SECOND;
        }
    }
    add_interface(file, interface);
}

static int64_t time_of(const struct interface *interface, uint64_t ticks) {
    __extension__ unsigned __int128 fraction =
        (unsigned __int128)(ticks % interface->ticks_per_second) * (uint64_t)SECOND;
    int64_t seconds = (int64_t)size_min(ticks / interface->ticks_per_second, LAST_SECOND) +
                      interface->offset_seconds;
    return seconds < 0 || seconds > LAST_SECOND
               ? 0
               : seconds * SECOND + (int64_t)(fraction / interface->ticks_per_second);
}

/* `options` starts with the padding of the packet's bytes. */
static uint8_t read_direction(const struct savefile *file, struct slice options, size_t len) {
    static const uint8_t directions[] = {DIRECTION_UNKNOWN, DIRECTION_IN, DIRECTION_OUT,
                                         DIRECTION_UNKNOWN};
    struct reader r = reader_of(slice_from(options, -len & 3));
    while (r.rest.len) {
        uint16_t code = read_u16(&r, file->big_endian);
        size_t size = read_u16(&r, file->big_endian);
        struct reader value = reader_of(slice_take(&r.rest, (size + 3) & ~(size_t)3));
        if (code == PACKET_FLAGS) {
            return directions[read_u32(&value, file->big_endian) & 3];
        }
    }
    return DIRECTION_UNKNOWN;
}

static bool read_packet(struct savefile *file, uint32_t type, struct reader *r,
                        struct frame *frame) {
    size_t index = 0;
    uint64_t ticks = 0;
    size_t len = SIZE_MAX;
    if (type != SIMPLE_PACKET) {
        index = type == PACKET ? read_u32(r, file->big_endian) : read_u16(r, file->big_endian);
        read_skip(r, type == PACKET ? 0 : 2);
        ticks = (uint64_t)read_u32(r, file->big_endian) << 32;
        ticks |= read_u32(r, file->big_endian);
        len = read_u32(r, file->big_endian);
    }
    frame->wire_len = read_u32(r, file->big_endian);
    frame->bytes =
        type == SIMPLE_PACKET ? slice_first(r->rest, frame->wire_len) : read_bytes(r, len);
    if (r->failed || index >= file->interface_count) {
        return false;
    }
    frame->link_type = file->interfaces[index].link_type;
    frame->direction =
        type == SIMPLE_PACKET ? DIRECTION_UNKNOWN : read_direction(file, r->rest, len);
    file->latest.time =
        type == SIMPLE_PACKET ? file->latest.time : time_of(&file->interfaces[index], ticks);
    return true;
}

static void pass_secrets(const struct savefile *file, struct reader body) {
    const struct input_hooks *hooks = &file->input.hooks;
    if (hooks->secrets && read_u32(&body, file->big_endian) == TLS_KEY_LOG) {
        size_t len = read_u32(&body, file->big_endian);
        hooks->secrets(hooks->context, slice_first(body.rest, len));
    }
}

/* Secrets may follow their packets, and a pipe cannot be read twice. */
static void look_ahead_for_secrets(struct savefile *file) {
    struct input *input = &file->input;
    if (file->looked_ahead > (file->is_pipe_slow ? 0 : READ_AHEAD / 2)) {
        return;
    }
    input_read_ahead(input, READ_AHEAD);
    file->is_pipe_slow = input->rest.len < READ_AHEAD;
    for (struct reader r = reader_of(slice_from(input->rest, file->looked_ahead));;) {
        uint32_t type = read_u32(&r, file->big_endian);
        size_t len = read_u32(&r, file->big_endian);
        struct slice body = read_bytes(&r, size_less(len, 8));
        if (r.failed || len < BLOCK_OVERHEAD) {
            return;
        }
        if (type == SECRETS) {
            pass_secrets(file, reader_of(body));
        }
        file->looked_ahead += len;
    }
}

static enum savefile_result next_block(struct savefile *file, uint32_t *type, struct reader *body) {
    if (!input_need(&file->input, BLOCK_OVERHEAD)) {
        return how_it_ended(file);
    }
    struct reader r = reader_of(file->input.rest);
    *type = read_u32(&r, file->big_endian);
    if (*type == SECTION) { /* reads the same in either byte order */
        struct reader mark = reader_of(slice_from(r.rest, 4));
        file->big_endian = read_be32(&mark) == BYTE_ORDER_MARK;
        file->interface_count = 0;
    }
    size_t len = read_u32(&r, file->big_endian);
    if (len < BLOCK_OVERHEAD || len > LARGEST_RECORD) {
        return SAVEFILE_DAMAGED;
    }
    if (!input_need(&file->input, len)) {
        return SAVEFILE_CUT;
    }
    if (file->input.is_pipe) {
        look_ahead_for_secrets(file);
    }
    *body = reader_of(slice_range(slice_take(&file->input.rest, len), 8, len - 4));
    if (*type == SECRETS && !file->looked_ahead) {
        pass_secrets(file, *body);
    }
    file->looked_ahead = size_less(file->looked_ahead, len);
    return SAVEFILE_OK;
}

static enum savefile_result next_pcapng(struct savefile *file, struct frame *frame) {
    uint32_t type;
    struct reader body;
    enum savefile_result result;
    while ((result = next_block(file, &type, &body)) == SAVEFILE_OK) {
        if (type == PACKET || type == SIMPLE_PACKET || type == OLD_PACKET) {
            return read_packet(file, type, &body, frame) ? SAVEFILE_OK : SAVEFILE_DAMAGED;
        }
        if (type == INTERFACE && file->interface_count < MOST_INTERFACES) {
            read_interface(file, &body);
        } else if (type == JOURNAL || type == CUSTOM || type == CUSTOM_PRIVATE) {
            file->latest.number++; /* Wireshark numbers these among the packets */
        }
    }
    return result;
}

enum savefile_result savefile_next(struct savefile *file, struct frame *frame) {
    enum savefile_result result =
        file->is_pcapng ? next_pcapng(file, frame) : next_pcap(file, frame);
    if (result == SAVEFILE_OK) {
        prefetch_bytes(file->input.rest.data, 2 * (size_t)CACHE_LINE); /* the next one's headers */
        file->latest.number++;
        frame->stamp = file->latest;
        frame->is_lent = file->input.hooks.let_go != NULL;
        frame->looped_in = NULL;
    }
    return result;
}

void savefile_free(struct savefile *file) {
    input_free(&file->input);
    free(file->interfaces);
}
