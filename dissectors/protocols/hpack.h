/* HTTP/2 header blocks (RFC 7541), decoded as they arrive. One for each direction.
 *
 * A library's inflater gives up for good at a long field or a lost block, which is right for an
 * endpoint and blinds a sensor. Here such a fault costs only the fields that it touches. */
#pragma once

#include "protocol.h"

struct hpack {
    struct protocol *owner; /* shows as raw what does not fit the head */
    enum side sender;
    struct buffer table; /* of pointers to entries, newest last */
    size_t table_size, table_cap;
    struct buffer fields; /* the block's so far, each behind its length */
    bool was_cut;         /* the block holds more than limits.header_bytes */

    /* The field that is arriving. */
    enum { HPACK_OPCODE, HPACK_INDEX, HPACK_STRING, HPACK_LENGTH, HPACK_BYTES } state;
    uint8_t opcode;
    struct buffer field; /* its name, then its value */
    size_t name_len, number;
    unsigned shift;
    bool has_name, is_huffman, has_overflowed;
    /* Its unfinished Huffman code. */
    struct huffman_code {
        uint32_t bits, len;
        uint32_t first, first_rank; /* of the codes of that length */
    } code;
};

void hpack_init(struct hpack *hpack, struct protocol *owner, enum side sender);
void hpack_free(struct hpack *hpack);
void hpack_feed(struct hpack *hpack, struct slice bytes);
/* `head` lasts until hpack_drop_block(). */
void hpack_head(struct hpack *hpack, struct http_head *head);
void hpack_drop_block(struct hpack *hpack);
/* A block may have been lost, so the older entries can no longer be found by number. */
void hpack_forget_table(struct hpack *hpack);
