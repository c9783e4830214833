/* Unpacking gzip, zstd and lz4 as streams. Frames may follow each other, as cat joins them. */
#pragma once

#include "base/bytes.h"

enum { PACKING_MAGIC_SIZE = 4 };

struct unpacker;

/* NULL unless these first bytes of a file are those of a known packing. */
struct unpacker *unpacker_new(struct slice start);
/* Takes NULL too. */
void unpacker_free(struct unpacker *unpacker);

/* Takes from `packed`, and returns how much it wrote. Output may be left when `packed` is empty. */
size_t unpack(struct unpacker *unpacker, struct slice *packed, uint8_t *out, size_t room);

const char *unpacker_name(const struct unpacker *unpacker);
/* NULL while all is well. */
const char *unpacker_damage(const struct unpacker *unpacker);
bool unpacker_is_within_frame(const struct unpacker *unpacker);
