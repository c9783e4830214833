/* A spool file is a header, then records. Numbers are big-endian. */
#pragma once

#include "batch.h"

enum { SPOOL_VERSION = 1, SPOOL_HEADER_SIZE = 32 };

enum spool_header { HEADER_VALID, HEADER_DAMAGED, HEADER_TOO_NEW };

void spool_write_header(struct buffer *out, const uint8_t run[RUN_ID_SIZE]);
/* Fills `run` as well as it can from a damaged header too. */
enum spool_header spool_read_header(struct slice file, uint8_t run[RUN_ID_SIZE]);

void spool_write_record(struct buffer *out, uint64_t number, struct slice finding);
/* Takes the next sound record from `rest`, passing over damage, which `*skipped` counts in bytes.
 */
bool spool_read_record(struct slice *rest, uint64_t *number, struct slice *finding,
                       size_t *skipped);
