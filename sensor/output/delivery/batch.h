/* Findings on their way to a destination together.
 *
 * A run of egret numbers its findings, so whoever keeps the highest number that it has seen can
 * tell what is new in a batch that is sent again. */
#pragma once

#include "base/buffer.h"

enum { RUN_ID_SIZE = 16, BATCH_FINDINGS = 256 };

struct finding_batch {
    uint8_t run[RUN_ID_SIZE];
    size_t count;
    uint64_t numbers[BATCH_FINDINGS];      /* ascending */
    struct slice findings[BATCH_FINDINGS]; /* borrowed from the queue or the spool */
};

/* How far the findings of a run have got. */
struct progress {
    uint8_t run[RUN_ID_SIZE];
    uint64_t number;
};

/* The index of the first finding that lies beyond `progress`. */
static inline size_t batch_first_new(const struct finding_batch *batch,
                                     const struct progress *progress) {
    size_t first = 0;
    if (memcmp(batch->run, progress->run, RUN_ID_SIZE) == 0) {
        while (first < batch->count && batch->numbers[first] <= progress->number) {
            first++;
        }
    }
    return first;
}

/* Notes that the batch has got as far as its first `count` findings. */
static inline void progress_advance(struct progress *progress, const struct finding_batch *batch,
                                    size_t count) {
    if (count > batch_first_new(batch, progress)) {
        memcpy(progress->run, batch->run, RUN_ID_SIZE);
        progress->number = batch->numbers[count - 1];
    }
}
