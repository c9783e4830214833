/* Numbered findings of one run, in memory, oldest first. All zeros is empty. */
#pragma once

#include "base/list.h"
#include "batch.h"

struct finding_queue {
    struct list items;
    size_t count, bytes;
    uint8_t run[RUN_ID_SIZE];
};

/* Copies the finding. Numbers must ascend. */
void finding_queue_add(struct finding_queue *queue, uint64_t number, struct slice finding);
/* The oldest findings whose numbers are above `after`. They last until they are dropped. */
void finding_queue_peek(const struct finding_queue *queue, uint64_t after,
                        struct finding_batch *batch);
/* Drops the oldest. */
void finding_queue_drop(struct finding_queue *queue, size_t count);
