/* Findings on their way to Redis together.
 *
 * A run of egret numbers its findings. Redis keeps the highest number that it has stored for each
 * run, so a parcel that is sent again adds only what is new. */
#pragma once

#include "egret/buffer.h"

enum { RUN_ID_SIZE = 16, PARCEL_FINDINGS = 256 };

struct parcel {
    uint8_t run[RUN_ID_SIZE];
    size_t count;
    uint64_t numbers[PARCEL_FINDINGS];      /* ascending */
    struct slice findings[PARCEL_FINDINGS]; /* borrowed from the queue or the spool */
};
