#include "hpack.h"

#include "hpack_tables.h"
#include "http_syntax.h"

#define LARGEST_TABLE MIB
#define DEFAULT_TABLE (4 * KIB)
enum { INDEXED = 0x80, ADDS_ENTRY = 0x40, RESIZES = 0x20, HUFFMAN = 0x80, MORE = 0x80 };
enum { ENTRY_OVERHEAD = 32, LONGEST_SHIFT = 28 };
/* One byte can repeat a long field, which is then copied and searched. */
enum {
    CHEAP_REPEAT = 64,
};

struct entry {
    size_t name_len, len;
    uint8_t bytes[];
};

void hpack_init(struct hpack *hpack, struct protocol *owner, enum side sender) {
    struct buffer empty = {.budget = owner->session->budget, .secret = true};
    *hpack = (struct hpack){owner, sender, empty, 0, DEFAULT_TABLE, empty, .field = empty};
}

static size_t entry_count(const struct hpack *hpack) {
    return hpack->table.len / sizeof(struct entry *);
}

static struct entry *entry_at(const struct hpack *hpack, size_t place) {
    return ((struct entry **)(void *)hpack->table.data)[place];
}

static void shrink_table(struct hpack *hpack, size_t size) {
    size_t dropped = 0;
    while (hpack->table_size > size) {
        struct entry *entry = entry_at(hpack, dropped++);
        hpack->table_size -= entry->len + ENTRY_OVERHEAD;
        budget_free(hpack->table.budget, entry, entry->len + ENTRY_OVERHEAD);
    }
    buffer_drop_front(&hpack->table, dropped * sizeof(struct entry *));
}

/* Entries are counted from the newest, so keeping more than the sender does changes nothing. */
static void add_entry(struct hpack *hpack, struct slice field, size_t name_len) {
    struct entry *entry = budget_allocate(hpack->table.budget, field.len + ENTRY_OVERHEAD);
    *entry = (struct entry){name_len, field.len};
    memcpy(entry->bytes, field.data, field.len);
    buffer_add(&hpack->table, slice_make(&entry, sizeof(struct entry *)));
    hpack->table_size += field.len + ENTRY_OVERHEAD;
    if (hpack->table_size > 2 * hpack->table_cap) {
        shrink_table(hpack, hpack->table_cap);
    }
}

/* Both parts are empty if the entry is unknown. */
static struct http_header look_up(const struct hpack *hpack, size_t index) {
    if (index >= 1 && index <= COUNT_OF(static_table)) {
        const char *const *row = static_table[index - 1];
        return (struct http_header){slice_of(row[0]), slice_of(row[1])};
    }
    size_t age = index - COUNT_OF(static_table);
    if (!index || age > entry_count(hpack)) {
        return (struct http_header){NO_BYTES, NO_BYTES};
    }
    const struct entry *entry = entry_at(hpack, entry_count(hpack) - age);
    struct slice value = slice_make(entry->bytes, entry->len);
    struct slice name = slice_take(&value, entry->name_len);
    return (struct http_header){name, value};
}

static void store(struct buffer *fields, struct slice text) {
    buffer_add(fields, slice_make(&text.len, sizeof text.len));
    buffer_add(fields, text);
}

static struct slice load(struct reader *fields) {
    size_t len;
    read_into(fields, &len, sizeof len);
    return read_bytes(fields, len);
}

static bool keep(struct hpack *hpack, struct slice name, struct slice value) {
    bool fits =
        hpack->fields.len + name.len + value.len <= hpack->owner->session->limits->header_bytes;
    if (fits) {
        store(&hpack->fields, name);
        store(&hpack->fields, value);
    }
    hpack->was_cut |= !fits;
    return fits;
}

static void show_raw(struct hpack *hpack) {
    if (hpack->sender == CLIENT) {
        protocol_raw(hpack->owner, CLIENT, buffer_slice(&hpack->field));
    }
    hpack->field.len = hpack->name_len = 0;
    hpack->was_cut = true;
}

static void end_field(struct hpack *hpack) {
    struct slice field = hpack->has_overflowed ? NO_BYTES : buffer_slice(&hpack->field);
    if (hpack->opcode & ADDS_ENTRY) {
        add_entry(hpack, field, hpack->name_len);
    }
    if (hpack->has_overflowed ||
        !keep(hpack, slice_first(field, hpack->name_len), slice_from(field, hpack->name_len))) {
        show_raw(hpack);
    }
    hpack->field.len = hpack->name_len = 0;
    hpack->has_name = hpack->has_overflowed = false;
    hpack->state = HPACK_OPCODE;
}

static bool may_repeat(const struct hpack *hpack, size_t len) {
    return len < CHEAP_REPEAT ||
           work_spend(hpack->owner->session->allowance, len * PRICE_BYTE_PARSED);
}

static void use_index(struct hpack *hpack) {
    struct http_header known = look_up(hpack, hpack->number);
    size_t len = known.name.len + known.value.len;
    hpack->state = HPACK_OPCODE;
    if (hpack->opcode & INDEXED) {
        if (len && may_repeat(hpack, len)) {
            keep(hpack, known.name, known.value);
        }
    } else if ((hpack->opcode & (ADDS_ENTRY | RESIZES)) == RESIZES) {
        hpack->table_cap = size_max(hpack->table_cap, size_min(hpack->number, LARGEST_TABLE));
    } else {
        buffer_add(&hpack->field, may_repeat(hpack, known.name.len) ? known.name : NO_BYTES);
        hpack->name_len = hpack->field.len;
        hpack->has_name = hpack->number != 0;
        hpack->state = HPACK_STRING;
    }
}

static void end_string(struct hpack *hpack) {
    if (hpack->has_name) {
        end_field(hpack);
    } else {
        hpack->has_name = true;
        hpack->name_len = hpack->has_overflowed ? 0 : hpack->field.len;
        hpack->state = HPACK_STRING;
    }
}

static void add_huffman_bit(struct hpack *hpack, unsigned bit) {
    struct huffman_code *code = &hpack->code;
    code->bits = code->bits << 1 | bit;
    code->first = (code->first + codes_of_length[code->len]) << 1;
    code->first_rank += codes_of_length[code->len++];
    /* The code is complete, so this holds at the greatest length at the latest. */
    if (code->bits - code->first < codes_of_length[code->len]) {
        buffer_add_byte(&hpack->field,
                        symbols[(code->first_rank + code->bits - code->first) % COUNT_OF(symbols)]);
        *code = (struct huffman_code){0};
    }
}

static void read_string(struct hpack *hpack, struct slice *bytes) {
    struct slice piece = slice_take(bytes, size_min(hpack->number, 4 * KIB));
    hpack->number -= piece.len;
    for (size_t bit = 0; hpack->is_huffman && bit < piece.len * 8; bit++) {
        add_huffman_bit(hpack, piece.data[bit / 8] >> (7 - bit % 8) & 1);
    }
    buffer_add(&hpack->field, hpack->is_huffman ? NO_BYTES : piece);
    if (hpack->field.len > hpack->owner->session->limits->header_bytes) {
        hpack->has_overflowed = true;
        show_raw(hpack);
    }
}

static void end_number(struct hpack *hpack) {
    if (hpack->state == HPACK_INDEX) {
        use_index(hpack);
    } else {
        hpack->state = HPACK_BYTES;
        hpack->code = (struct huffman_code){0};
    }
}

/* A number starts in the bits of `mask`, and goes on in further bytes if it fills them. */
static void start_number(struct hpack *hpack, unsigned byte, unsigned mask) {
    hpack->number = byte & mask;
    hpack->shift = 0;
    if (hpack->number < mask) {
        end_number(hpack);
    }
}

static void take_byte(struct hpack *hpack, uint8_t byte) {
    if (hpack->state == HPACK_OPCODE) {
        hpack->opcode = byte;
        hpack->state = HPACK_INDEX;
        unsigned mask = byte & INDEXED ? 0x7f : byte & ADDS_ENTRY ? 0x3f : 0x1f;
        start_number(hpack, byte, byte < RESIZES ? 0x0f : mask);
    } else if (hpack->state == HPACK_STRING) {
        hpack->is_huffman = byte & HUFFMAN;
        hpack->state = HPACK_LENGTH;
        start_number(hpack, byte, 0x7f);
    } else {
        hpack->number += (size_t)(byte & ~MORE) << hpack->shift;
        hpack->shift += hpack->shift < LONGEST_SHIFT ? 7 : 0;
        if (!(byte & MORE)) {
            end_number(hpack);
        }
    }
}

void hpack_feed(struct hpack *hpack, struct slice bytes) {
    while (bytes.len) {
        if (hpack->state == HPACK_BYTES) {
            read_string(hpack, &bytes);
        } else {
            take_byte(hpack, (uint8_t)slice_at(slice_take(&bytes, 1), 0));
        }
        if (hpack->state == HPACK_BYTES && !hpack->number) {
            end_string(hpack);
        }
    }
}

/* A pseudo-header that is repeated, or is the other side's, stays in view as a plain header. */
static void add_field(struct http_head *head, enum side sender, struct slice name,
                      struct slice value) {
    uint64_t status;
    if (sender == CLIENT && slice_is(name, ":method") && !head->method.len) {
        head->method = value;
    } else if (sender == CLIENT && slice_is(name, ":path") && !head->target.len) {
        head->target = value;
    } else if (sender == SERVER && slice_is(name, ":status") && !head->status &&
               slice_to_number(value, 10, &status) && status <= 999) {
        head->status = (int)status;
    } else {
        bool is_host = sender == CLIENT && slice_is(name, ":authority");
        http_head_add(head, is_host ? SLICE("host") : name, value);
    }
}

void hpack_head(struct hpack *hpack, struct http_head *head) {
    if (hpack->field.len) { /* the block ends in the middle of a field */
        hpack->opcode = 0;
        end_field(hpack);
    }
    http_head_init(head);
    head->version = SLICE("2");
    struct reader fields = reader_of(buffer_slice(&hpack->fields));
    while (fields.rest.len) {
        struct slice name = load(&fields);
        add_field(head, hpack->sender, name, load(&fields));
    }
}

void hpack_drop_block(struct hpack *hpack) {
    buffer_free(&hpack->fields);
    buffer_free(&hpack->field);
    hpack->state = HPACK_OPCODE;
    hpack->name_len = 0;
    hpack->was_cut = hpack->has_name = hpack->has_overflowed = false;
}

void hpack_forget_table(struct hpack *hpack) {
    shrink_table(hpack, 0);
    hpack->table_cap = size_max(hpack->table_cap, 64 * KIB); /* a resizing may be lost too */
}

void hpack_free(struct hpack *hpack) {
    hpack_drop_block(hpack);
    shrink_table(hpack, 0);
    buffer_free(&hpack->table);
}
