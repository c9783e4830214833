#include "sent_values.h"

/* Several times what a grade asks for, since they may be of several services. */
enum { MOST_SENT = 64 };

struct sent_value {
    uint64_t hash;
    struct origin *origin; /* a reference */
    uint8_t len;
    bool is_strong;
};

/* A ring, so that early chance matches cannot fill it. */
struct sent_values {
    size_t added;
    struct sent_value items[MOST_SENT];
};

static size_t count_of(const struct sent_values *sent) {
    return sent ? size_min(sent->added, MOST_SENT) : 0;
}

bool sent_values_have(const struct tally *tally, const struct value *value) {
    for (size_t i = 0; i < count_of(tally->values); i++) {
        if (tally->values->items[i].hash == value->hash) {
            return true;
        }
    }
    return false;
}

/* A list and the pages of its items hold the same values, so a service's replies count as one. */
static bool is_same_service(const struct origin *a, const struct origin *b) {
    const struct target *one = &source_of(a)->target;
    const struct target *other = &source_of(b)->target;
    return endpoint_equal(&one->endpoint, &other->endpoint) &&
           slice_equal(slice_of(one->name), slice_of(other->name));
}

const struct origin *sent_values_next_origin(const struct tally *tally, const struct origin *origin,
                                             size_t *at) {
    while (*at < count_of(tally->values)) {
        const struct origin *next = tally->values->items[(*at)++].origin;
        if (is_same_service(next, origin)) {
            return next;
        }
    }
    return NULL;
}

size_t sent_values_add(struct tally *tally, struct origin *origin, const struct value *value,
                       struct what_left *what) {
    if (!tally->values) {
        tally->values = budget_allocate(tally->budget, sizeof *tally->values);
    }
    struct sent_value *items = tally->values->items;
    struct sent_value *slot = &items[tally->values->added++ % MOST_SENT];
    origin_release(slot->origin);
    *slot = (struct sent_value){.hash = value->hash,
                                .origin = origin_retain(origin),
                                .len = (uint8_t)(value->span.end - value->span.start),
                                .is_strong = value->is_strong};
    size_t bytes = 0;
    for (size_t next = 0; sent_values_next_origin(tally, origin, &next);) {
        what->values.count++;
        what->values.strong += items[next - 1].is_strong;
        bytes += items[next - 1].len;
    }
    return bytes;
}

void sent_values_release(struct tally *tally) {
    for (size_t i = 0; i < count_of(tally->values); i++) {
        origin_release(tally->values->items[i].origin);
    }
    budget_free(tally->budget, tally->values, sizeof *tally->values);
}
