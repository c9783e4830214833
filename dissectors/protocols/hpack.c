#include "hpack.h"

#include <nghttp2/nghttp2.h>

#include "http_syntax.h"

#define LARGEST_TABLE MIB
#define DEFAULT_TABLE (4 * KIB)

void hpack_init(struct hpack *hpack, enum side sender, struct budget *budget) {
    *hpack = (struct hpack){.fields.budget = budget, .sender = sender};
    require_memory(nghttp2_hd_inflate_new(&hpack->inflater) == 0 ? hpack : NULL);
}

void hpack_free(struct hpack *hpack) {
    budget_refund(hpack->fields.budget, hpack->charged);
    nghttp2_hd_inflate_del(hpack->inflater);
    buffer_free(&hpack->fields);
}

/* The table only grows. Shrinking would oblige the sender's very next block to say so, and that
 * block may have been on its way already. */
void hpack_allow_table(struct hpack *hpack, size_t size) {
    if (size >
        size_max(DEFAULT_TABLE, nghttp2_hd_inflate_get_max_dynamic_table_size(hpack->inflater))) {
        nghttp2_hd_inflate_change_table_size(hpack->inflater, size_min(size, LARGEST_TABLE));
    }
}

static void store(struct buffer *fields, const uint8_t *bytes, size_t len) {
    buffer_add(fields, slice_make(&len, sizeof len));
    buffer_add(fields, slice_make(bytes, len));
}

static struct slice load(struct reader *fields) {
    size_t len;
    read_into(fields, &len, sizeof len);
    return read_bytes(fields, len);
}

static bool inflate_block(struct hpack *hpack, struct slice block, size_t limit) {
    for (;;) {
        nghttp2_nv field;
        int flags = 0;
        ssize_t used =
            nghttp2_hd_inflate_hd2(hpack->inflater, &field, &flags, block.data, block.len, 1);
        if (used < 0 || (used == 0 && !flags)) {
            return false;
        }
        block = slice_from(block, (size_t)used);
        if (flags & NGHTTP2_HD_INFLATE_EMIT) {
            if (hpack->fields.len + field.namelen + field.valuelen > limit) {
                hpack->was_cut = true;
            } else {
                store(&hpack->fields, field.name, field.namelen);
                store(&hpack->fields, field.value, field.valuelen);
            }
        }
        if (flags & NGHTTP2_HD_INFLATE_FINAL) {
            return nghttp2_hd_inflate_end_headers(hpack->inflater) == 0;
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

static void charge_table(struct hpack *hpack) {
    /* nghttp2 spends several times the 32 bytes that the RFC counts for an entry. */
    size_t size = 8 * nghttp2_hd_inflate_get_dynamic_table_size(hpack->inflater);
    budget_refund(hpack->fields.budget, hpack->charged);
    budget_charge(hpack->fields.budget, size);
    hpack->charged = size;
}

bool hpack_decode(struct hpack *hpack, struct slice block, size_t limit, struct http_head *head) {
    hpack->fields.len = 0;
    hpack->was_cut = false;
    bool decoded = inflate_block(hpack, block, limit);
    charge_table(hpack);
    http_head_init(head);
    head->version = SLICE("2");
    struct reader fields = reader_of(buffer_slice(&hpack->fields));
    while (fields.rest.len) {
        struct slice name = load(&fields);
        add_field(head, hpack->sender, name, load(&fields));
    }
    return decoded;
}
