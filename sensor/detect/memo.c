#include "memo.h"

#include "egret/buffer.h"

static void drop(struct timer *timer) {
    struct note *note = CONTAINER_OF(timer, struct note, expiry);
    table_remove(&note->memo->table, &note->node);
    free(note);
}

void memo_init(struct memo *memo, struct clock *clock, int64_t duration, size_t cap,
               uint64_t *evictions) {
    *memo = (struct memo){.cap = cap};
    memo->evictions = evictions;
    timer_queue_init(&memo->expiry, clock, duration, drop);
}

void memo_free(struct memo *memo) {
    timer_queue_expire_all(&memo->expiry);
    table_free(&memo->table);
}

struct note *memo_find(const struct memo *memo, uint64_t key) {
    struct table_node *node = table_find(&memo->table, key);
    return node ? CONTAINER_OF(node, struct note, node) : NULL;
}

void memo_forget(struct memo *memo, uint64_t key) {
    struct note *note = memo_find(memo, key);
    if (note) {
        timer_stop(&note->expiry);
        drop(&note->expiry);
    }
}

struct note *memo_touch(struct memo *memo, uint64_t key) {
    struct note *note = memo_find(memo, key);
    if (!note) {
        if (memo->table.count >= memo->cap) {
            *memo->evictions += timer_queue_expire_first(&memo->expiry);
        }
        note = allocate(sizeof *note);
        note->memo = memo;
        table_insert(&memo->table, &note->node, key);
    }
    timer_renew(&note->expiry, &memo->expiry);
    return note;
}
