#include "http_pairing.h"

static struct http_pair *pair_of(struct link *link) {
    return link ? CONTAINER_OF(link, struct http_pair, link) : NULL;
}

static struct http_pair *pair_new(struct http_pairing *pairing) {
    if (pairing->own_pair_is_taken) {
        return budget_allocate(pairing->session->budget, sizeof(struct http_pair));
    }
    pairing->own_pair_is_taken = true;
    pairing->own_pair = (struct http_pair){0};
    return &pairing->own_pair;
}

static void pair_free(struct http_pairing *pairing, struct http_pair *pair) {
    if (pair == &pairing->own_pair) {
        pairing->own_pair_is_taken = false;
    } else {
        budget_free(pairing->session->budget, pair, sizeof(struct http_pair));
    }
}

void pairing_release(struct http_pairing *pairing, struct http_pair *pair, enum side side) {
    pair->sending &= side != CLIENT;
    pair->answered |= side == SERVER;
    if (pair->answered && !pair->sending) {
        if (pair->exchange) {
            pairing->session->events->exchange_end(pair->exchange);
        }
        pair_free(pairing, pair);
    }
}

static struct http_pair *take_oldest(struct http_pairing *pairing) {
    struct http_pair *pair = pair_of(pairing->waiting.first);
    list_remove(&pairing->waiting, &pair->link);
    pairing->count--;
    return pair;
}

void pairing_finish(struct http_pairing *pairing) {
    while (pairing->count) {
        pairing_release(pairing, take_oldest(pairing), SERVER);
    }
}

struct http_pair *pairing_add_request(struct http_pairing *pairing, void *exchange,
                                      const struct position *at) {
    if (pairing->count == pairing->session->limits->pipelined_requests) {
        pairing->session->counters->limit_pipeline++;
        pairing->abandoned = true;
        pairing_release(pairing, take_oldest(pairing), SERVER);
    }
    bool heard_nothing_since =
        pairing->has_requests ? at->acked == pairing->last_acked : at->acked == 0;
    pairing->pipelines |= heard_nothing_since && (pairing->count || pairing->lost_request);
    /* Either way, an unseen request may be ahead of these. */
    pairing->abandoned |= (heard_nothing_since && pairing->lost_request) ||
                          (pairing->pipelines && pairing->session->midstream);
    pairing->has_requests = true;
    pairing->lost_request = false;
    pairing->last_acked = at->acked;

    struct http_pair *pair = pair_new(pairing);
    *pair = (struct http_pair){
        .exchange = exchange, .offset = at->offset, .acked = at->acked, .sending = true};
    list_append(&pairing->waiting, &pair->link);
    pairing->count++;
    return pair;
}

void pairing_gap(struct http_pairing *pairing, enum side side) {
    pairing->had_gap = true;
    pairing->lost_request |= side == CLIENT;
    pairing->abandoned |= side == SERVER && pairing->pipelines && pairing->count > 1;
}

static bool could_answer(const struct position *reply, const struct http_pair *request) {
    return request && reply->acked > request->offset &&
           (request->acked <= reply->offset || request->acked == INT64_MAX);
}

/* A client that does not pipeline sends a request only after the reply to the one before. */
static bool find_after_gap(struct http_pairing *pairing, const struct position *at) {
    while (pairing->count > 1 && !pairing->pipelines &&
           could_answer(at, pair_of(pairing->waiting.first->next))) {
        pairing_release(pairing, take_oldest(pairing), SERVER);
    }
    return could_answer(at, pair_of(pairing->waiting.first));
}

/* The server had more than the requests seen so far, and a gap may have held the real one's reply.
 */
static bool may_answer_unseen(const struct http_pairing *pairing, const struct position *at) {
    const struct http_pair *oldest = pair_of(pairing->waiting.first);
    return pairing->count == 1 && !oldest->sending &&
           (pairing->lost_request ||
            (at->acked != INT64_MAX && at->acked > pairing->client_end + 1)) &&
           at->offset > oldest->acked;
}

struct http_pair *pairing_add_reply(struct http_pairing *pairing, const struct position *at) {
    struct session *session = pairing->session;
    bool in_doubt = pairing->had_gap || session->midstream;
    if (pairing->abandoned) {
        pairing_finish(pairing);
    }
    if (pairing->count && (!in_doubt || find_after_gap(pairing, at))) {
        if (!in_doubt || pairing->pipelines || !may_answer_unseen(pairing, at)) {
            return take_oldest(pairing);
        }
        pairing_finish(pairing);
    }
    session->counters->http_unpaired++;
    struct http_pair *pair = pair_new(pairing);
    pair->exchange = session->events->request(session->context, NULL);
    return pair;
}
