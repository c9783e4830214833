#include "tally.h"

/* In a tie, the read that raised a finding; then the later one. */
static bool outranks(const struct share *a, const struct share *b) {
    if (a->grounds.grade != b->grounds.grade) {
        return a->grounds.grade > b->grounds.grade;
    }
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes;
    }
    if (a->origin->verdict.raised != b->origin->verdict.raised) {
        return a->origin->verdict.raised;
    }
    return a->origin->stamp.time > b->origin->stamp.time;
}

/* When all are taken, the least gives way to a graver or larger match. */
static struct share *share_for(struct tally *tally, struct origin *origin, enum grade grade,
                               size_t bytes) {
    struct share *smallest = NULL;
    for (size_t i = 0; i < tally->count; i++) {
        struct share *share = &tally->shares[i];
        if (share->origin == origin) {
            return share;
        }
        smallest = !smallest || outranks(smallest, share) ? share : smallest;
    }
    if (tally->count < TALLY_ORIGINS) {
        smallest = &tally->shares[tally->count++];
    } else if (outranks(&(struct share){origin, bytes, {grade}}, smallest)) {
        origin_release(smallest->origin);
    } else {
        return NULL;
    }
    *smallest = (struct share){.origin = origin_retain(origin)};
    return smallest;
}

/* When the list is full the new span is not counted, so the total can fall short but never over. */
static void add_span(struct share *share, struct span added) {
    size_t kept = 0;
    for (size_t i = 0; i < share->span_count; i++) {
        struct span span = share->spans[i];
        if (span.start <= added.end && added.start <= span.end) {
            added = (struct span){size_min(span.start, added.start), size_max(span.end, added.end)};
            share->bytes -= span.end - span.start;
        } else {
            share->spans[kept++] = span;
        }
    }
    share->span_count = kept;
    if (kept < TALLY_SPANS) {
        share->spans[share->span_count++] = added;
        share->bytes += added.end - added.start;
    }
}

void tally_add(struct tally *tally, struct origin *origin, struct span span, struct grounds grounds,
               struct sighting sighting) {
    size_t len = span.end - span.start;
    struct share *share = share_for(tally, origin, grounds.grade, len);
    if (!share) {
        return;
    }
    add_span(share, span);
    bool is_simpler = sighting.encodings.count < share->sighting.encodings.count;
    bool is_longer = len > share->longest || (len == share->longest && is_simpler);
    if (grounds.grade > share->grounds.grade ||
        (grounds.grade == share->grounds.grade && is_longer)) {
        share->grounds = grounds;
        share->longest = len;
        share->sighting = sighting;
    }
}

const struct share *tally_leak(const struct tally *tally) {
    const struct share *best = NULL;
    for (size_t i = 0; tally && i < tally->count; i++) {
        const struct share *share = &tally->shares[i];
        best = share->grounds.grade >= GRADE_CONTENT && (!best || outranks(share, best)) ? share
                                                                                         : best;
    }
    return best;
}

enum grade tally_grade_of(const struct tally *tally, const struct origin *origin) {
    for (size_t i = 0; tally && i < tally->count; i++) {
        if (tally->shares[i].origin == origin) {
            return tally->shares[i].grounds.grade;
        }
    }
    return GRADE_NONE;
}

void tally_release(struct tally *tally) {
    while (tally->count) {
        origin_release(tally->shares[--tally->count].origin);
    }
}
