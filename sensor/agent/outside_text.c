#include "outside_text.h"

#include "agent_set.h"
#include "arrivals.h"
#include "egret/url.h"
#include "policy/site.h"

enum {
    BLOCK = 32,
    SHORTEST_MENTION = 8,
};

static struct arrival *arrival_of(struct link *link) {
    return CONTAINER_OF(link, struct arrival, in_agent);
}

/* What follows the block in the arrival's words; no data if the arrival lacks it. */
static struct slice find_in(struct arrival *arrival, struct slice block, struct allowance *part) {
    struct slice words = arrival_words(arrival, part);
    size_t at = slice_find(words, block);
    work_spend(part, PRICE_LOOKUP + at / 2);
    return at < words.len ? slice_from(words, at + block.len) : (struct slice){0};
}

static struct slice find_in_pages(struct agent *agent, struct slice block, struct allowance *part) {
    struct slice rest = {0};
    for (struct link *link = agent->arrivals.last;
         link && arrivals_may_search(agent, part) && !rest.data; link = link->previous) {
        struct arrival *arrival = arrival_of(link);
        work_spend(part, PRICE_PROBE);
        if (arrival->source.kind == ARRIVAL_PAGE && !arrival->source.may_echo) {
            rest = find_in(arrival, block, part);
        }
    }
    return rest;
}

size_t outside_holds(struct agent *agent, struct slice words, size_t enough_missing) {
    struct allowance part = work_set_aside(&agent->allowance);
    size_t held = 0;
    for (size_t at = 0;
         at < words.len && at - held <= enough_missing && arrivals_may_search(agent, &part);) {
        size_t end = size_min(at + BLOCK, words.len);
        struct slice rest = find_in_pages(agent, slice_last(slice_first(words, end), BLOCK), &part);
        for (size_t i = 0; i < rest.len && rest.data[i] == slice_at(words, end); i++) {
            end++;
        }
        held += rest.data ? end - at : 0;
        at = end;
    }
    arrivals_end_search(agent, &part);
    return held;
}

bool outside_mentions(struct agent *agent, struct slice text, const struct mention *mention) {
    struct words wanted = {0};
    struct allowance part = work_set_aside(&agent->allowance);
    bool is_found = false;
    words_extract(&wanted, text);
    for (struct link *link = agent->arrivals.last; link && arrivals_may_search(agent, &part) &&
                                                   !is_found && wanted.text.len >= SHORTEST_MENTION;
         link = link->previous) {
        struct arrival *arrival = arrival_of(link);
        const struct arrival_source *source = &arrival->source;
        work_spend(&part, PRICE_LOOKUP);
        bool is_excepted = mention->except_site.len &&
                           slice_equal_nocase(host_site(source->host), mention->except_site);
        if (mention->only_site.len) {
            is_excepted = source->may_echo ||
                          !slice_equal_nocase(host_site(source->host), mention->only_site);
        }
        if (source->kind != ARRIVAL_MODEL_REPLY && source->kind != ARRIVAL_REDIRECT &&
            arrival->opened_at <= mention->before && !is_excepted) {
            is_found = find_in(arrival, buffer_slice(&wanted.text), &part).data != NULL;
        }
    }
    words_free(&wanted);
    arrivals_end_search(agent, &part);
    return is_found;
}
