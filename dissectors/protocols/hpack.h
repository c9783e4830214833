/* HTTP/2 header blocks (RFC 7541), through nghttp2's inflater. One for each direction. */
#pragma once

#include "base/buffer.h"
#include "egret/session.h"

struct hpack {
    struct nghttp2_hd_inflater *inflater;
    struct buffer fields; /* the latest block's, each behind its length */
    size_t charged;
    enum side sender;
    bool was_cut; /* the latest block held more than the limit */
};

void hpack_init(struct hpack *hpack, enum side sender, struct budget *budget);
void hpack_free(struct hpack *hpack);
/* Applies the other side's SETTINGS_HEADER_TABLE_SIZE. */
void hpack_allow_table(struct hpack *hpack, size_t size);
/* `head` lasts until the next call. After a failure no later block can be read. */
bool hpack_decode(struct hpack *hpack, struct slice block, size_t limit, struct http_head *head);
