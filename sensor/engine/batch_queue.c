#include "batch_queue.h"

#include "system/os.h"

static size_t memory_of(const struct batch *batch) {
    return sizeof *batch + batch->packets.capacity + batch->bytes.capacity;
}

static struct batch *take(struct list *list, struct link *link) {
    list_remove(list, link);
    return CONTAINER_OF(link, struct batch, link);
}

void batch_queue_init(struct batch_queue *queue, size_t cap) {
    queue->cap = cap;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_room, NULL);
}

void batch_free(struct batch *batch) {
    buffer_free(&batch->packets);
    buffer_free(&batch->bytes);
    free(batch);
}

void batch_queue_free(struct batch_queue *queue) {
    LIST_EACH (link, &queue->spare) {
        batch_free(CONTAINER_OF(link, struct batch, link));
    }
}

struct batch *batch_queue_put(struct batch_queue *queue, struct batch *batch) {
    batch->queued_at = steady_time();
    pthread_mutex_lock(&queue->lock);
    queue->backlog += memory_of(batch);
    list_append(&queue->waiting, &batch->link);
    struct batch *empty = queue->spare.last ? take(&queue->spare, queue->spare.last) : NULL;
    queue->spare_bytes -= empty ? memory_of(empty) : 0;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_work);
    return empty ? empty : allocate(sizeof *empty);
}

/* A full queue is left to empty by half, so that the threads do not wake each other for every
 * batch. */
void batch_queue_wait_for_room(struct batch_queue *queue) {
    if (queue->backlog > queue->cap) {
        pthread_mutex_lock(&queue->lock);
        while (queue->backlog > queue->cap / 2) {
            pthread_cond_wait(&queue->has_room, &queue->lock);
        }
        pthread_mutex_unlock(&queue->lock);
    }
}

struct batch *batch_queue_take(struct batch_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    while (!queue->waiting.first) {
        pthread_cond_wait(&queue->has_work, &queue->lock);
    }
    struct batch *batch = take(&queue->waiting, queue->waiting.first);
    pthread_mutex_unlock(&queue->lock);
    return batch;
}

void batch_queue_give_back(struct batch_queue *queue, struct batch *batch) {
    batch->packets.len = batch->bytes.len = 0;
    pthread_mutex_lock(&queue->lock);
    queue->backlog -= memory_of(batch);
    bool has_room = queue->backlog <= queue->cap / 2;
    /* A new batch would be copied each time that it grows. */
    bool is_kept = queue->backlog + queue->spare_bytes + memory_of(batch) <= queue->cap;
    if (is_kept) {
        list_append(&queue->spare, &batch->link);
        queue->spare_bytes += memory_of(batch);
    }
    pthread_mutex_unlock(&queue->lock);
    if (has_room) {
        pthread_cond_signal(&queue->has_room);
    }
    if (!is_kept) {
        batch_free(batch);
    }
}
