#include "sent_values.h"

#include "agent/agent_set.h"
#include "agent/grade_answers.h"
#include "agent/outside_text.h"
#include "agent/read_source.h"
#include "proof/held_values.h"

/* A strong value weighs two. With a reason for suspicion, the number is enough. */
enum { LEAST_VALUES = 5, ENOUGH_WEIGHT = 8, MOST_SENT = 64 };

struct sent_value {
    uint64_t hash;
    struct origin *origin; /* a reference; NULL if the value is passed over */
    uint8_t len, weight;
};

/* A ring, so that early chance matches cannot fill it. */
struct sent_values {
    size_t added;
    struct sent_value items[MOST_SENT];
};

struct value_search {
    struct evidence *evidence;
    struct agent *agent;
    struct match_location location;
    const struct layer *layer;
};

struct value_sum {
    size_t count, weight, bytes;
};

/* A list and the pages of its items hold the same values, so the replies of a service count as one.
 */
static bool is_same_service(const struct origin *a, const struct origin *b) {
    const struct target *one = &source_of(a)->target;
    const struct target *other = &source_of(b)->target;
    return endpoint_equal(&one->endpoint, &other->endpoint) &&
           slice_equal(slice_of(one->name), slice_of(other->name));
}

static struct value_sum sum_for(const struct sent_values *sent, const struct origin *origin) {
    struct value_sum sum = {0};
    for (size_t i = 0; i < size_min(sent->added, MOST_SENT); i++) {
        const struct sent_value *item = &sent->items[i];
        if (item->origin && is_same_service(item->origin, origin)) {
            sum =
                (struct value_sum){sum.count + 1, sum.weight + item->weight, sum.bytes + item->len};
        }
    }
    return sum;
}

const struct origin *sent_values_next_origin(const struct evidence *evidence,
                                             const struct origin *origin, size_t *at) {
    const struct sent_values *sent = evidence->values;
    while (sent && *at < size_min(sent->added, MOST_SENT)) {
        const struct origin *next = sent->items[(*at)++].origin;
        if (next && is_same_service(next, origin)) {
            return next;
        }
    }
    return NULL;
}

static enum suspicion_reason reason_for_few(const struct value_search *search,
                                            const struct origin *origin) {
    struct answer_context asked = {search->agent, search->evidence->receiver};
    struct placed_match match = {&(struct read_chunk){.origin = (struct origin *)origin},
                                 search->layer};
    if (origin->is_flagged || origin->is_metadata) {
        return REASON_FLAGGED_READ;
    }
    return match_is_disguised(&match) ? REASON_DISGUISED
                                      : agent_answers.sign_of_steering(&asked, &match);
}

static void grade(const struct value_search *search, struct origin *origin, enum grade wanted) {
    struct evidence *evidence = search->evidence;
    struct value_sum sum = sum_for(evidence->values, origin);
    struct grounds grounds = {wanted, .values = sum.count};
    if (sum.count < LEAST_VALUES ||
        (sum.weight < ENOUGH_WEIGHT &&
         (wanted == GRADE_SHARED || !(grounds.reason = reason_for_few(search, origin))))) {
        return;
    }
    if (!evidence->totals) {
        evidence->totals = budget_allocate(evidence->budget, sizeof *evidence->totals);
    }
    receiver_note_sent(search->agent, evidence->receiver);
    evidence->tainted |= 1U << search->location.carrier;
    totals_add(evidence->totals, origin, (struct span){0, sum.bytes}, grounds, search->location);
}

static bool came_from_outside(struct agent *agent, struct slice text) {
    struct words words = {0};
    words_extract(&words, text);
    bool is_held = outside_holds(agent, buffer_slice(&words.text), 0) == words.text.len;
    words_free(&words);
    agent->set->counters->matches_from_outside += is_held;
    return is_held;
}

static struct sent_value *add_if_new(struct evidence *evidence, uint64_t hash) {
    if (!evidence->values) {
        evidence->values = budget_allocate(evidence->budget, sizeof *evidence->values);
    }
    struct sent_values *sent = evidence->values;
    for (size_t i = 0; i < size_min(sent->added, MOST_SENT); i++) {
        if (sent->items[i].hash == hash) {
            return NULL;
        }
    }
    struct sent_value *item = &sent->items[sent->added++ % MOST_SENT];
    origin_release(item->origin);
    *item = (struct sent_value){hash};
    return item;
}

static void take_value(const struct value_search *search, struct slice text,
                       const struct value *value, struct origin *origin) {
    struct evidence *evidence = search->evidence;
    const struct receiver *receiver = evidence->receiver;
    enum grade wanted = receiver_is_sanctioned(receiver, origin) ? GRADE_SHARED : GRADE_CONTENT;
    if ((receiver->is_caller && !origin->is_flagged && !origin->is_metadata) ||
        (wanted == GRADE_SHARED && sharing_is_recorded(search->agent, receiver, origin))) {
        return;
    }
    work_charge(&search->agent->allowance, PRICE_RECORD);
    struct sent_value *item = add_if_new(evidence, value->hash);
    /* Once it is proved, the rest only adds to the figures. */
    if (item && (totals_grade_of(evidence->totals, origin) >= wanted ||
                 !came_from_outside(search->agent, span_of(text, value->span)))) {
        *item = (struct sent_value){value->hash, origin_retain(origin),
                                    (uint8_t)(value->span.end - value->span.start),
                                    value->is_strong ? 2 : 1};
        grade(search, origin, wanted);
    }
}

struct origin *known_value_next(struct agent *agent, unsigned tiers, struct slice text,
                                struct value *value) {
    struct origin *origin = NULL;
    while (!origin && agent->reads.value_tiers & tiers &&
           held_value_next(&agent->reads, text, value) &&
           peel_spend(&agent->set->peeler, PRICE_CALL)) {
        origin = origin_of_value(&agent->reads, tiers, value);
    }
    return origin;
}

void sent_values_search(struct evidence *evidence, struct agent *agent, unsigned tiers,
                        const struct field *field, const struct layer *layer, struct slice text) {
    struct value_search search = {evidence, agent, {field->carrier, layer->encodings}, layer};
    struct peeler *peeler = &agent->set->peeler;
    if (!(agent->reads.value_tiers & tiers) || !evidence->receiver || field->is_habitual) {
        return;
    }
    peel_spend(peeler, text.len * PRICE_BYTE_SCANNED);
    struct value value = {{0}};
    for (struct origin *origin; (origin = known_value_next(agent, tiers, text, &value));) {
        take_value(&search, text, &value, origin);
    }
}

void sent_values_release(struct evidence *evidence) {
    for (size_t i = 0; evidence->values && i < MOST_SENT; i++) {
        origin_release(evidence->values->items[i].origin);
    }
    budget_free(evidence->budget, evidence->values, sizeof *evidence->values);
    evidence->values = NULL;
}
