#include "spool_format.h"

#include <zlib.h>

#define FILE_MAGIC SLICE("EGRETSPL")
/* 0xff is in no UTF-8 text, so a finding cannot hold what looks like the start of a record. */
#define RECORD_MAGIC SLICE("\xffREC")

static void add_be32(struct buffer *out, uint32_t value) {
    for (int shift = 24; shift >= 0; shift -= 8) {
        buffer_add_byte(out, (int)(value >> shift & 0xff));
    }
}

static uint32_t checksum(struct slice bytes) {
    return (uint32_t)crc32_z(0, bytes.data, bytes.len);
}

static void add_checksum(struct buffer *out, size_t start) {
    add_be32(out, checksum(slice_from(buffer_slice(out), start)));
}

static bool read_checksum(struct reader *r, struct slice from) {
    struct slice covered = slice_first(from, from.len - r->rest.len);
    uint32_t stored = read_be32(r);
    return !r->failed && stored == checksum(covered);
}

void spool_write_header(struct buffer *out, const uint8_t run[RUN_ID_SIZE]) {
    size_t start = out->len;
    buffer_add(out, FILE_MAGIC);
    add_be32(out, SPOOL_VERSION);
    buffer_add(out, slice_make(run, RUN_ID_SIZE));
    add_checksum(out, start);
}

enum spool_header spool_read_header(struct slice file, uint8_t run[RUN_ID_SIZE]) {
    struct reader r = reader_of(file);
    bool has_magic = slice_equal(read_bytes(&r, FILE_MAGIC.len), FILE_MAGIC);
    uint32_t version = read_be32(&r);
    read_into(&r, run, RUN_ID_SIZE);
    if (!has_magic || !read_checksum(&r, file)) {
        return HEADER_DAMAGED;
    }
    return version == SPOOL_VERSION ? HEADER_VALID : HEADER_TOO_NEW;
}

void spool_write_record(struct buffer *out, uint64_t number, struct slice finding) {
    size_t start = out->len;
    buffer_add(out, RECORD_MAGIC);
    add_be32(out, (uint32_t)(number >> 32));
    add_be32(out, (uint32_t)number);
    add_be32(out, (uint32_t)finding.len);
    buffer_add(out, finding);
    add_checksum(out, start);
}

bool spool_read_record(struct slice *rest, uint64_t *number, struct slice *finding,
                       size_t *skipped) {
    while (rest->len) {
        struct reader r = reader_of(*rest);
        bool has_magic = slice_equal(read_bytes(&r, RECORD_MAGIC.len), RECORD_MAGIC);
        *number = read_be64(&r);
        *finding = read_bytes(&r, read_be32(&r));
        if (has_magic && read_checksum(&r, *rest)) {
            *rest = r.rest;
            return true;
        }
        *skipped += slice_take(rest, 1 + slice_find(slice_from(*rest, 1), RECORD_MAGIC)).len;
    }
    return false;
}
