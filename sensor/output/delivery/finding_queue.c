#include "finding_queue.h"

struct queued {
    struct link link;
    uint64_t number;
    size_t len;
    uint8_t finding[];
};

void finding_queue_add(struct finding_queue *queue, uint64_t number, struct slice finding) {
    struct queued *queued = allocate(sizeof *queued + finding.len);
    queued->number = number;
    queued->len = finding.len;
    memcpy(queued->finding, finding.data, finding.len);
    list_append(&queue->items, &queued->link);
    queue->count++;
    queue->bytes += finding.len;
}

void finding_queue_peek(const struct finding_queue *queue, uint64_t after,
                        struct finding_batch *batch) {
    memcpy(batch->run, queue->run, RUN_ID_SIZE);
    batch->count = 0;
    for (struct link *link = queue->items.first; link && batch->count < BATCH_FINDINGS;
         link = link->next) {
        const struct queued *queued = CONTAINER_OF(link, struct queued, link);
        if (queued->number > after) {
            batch->numbers[batch->count] = queued->number;
            batch->findings[batch->count++] = slice_make(queued->finding, queued->len);
        }
    }
}

void finding_queue_drop(struct finding_queue *queue, size_t count) {
    LIST_EACH (link, &queue->items) {
        if (count-- == 0) {
            break;
        }
        struct queued *queued = CONTAINER_OF(link, struct queued, link);
        list_remove(&queue->items, link);
        queue->count--;
        queue->bytes -= queued->len;
        free(queued);
    }
}
