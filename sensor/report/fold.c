#include "fold.h"

struct fold *fold_find(const struct reporter *reporter, uint64_t key) {
    struct table_node *node = table_find(&reporter->folds, key);
    return node ? CONTAINER_OF(node, struct fold, node) : NULL;
}

struct fold *fold_open(struct reporter *reporter, uint64_t key, const struct finding *first) {
    if (reporter->folds.count >= reporter->env->limits->folds) {
        reporter->env->counters->limit_folds += timer_queue_expire_first(&reporter->fold_timers);
    }
    struct fold *fold = allocate(sizeof *fold);
    fold->reporter = reporter;
    memcpy(fold->first_id, first->id, EVENT_ID_SIZE);
    memcpy(fold->incident_id, first->incident, EVENT_ID_SIZE);
    fold->first_time = first->stamp.time;
    fold->trigger = first->trigger;
    fold->total_bytes = first->chain.bytes;
    table_insert(&reporter->folds, &fold->node, key);
    timer_start(&fold->timer, &reporter->fold_timers);
    return fold;
}

void origin_set_finding(struct origin *origin, const struct reporter *reporter,
                        const struct finding_ref *raised_as) {
    const struct fold *fold = raised_as->raised ? fold_find(reporter, raised_as->fold_key) : NULL;
    origin->is_flagged = raised_as->raised;
    memcpy(source_of(origin)->event_id, raised_as->event_id, EVENT_ID_SIZE);
    if (fold && !source_of(origin)->incident) {
        source_of(origin)->incident = fold->incident;
    }
    if (fold && fold->trigger.kind && !source_of(origin)->trigger) {
        source_of(origin)->trigger = allocate(sizeof(struct trigger));
        *source_of(origin)->trigger = fold->trigger;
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
    memcpy(closing->incident, fold->incident_id, EVENT_ID_SIZE);
    event_id_make(slice_of(fold->first_id), closing->id);
    if (fold->repeats) {
        ADD_TEXT(closing->message, "; %zu %s within a minute of the first", fold->repeats,
                 fold->repeats == 1 ? "repeat" : "repeats");
    }
    if (fold->total_bytes) {
        closing->chain.total_bytes = fold->total_bytes;
        ADD_TEXT(closing->message, "; %zu bytes in all", fold->total_bytes);
    }
    fold->reporter->sink.finding(fold->reporter->sink.context, closing);
}

static void fold_expire(struct timer *timer) {
    struct fold *fold = CONTAINER_OF(timer, struct fold, timer);
    if (fold->closing) {
        report_closing(fold);
    }
    table_remove(&fold->reporter->folds, &fold->node);
    counted_release(fold->rule_owner);
    free(fold->closing);
    free(fold);
}

void fold_close(struct fold *fold) {
    timer_stop(&fold->timer);
    fold_expire(&fold->timer);
}

void reporter_init(struct reporter *reporter, const struct env *env, struct finding_sink sink) {
    *reporter = (struct reporter){env, sink};
    timer_queue_init(&reporter->fold_timers, env->clock, RECENT, fold_expire);
}

void reporter_finish(struct reporter *reporter) {
    timer_queue_expire_all(&reporter->fold_timers);
    table_free(&reporter->folds);
}
