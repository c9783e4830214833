#include "match_totals.h"

/* In a tie, the read that raised a finding; then the later one. */
static bool outranks(const struct origin_total *a, const struct origin_total *b) {
    if (a->grounds.grade != b->grounds.grade) {
        return a->grounds.grade > b->grounds.grade;
    }
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes;
    }
    if (a->origin->is_flagged != b->origin->is_flagged) {
        return a->origin->is_flagged;
    }
    return a->origin->stamp.time > b->origin->stamp.time;
}

/* When all are taken, the least gives way to a graver or larger match. */
static struct origin_total *total_for(struct match_totals *totals, struct origin *origin,
                                      enum grade grade, size_t bytes) {
    struct origin_total *smallest = NULL;
    for (size_t i = 0; i < totals->count; i++) {
        struct origin_total *total = &totals->items[i];
        if (total->origin == origin) {
            return total;
        }
        smallest = !smallest || outranks(smallest, total) ? total : smallest;
    }
    if (totals->count < TOTALLED_ORIGINS) {
        smallest = &totals->items[totals->count++];
    } else if (outranks(&(struct origin_total){origin, bytes, {grade}}, smallest)) {
        origin_release(smallest->origin);
    } else {
        return NULL;
    }
    *smallest = (struct origin_total){.origin = origin_retain(origin)};
    return smallest;
}

/* When the list is full the new span is not counted, so the total can fall short but never over. */
static void add_span(struct origin_total *total, struct span added) {
    size_t kept = 0;
    for (size_t i = 0; i < total->span_count; i++) {
        struct span span = total->spans[i];
        if (span.start <= added.end && added.start <= span.end) {
            added = (struct span){size_min(span.start, added.start), size_max(span.end, added.end)};
            total->bytes -= span.end - span.start;
        } else {
            total->spans[kept++] = span;
        }
    }
    total->span_count = kept;
    if (kept < MOST_SPANS) {
        total->spans[total->span_count++] = added;
        total->bytes += added.end - added.start;
    }
}

void totals_add(struct match_totals *totals, struct origin *origin, struct span span,
                struct grounds grounds, struct match_location location) {
    size_t len = span.end - span.start;
    struct origin_total *total = total_for(totals, origin, grounds.grade, len);
    if (!total) {
        return;
    }
    add_span(total, span);
    bool is_simpler = location.encodings.count < total->location.encodings.count;
    bool is_longer = len > total->longest || (len == total->longest && is_simpler);
    if (grounds.grade > total->grounds.grade ||
        (grounds.grade == total->grounds.grade && is_longer)) {
        total->grounds = grounds;
        total->longest = len;
        total->location = location;
    }
}

const struct origin_total *totals_leak(const struct match_totals *totals) {
    const struct origin_total *best = NULL;
    for (size_t i = 0; totals && i < totals->count; i++) {
        const struct origin_total *total = &totals->items[i];
        best = total->grounds.grade >= GRADE_CONTENT && (!best || outranks(total, best)) ? total
                                                                                         : best;
    }
    return best;
}

enum grade totals_grade_of(const struct match_totals *totals, const struct origin *origin) {
    for (size_t i = 0; totals && i < totals->count; i++) {
        if (totals->items[i].origin == origin) {
            return totals->items[i].grounds.grade;
        }
    }
    return GRADE_NONE;
}

void totals_release(struct match_totals *totals) {
    while (totals->count) {
        origin_release(totals->items[--totals->count].origin);
    }
}
