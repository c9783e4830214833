/* A spool file is named by 16 hex digits and ".spool", and files drain in that order. It has a
 * header, then records. Numbers are big-endian, and each CRC-32 covers what precedes it in its
 * part.
 *
 *   Header: "EGRETSPL", version (4 bytes), run id (16), CRC-32 (4).
 *   Record: "\xffREC", number (8), length (4), the finding or syslog message, CRC-32 (4).
 *
 * A torn or damaged record is skipped with a warning. A later version is refused, and left alone.
 */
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
