#include "fold.h"

#include <inttypes.h>

#include "report.h"

void event_id_make(struct slice facts, char id[EVENT_ID_SIZE]) {
    text_format(id, EVENT_ID_SIZE, "%016" PRIx64 "%016" PRIx64, hash_bytes(facts, 1),
                hash_bytes(facts, 2));
}

struct fold *fold_find(const struct detector *detector, uint64_t key) {
    struct table_node *node = table_find(&detector->folds, key);
    return node ? CONTAINER_OF(node, struct fold, node) : NULL;
}

struct fold *fold_open(struct detector *detector, uint64_t key, const struct finding *first) {
    if (detector->folds.count >= detector->limits->folds) {
        detector->counters->limit_folds += timer_queue_expire_first(&detector->fold_timers);
    }
    struct fold *fold = allocate(sizeof *fold);
    fold->detector = detector;
    memcpy(fold->first_id, first->id, EVENT_ID_SIZE);
    fold->first_time = first->stamp.time;
    fold->trigger = first->trigger;
    fold->total_bytes = first->chain.bytes;
    table_insert(&detector->folds, &fold->node, key);
    timer_start(&fold->timer, &detector->fold_timers);
    return fold;
}

void origin_set_finding(struct origin *origin, const struct detector *detector,
                        const struct finding_ref *raised_as) {
    const struct fold *fold = raised_as->raised ? fold_find(detector, raised_as->fold_key) : NULL;
    origin->raised_as = *raised_as;
    if (fold && fold->trigger.kind && !origin->trigger) {
        origin->trigger = allocate(sizeof *origin->trigger);
        *origin->trigger = fold->trigger;
    }
}

void fold_add_path(struct fold *fold, const char *path) {
    struct finding *closing = fold->closing;
    char shown[sizeof closing->fold.paths[0]];
    SET_TEXT(shown, "%s", path);
    for (size_t i = 0; i < closing->fold.path_count; i++) {
        if (strcmp(closing->fold.paths[i], shown) == 0) {
            return;
        }
    }
    if (*shown && closing->fold.path_count < MOST_PATHS) {
        memcpy(closing->fold.paths[closing->fold.path_count++], shown, sizeof shown);
    }
}

static void report_closing(const struct fold *fold) {
    struct finding *closing = fold->closing;
    closing->fold.is_closing = true;
    closing->fold.repeats = fold->repeats;
    closing->fold.first_time = fold->first_time;
    memcpy(closing->fold.first_id, fold->first_id, EVENT_ID_SIZE);
    event_id_make(slice_of(fold->first_id), closing->id);
    if (fold->repeats) {
        ADD_TEXT(closing->message, "; %zu %s within a minute of the first", fold->repeats,
                 fold->repeats == 1 ? "repeat" : "repeats");
    }
    if (fold->total_bytes) {
        closing->chain.total_bytes = fold->total_bytes;
        ADD_TEXT(closing->message, "; %zu bytes in all", fold->total_bytes);
    }
    fold->detector->sink.finding(fold->detector->sink.context, closing);
}

void fold_expire(struct timer *timer) {
    struct fold *fold = CONTAINER_OF(timer, struct fold, timer);
    if (fold->closing) {
        report_closing(fold);
    }
    table_remove(&fold->detector->folds, &fold->node);
    policy_release(fold->policy);
    free(fold->closing);
    free(fold);
}
