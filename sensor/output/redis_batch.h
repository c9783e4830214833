/* Findings on their way to Redis together.
 *
 * A run of egret numbers its findings. Redis keeps the highest number that it has stored for each
 * run, so a batch that is sent again adds only what is new. */
#pragma once

#include "base/buffer.h"

enum { RUN_ID_SIZE = 16, BATCH_FINDINGS = 256 };

struct redis_batch {
    uint8_t run[RUN_ID_SIZE];
    size_t count;
    uint64_t numbers[BATCH_FINDINGS];      /* ascending */
    struct slice findings[BATCH_FINDINGS]; /* borrowed from the queue or the spool */
};
