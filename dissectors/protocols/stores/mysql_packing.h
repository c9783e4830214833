/* One side of a compressed MySQL connection: frames, in which the usual packets lie. */
#pragma once

#include "store.h"

struct packing {
    struct store *store;
    enum side side;
    uint8_t header[7];
    size_t header_len;
    size_t remaining, unpacked_len; /* of the frame; the latter is 0 if it is not compressed */
    struct content content;
    bool is_lost; /* until this side's next turn */
};

/* Hands what the frames hold to the store's parser. */
void packing_data(struct packing *self, struct slice bytes);
void packing_lose(struct packing *self);
