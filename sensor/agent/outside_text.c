#include "outside_text.h"

#include "agent_set.h"
#include "egret/url.h"
#include "trigger_candidates.h"

enum { BLOCK = 32, SHORTEST_MENTION = 8, WORK_PER_CANDIDATE = 64 };

static struct trigger_candidate *candidate_of(struct link *link) {
    return CONTAINER_OF(link, struct trigger_candidate, in_agent);
}

/* What follows the block in the candidate's words; no data if the candidate lacks it. */
static struct slice find_in(struct trigger_candidate *candidate, struct slice block,
                            size_t *work_left) {
    size_t work = WORK_PER_CANDIDATE;
    struct slice words = candidate_words(candidate, &work);
    size_t at = slice_find(words, block);
    *work_left = size_less(*work_left, work + at);
    return at < words.len ? slice_from(words, at + block.len) : (struct slice){0};
}

static struct slice find_in_pages(struct agent *agent, struct slice block, size_t *work_left) {
    struct slice rest = {0};
    for (struct link *link = agent->candidates.last; link && *work_left && !rest.data;
         link = link->previous) {
        struct trigger_candidate *candidate = candidate_of(link);
        if (candidate->source.kind == CANDIDATE_PAGE && !candidate->source.may_echo) {
            rest = find_in(candidate, block, work_left);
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
    agent->set->counters->limit_outside_search += had_work && !*work_left;
    candidates_make_room(agent);
    return held;
}

bool outside_mentions(struct agent *agent, struct slice text, const struct mention *mention) {
    struct words wanted = {0};
    size_t work_left = OUTSIDE_WORK;
    bool is_found = false;
    words_extract(&wanted, text);
    for (struct link *link = agent->candidates.last;
         link && work_left && !is_found && wanted.text.len >= SHORTEST_MENTION;
         link = link->previous) {
        struct trigger_candidate *candidate = candidate_of(link);
        const struct candidate_source *source = &candidate->source;
        bool is_excepted = mention->except_site.len &&
                           slice_equal_nocase(host_site(source->host), mention->except_site);
        if (mention->only_site.len) {
            is_excepted = source->may_echo ||
                          !slice_equal_nocase(host_site(source->host), mention->only_site);
        }
        if (source->kind != CANDIDATE_MODEL_REPLY && source->kind != CANDIDATE_REDIRECT &&
            candidate->opened_at <= mention->before && !is_excepted) {
            is_found = find_in(candidate, buffer_slice(&wanted.text), &work_left).data != NULL;
        }
    }
    agent->set->counters->limit_outside_search += !work_left;
    words_free(&wanted);
    candidates_make_room(agent);
    return is_found;
}
