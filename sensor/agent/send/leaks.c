#include "leaks.h"

/* In a tie, the read that raised a finding; then the later one. */
static bool outranks(const struct leak *a, const struct leak *b) {
    if (leak_grade(a) != leak_grade(b)) {
        return leak_grade(a) > leak_grade(b);
    }
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes;
    }
    if (a->origin->is_flagged != b->origin->is_flagged) {
        return a->origin->is_flagged;
    }
    return a->origin->stamp.time > b->origin->stamp.time;
}

/* When all are taken, the least gives way to a graver or larger one. */
static struct leak *leak_of(struct leaks *leaks, struct origin *origin,
                            const struct grounds *grounds, size_t bytes) {
    struct leak *least = NULL;
    for (size_t i = 0; i < leaks->count; i++) {
        struct leak *leak = &leaks->items[i];
        if (leak->origin == origin) {
            return leak;
        }
        least = !least || outranks(least, leak) ? leak : least;
    }
    if (leaks->count < MOST_LEAKS) {
        least = &leaks->items[leaks->count++];
    } else if (outranks(&(struct leak){.origin = origin, .bytes = bytes, .grounds = *grounds},
                        least)) {
        origin_release(least->origin);
    } else {
        return NULL;
    }
    *least = (struct leak){.origin = origin_retain(origin)};
    return least;
}

/* When the list is full the shortest span is forgotten, so the count can fall short but never over.
 */
static void add_span(struct leak *leak, struct viewed_span added) {
    struct viewed_span *shortest = &added;
    size_t kept = 0;
    for (size_t i = 0; i < leak->span_count; i++) {
        struct viewed_span span = leak->spans[i];
        if (span.view == added.view && span.start <= added.end && added.start <= span.end) {
            added.start = (uint32_t)size_min(span.start, added.start);
            added.end = (uint32_t)size_max(span.end, added.end);
            leak->bytes_in_view[span.view] -= span.end - span.start;
        } else {
            leak->spans[kept] = span;
            shortest = span.end - span.start < shortest->end - shortest->start ? &leak->spans[kept]
                                                                               : shortest;
            kept++;
        }
    }
    leak->span_count = kept;
    leak->bytes_in_view[added.view] += added.end - added.start;
    if (kept < MOST_SPANS) {
        leak->spans[leak->span_count++] = added;
    } else {
        leak->bytes_in_view[shortest->view] -= shortest->end - shortest->start;
        *shortest = added;
    }
    leak->bytes = size_max(leak->bytes, leak->bytes_in_view[added.view]);
}

void leaks_add(struct leaks *leaks, struct origin *origin, enum view view, struct span span,
               const struct grounds *grounds) {
    size_t len = span.end - span.start;
    struct leak *leak = leak_of(leaks, origin, grounds, len);
    if (!leak) {
        return;
    }
    add_span(leak, (struct viewed_span){view, (uint32_t)span.start, (uint32_t)span.end});
    bool is_simpler = grounds->location.encodings.count < leak->grounds.location.encodings.count;
    bool is_longer = len > leak->longest || (len == leak->longest && is_simpler);
    if (grounds->verdict.grade > leak_grade(leak) ||
        (grounds->verdict.grade == leak_grade(leak) && is_longer)) {
        leak->grounds = *grounds;
        leak->longest = len;
    }
}

const struct leak *leaks_gravest_from(const struct leaks *leaks, enum grade least) {
    const struct leak *best = NULL;
    for (size_t i = 0; leaks && i < leaks->count; i++) {
        const struct leak *leak = &leaks->items[i];
        best = leak_grade(leak) >= least && (!best || outranks(leak, best)) ? leak : best;
    }
    return best;
}

enum grade leaks_grade_of(const struct leaks *leaks, const struct origin *origin) {
    for (size_t i = 0; leaks && i < leaks->count; i++) {
        if (leaks->items[i].origin == origin) {
            return leak_grade(&leaks->items[i]);
        }
    }
    return GRADE_NONE;
}

void leaks_release(struct leaks *leaks) {
    while (leaks->count) {
        origin_release(leaks->items[--leaks->count].origin);
    }
}
