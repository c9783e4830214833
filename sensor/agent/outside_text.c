#include "outside_text.h"

#include "arrivals.h"
#include "egret/url.h"
#include "policy/site.h"

/* So many bytes that no page has are more than any grade asks for, so the rest is not looked up. */
enum { ENOUGH_LACKING = 1024 };
enum {
    BLOCK = 32,
    SHORTEST_MENTION = 8,
};

static struct arrival *arrival_of(struct link *link) {
    return CONTAINER_OF(link, struct arrival, in_agent);
}

/* An arrival's words, and where a block stands in them. */
struct found_block {
    struct slice words;
    size_t at;
};

static struct found_block find_in(struct arrival *arrival, struct slice block,
                                  struct allowance *part) {
    struct slice words = arrival_words(arrival, part);
    size_t at = slice_find(words, block);
    work_spend(part, PRICE_LOOKUP + at / 2);
    return (struct found_block){at < words.len ? words : NO_BYTES, at};
}

static struct found_block find_in_pages(struct agent *agent, struct slice block,
                                        struct allowance *part) {
    struct found_block found = {0};
    for (struct link *link = agent->arrivals.last;
         link && arrivals_may_search(agent, part) && !found.words.len; link = link->previous) {
        struct arrival *arrival = arrival_of(link);
        work_spend(part, PRICE_PROBE);
        if (arrival->source.kind == ARRIVAL_PAGE && !arrival->source.may_echo) {
            found = find_in(arrival, block, part);
        }
    }
    return found;
}

/* The first stretch within `span` that a page has too, or an empty one at its end. Blocks are
 * looked up, and a block that is found is extended both ways. */
static struct span first_held(struct agent *agent, struct slice words, struct span span,
                              struct allowance *part) {
    for (size_t at = span.start;
         at < size_min(span.end, span.start + ENOUGH_LACKING) && arrivals_may_search(agent, part);
         at += BLOCK) {
        size_t end = size_min(at + BLOCK, span.end);
        struct span held = {size_max(size_less(end, BLOCK), span.start), end};
        struct found_block found = find_in_pages(agent, span_of(words, held), part);
        size_t shift = found.at - held.start;
        while (held.start > span.start &&
               slice_at(found.words, held.start - 1 + shift) == words.data[held.start - 1]) {
            held.start--;
        }
        while (held.end < span.end &&
               slice_at(found.words, held.end + shift) == words.data[held.end]) {
            held.end++;
        }
        if (found.words.len) {
            return held;
        }
    }
    return (struct span){span.end, span.end};
}

size_t outside_lacks(struct agent *agent, struct slice words, struct span span,
                     struct span parts[MOST_PRIVATE_PARTS]) {
    struct allowance part = work_set_aside(&agent->allowance);
    size_t count = 0;
    /* A few bytes at the end would be in any page. */
    for (size_t shortest = 1; span.start < span.end; shortest = WINDOW) {
        bool goes_on = count + 1 < MOST_PRIVATE_PARTS && span.end - span.start >= shortest;
        struct span held =
            goes_on ? first_held(agent, words, span, &part) : (struct span){span.end, span.end};
        if (held.start > span.start) {
            parts[count++] = (struct span){span.start, held.start};
        }
        span.start = held.end;
    }
    arrivals_end_search(agent, &part);
    return count;
}

bool outside_holds(struct agent *agent, struct slice words) {
    struct span parts[MOST_PRIVATE_PARTS];
    return outside_lacks(agent, words, (struct span){0, words.len}, parts) == 0;
}

bool outside_holds_text(struct agent *agent, struct slice text) {
    struct words words = {0};
    words_extract(&words, text);
    bool is_held = outside_holds(agent, buffer_slice(&words.text));
    words_free(&words);
    return is_held;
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
        is_excepted |= (mention->is_for_pages && source->kind == ARRIVAL_REQUEST) ||
                       (mention->is_for_requests && source->kind != ARRIVAL_REQUEST) ||
                       (mention->skips_posted && source->answers_post);
        if (source->kind != ARRIVAL_MODEL_REPLY && source->kind != ARRIVAL_REDIRECT &&
            arrival->opened_at <= mention->before && !is_excepted) {
            is_found = find_in(arrival, buffer_slice(&wanted.text), &part).words.len > 0;
        }
        if (is_found && mention->found) {
            *mention->found = (struct mentioner){.stamp = source->stamp, .at = arrival->opened_at};
            slice_to_string(source->host, mention->found->host, sizeof mention->found->host);
            slice_to_string(source->path, mention->found->path, sizeof mention->found->path);
        }
    }
    words_free(&wanted);
    arrivals_end_search(agent, &part);
    return is_found;
}
