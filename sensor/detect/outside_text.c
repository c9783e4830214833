#include "outside_text.h"

#include "detector.h"
#include "egret/url.h"
#include "leads.h"

enum { BLOCK = 32, SHORTEST_MENTION = 8, WORK_PER_LEAD = 64 };

static struct lead *lead_of(struct link *link) {
    return CONTAINER_OF(link, struct lead, in_agent);
}

/* What follows the block in the lead's words; no data if the lead lacks it. */
static struct slice find_in(struct lead *lead, struct slice block, size_t *work_left) {
    size_t work = WORK_PER_LEAD;
    struct slice words = lead_words(lead, &work);
    size_t at = slice_find(words, block);
    *work_left = size_less(*work_left, work + at);
    return at < words.len ? slice_from(words, at + block.len) : (struct slice){0};
}

static struct slice find_in_pages(struct agent *agent, struct slice block, size_t *work_left) {
    struct slice rest = {0};
    for (struct link *link = agent->leads.last; link && *work_left && !rest.data;
         link = link->previous) {
        struct lead *lead = lead_of(link);
        if (lead->source.kind == LEAD_PAGE && !lead->source.may_echo) {
            rest = find_in(lead, block, work_left);
        }
    }
    return rest;
}

size_t outside_holds(struct agent *agent, struct slice words, size_t enough_missing,
                     size_t *work_left) {
    size_t held = 0;
    bool had_work = *work_left > 0;
    for (size_t at = 0; at < words.len && at - held <= enough_missing && *work_left;) {
        size_t end = size_min(at + BLOCK, words.len);
        struct slice rest =
            find_in_pages(agent, slice_last(slice_first(words, end), BLOCK), work_left);
        for (size_t i = 0; i < rest.len && rest.data[i] == slice_at(words, end); i++) {
            end++;
        }
        held += rest.data ? end - at : 0;
        at = end;
    }
    agent->detector->counters->limit_outside_search += had_work && !*work_left;
    leads_make_room(agent);
    return held;
}

bool outside_mentions(struct agent *agent, struct slice text, const struct mention *mention) {
    struct words wanted = {0};
    size_t work_left = OUTSIDE_WORK;
    bool is_found = false;
    words_extract(&wanted, text);
    for (struct link *link = agent->leads.last;
         link && work_left && !is_found && wanted.text.len >= SHORTEST_MENTION;
         link = link->previous) {
        struct lead *lead = lead_of(link);
        const struct lead_source *source = &lead->source;
        bool is_excepted = mention->except_site.len &&
                           slice_equal_nocase(host_site(source->host), mention->except_site);
        if (mention->only_site.len) {
            is_excepted = source->may_echo ||
                          !slice_equal_nocase(host_site(source->host), mention->only_site);
        }
        if ((source->kind == LEAD_PAGE || source->kind == LEAD_REQUEST) &&
            lead->opened_at <= mention->before && !is_excepted) {
            is_found = find_in(lead, buffer_slice(&wanted.text), &work_left).data != NULL;
        }
    }
    agent->detector->counters->limit_outside_search += !work_left;
    words_free(&wanted);
    leads_make_room(agent);
    return is_found;
}
