/* Finding the AES key schedule in a program without symbols. OpenSSL, BoringSSL, ring and AWS-LC
 * share its assembly, which has the key at RDI and its bits in ESI on entry. */
#pragma once

#include "base/bytes.h"

/* A segment of code, and the table of unwinding information that lists where functions start. */
struct program_code {
    int fd;
    uint64_t offset, address, size;
    struct slice table; /* .eh_frame_hdr, or empty */
    uint64_t table_address;
};

/* Gives up to `most` offsets in the file, and returns how many. */
size_t aes_routines_find(const struct program_code *code, uint64_t *offsets, size_t most);
