#include "tally.h"

/* In a tie, the graver origin; then the later read. */
static bool outranks(const struct share *a, const struct share *b) {
    if (a->bytes != b->bytes) {
        return a->bytes > b->bytes;
    }
    if (a->origin->verdict.raised != b->origin->verdict.raised) {
        return a->origin->verdict.raised;
    }
    return a->origin->stamp.time > b->origin->stamp.time;
}

/* When all are taken, the smallest gives way to a larger match. */
static struct share *share_for(struct tally *tally, const struct match *match) {
    struct share *smallest = NULL;
    for (size_t i = 0; i < tally->count; i++) {
        struct share *share = &tally->shares[i];
        if (share->origin == match->passage->origin) {
            return share;
        }
        smallest = !smallest || outranks(smallest, share) ? share : smallest;
    }
    if (tally->count < TALLY_ORIGINS) {
        smallest = &tally->shares[tally->count++];
    } else if (smallest->bytes < match->len) {
        origin_release(smallest->origin);
    } else {
        return NULL;
    }
    *smallest = (struct share){.origin = origin_retain(match->passage->origin)};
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

void tally_add(struct tally *tally, const struct match *match, struct sighting sighting) {
    struct share *share = share_for(tally, match);
    if (!share) {
        return;
    }
    size_t start = match->passage->body_offset + match->passage_at;
    add_span(share, (struct span){start, start + match->len});
    bool is_simpler = sighting.encodings.count < share->sighting.encodings.count;
    if (match->len > share->longest || (match->len == share->longest && is_simpler)) {
        share->longest = match->len;
        share->sighting = sighting;
    }
}

const struct share *tally_best(const struct tally *tally) {
    const struct share *best = &tally->shares[0];
    for (size_t i = 1; i < tally->count; i++) {
        best = outranks(&tally->shares[i], best) ? &tally->shares[i] : best;
    }
    return best;
}

void tally_release(struct tally *tally) {
    while (tally->count) {
        origin_release(tally->shares[--tally->count].origin);
    }
}
