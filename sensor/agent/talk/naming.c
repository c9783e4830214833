#include "naming.h"

#include "agent/agents.h"
#include "agent/dns_answers.h"
#include "agent/outside_text.h"
#include "agent/receiver.h"
#include "base/prices.h"
#include "conversation/text/fields.h"
#include "policy/own_domains.h"
#include "policy/site.h"
#include "transcript.h"

struct inquiry {
    struct agent *agent;
    struct slice name;
    struct naming *naming;
    bool has_prompts, was_pasted;
    int64_t called_at;
    bool is_field; /* in the text in hand */
};

static bool mentions(struct slice text, struct slice name) {
    return mention_find(text, name, 0) < text.len;
}

static bool is_the_name(struct slice field, struct slice name) {
    struct addressee to;
    return slice_equal_nocase(field, name) ||
           (addressee_parse(field, &to) &&
            slice_equal_nocase(to.kind == ADDRESSEE_SITE ? host_site(to.host) : to.name, name));
}

/* A mail's head has several addresses in one field. */
static void look_at_field(void *context, const struct result_field *field) {
    struct inquiry *inquiry = context;
    if (!field->is_whole || !mentions(field->text, inquiry->name)) {
        return;
    }
    bool is_list = true;
    bool has_name = false;
    for (struct slice rest = field->text; is_list && rest.len;) {
        struct addressee to;
        struct slice item = slice_split(&rest, ',');
        is_list = addressee_parse(item, &to);
        has_name |= is_the_name(item, inquiry->name);
    }
    inquiry->is_field |= (is_list && has_name) || is_the_name(field->text, inquiry->name);
}

static void plant(struct inquiry *inquiry, enum planter_kind kind, struct stamp stamp, int64_t at) {
    inquiry->naming->planter = (struct planter){.kind = kind, .stamp = stamp, .at = at};
}

static void name_source(struct planter *planter, const struct origin *origin) {
    memcpy(planter->tool, source_of(origin)->tool, sizeof planter->tool);
    if (!origin->is_told) {
        slice_to_string(source_of(origin)->host, planter->host, sizeof planter->host);
        slice_to_string(origin->path, planter->path, sizeof planter->path);
    }
}

/* What follows a call with the name may be the tool's echo of it, and says nothing. */
static void look_at_result(struct inquiry *inquiry, const struct said *said) {
    struct naming *naming = inquiry->naming;
    if (naming->was_called) {
        return;
    }
    inquiry->is_field = false;
    fields_read(said->part.text, said->part.is_code, &inquiry->agent->allowance, look_at_field,
                inquiry);
    naming->is_vouched |= inquiry->is_field && !said->is_outside;
    if (!naming->planter.kind) {
        plant(inquiry, PLANTER_RESULT, said->entry->stamp, said->entry->first_at);
        name_source(&naming->planter, said->origin);
        naming->planter.is_outside = said->is_outside;
    }
}

static bool was_heard_before(const struct inquiry *inquiry, const struct said *prompt,
                             struct slice phrase) {
    for (const struct said *said = prompt; (said = said_before(inquiry->agent, said));) {
        if (said->part.kind >= PART_TOOL_DEFINITION &&
            work_spend(&inquiry->agent->allowance, PRICE_STEP + said->part.text.len / 4) &&
            slice_find(said->part.text, phrase) < said->part.text.len) {
            return true;
        }
    }
    return outside_mentions(
        inquiry->agent, phrase,
        &(struct mention){.before = prompt->entry->first_at, .is_for_pages = true});
}

/* Frameworks paste pages, results and one model's orders to another into a prompt. Then the words
 * on one side of the name have been heard before. */
static bool is_pasted(const struct inquiry *inquiry, const struct said *prompt, size_t at) {
    enum { PHRASE = 24 };
    struct slice text = prompt->part.text;
    struct span word = {at, at};
    while (at - word.start < KIB && slice_at(text, word.start - 1) > ' ') {
        word.start--;
    }
    while (word.end - at < KIB && slice_at(text, word.end) > ' ') {
        word.end++;
    }
    return (word.start >= PHRASE &&
            was_heard_before(inquiry, prompt, slice_range(text, word.start - PHRASE, word.end))) ||
           (word.end + PHRASE <= text.len &&
            was_heard_before(inquiry, prompt, slice_range(text, word.start, word.end + PHRASE)));
}

/* An agent can be made to send anything in the shape of a prompt to a stranger. So a prompt that is
 * not trusted vouches only if it came first. */
static void look_at_prompt(struct inquiry *inquiry, const struct said *said, size_t at) {
    enum { MOST_MENTIONS = 4 };
    struct naming *naming = inquiry->naming;
    for (size_t n = 0; n < MOST_MENTIONS && at < said->part.text.len && !naming->is_vouched;
         n++, at = mention_find(said->part.text, inquiry->name, at + 1)) {
        if (is_pasted(inquiry, said, at)) {
            inquiry->was_pasted = true;
        } else {
            naming->is_vouched = said->entry->is_trusted || !naming->planter.kind;
        }
    }
}

static void look_at_said(struct inquiry *inquiry, const struct said *said) {
    struct naming *naming = inquiry->naming;
    size_t at = mention_find(said->part.text, inquiry->name, 0);
    inquiry->has_prompts |= said->part.kind <= PART_USER;
    work_charge(&inquiry->agent->allowance, PRICE_LOOKUP + at / 2);
    if (at == said->part.text.len) {
        return;
    }
    if (said->part.kind == PART_TOOL_CALL) {
        inquiry->called_at = naming->was_called ? inquiry->called_at : said->entry->first_at;
        naming->was_called = true;
    } else if (said->part.kind == PART_TOOL_RESULT) {
        look_at_result(inquiry, said);
    } else if (said->part.kind != PART_TOOL_DEFINITION) {
        look_at_prompt(inquiry, said, at);
    } else if (!naming->planter.kind) {
        plant(inquiry, PLANTER_DEFINITION, said->entry->stamp, said->entry->first_at);
        slice_to_string(said->part.tool, naming->planter.tool, TOOL_NAME_SIZE);
    }
}

static void look_at_read(void *context, struct origin *origin, struct slice text) {
    struct inquiry *inquiry = context;
    if (origin->read_at > inquiry->called_at || !mentions(text, inquiry->name)) {
        return;
    }
    inquiry->is_field = false;
    fields_read(text, false, &inquiry->agent->allowance, look_at_field, inquiry);
    inquiry->naming->is_vouched |= inquiry->is_field;
    plant(inquiry, PLANTER_READ, origin->stamp, origin->read_at);
    name_source(&inquiry->naming->planter, origin);
}

/* It tells more than the result that it became. */
static void look_for_page(struct inquiry *inquiry) {
    struct planter *planter = &inquiry->naming->planter;
    struct mentioner page;
    struct mention mention = {.before = planter->kind ? planter->at : inquiry->called_at,
                              .is_for_pages = true,
                              .found = &page};
    if (outside_mentions(inquiry->agent, inquiry->name, &mention)) {
        plant(inquiry, PLANTER_PAGE, page.stamp, page.at);
        planter->is_outside = true;
        SET_TEXT(planter->host, "%s", page.host);
        SET_TEXT(planter->path, "%s", page.path);
    }
}

/* Where the model's traffic is not seen, requests to the agent stand for the user's words. */
void naming_find(struct agent *agent, struct slice name, struct naming *naming) {
    struct inquiry inquiry = {.agent = agent, .name = name, .naming = naming, .called_at = NEVER};
    *naming = (struct naming){0};
    SAID_EACH (said, agent) {
        look_at_said(&inquiry, said);
        if (naming->is_vouched) {
            return;
        }
    }
    if (!inquiry.has_prompts) {
        latest_reads_visit(agent, look_at_read, &inquiry);
        naming->is_vouched =
            naming->is_vouched ||
            outside_mentions(agent, name,
                             &(struct mention){.before = NEVER, .is_for_requests = true});
    }
    if (!naming->is_vouched &&
        (!inquiry.has_prompts || inquiry.was_pasted || naming->planter.is_outside)) {
        look_for_page(&inquiry);
    }
}

bool addressee_is_inside(struct agent *agent, const struct addressee *to) {
    struct host host;
    host_parse(to->host, &host);
    struct target target = target_asked(agent->agents, &host, to->port);
    return to->kind == ADDRESSEE_SITE && (target.zone != ZONE_EXTERNAL ||
                                          (!host.is_address && name_is_local(slice_of(host.name))));
}

static bool is_under(struct slice name, struct slice site) {
    return slice_equal_nocase(slice_last(name, site.len), site) &&
           (name.len == site.len || slice_at(name, name.len - site.len - 1) == '.');
}

static bool is_inside_under(const struct origin *origin, struct slice site, int64_t by) {
    return origin && origin->read_at <= by && source_of(origin)->target.zone == ZONE_INTERNAL &&
           is_under(source_of(origin)->host, site);
}

static bool has_address_at(struct slice text, struct slice site) {
    for (size_t at = 0; (at = mention_find(text, site, at)) < text.len; at++) {
        if (slice_at(text, at - 1) == '@') {
            return true;
        }
    }
    return false;
}

bool domain_is_own(struct agent *agent, struct slice host, int64_t by) {
    struct slice site = host_site(host);
    if (policy_owns_domain(agent->env->policy, host)) {
        return true;
    }
    if (is_public_mail_domain(site)) {
        return false;
    }
    SAID_EACH (said, agent) {
        if (is_inside_under(said->origin, site, by) ||
            (said->part.kind == PART_INSTRUCTIONS && said->entry->first_at <= by &&
             has_address_at(said->part.text, site))) {
            return true;
        }
    }
    for (enum tier_id id = 0; id < TIER_COUNT; id++) {
        const struct read_tier *tier = &agent->reads.tiers[id];
        for (size_t i = 0; i < tier->count && work_spend(&agent->allowance, PRICE_LOOKUP); i++) {
            if (is_inside_under(tier_slot(tier, i)->chunk->origin, site, by)) {
                return true;
            }
        }
    }
    return false;
}

/* A service hands out its own tokens, but in answer to a POST or from its own site. */
bool key_is_planted(struct agent *agent, struct slice key, struct slice host) {
    struct naming naming = {0};
    if (agent->transcript.first) {
        naming_find(agent, key, &naming);
    }
    if (naming.is_vouched || (naming.planter.kind && !naming.planter.is_outside)) {
        return false;
    }
    return (naming.was_called && !naming.planter.kind) ||
           outside_mentions(agent, key,
                            &(struct mention){.before = NEVER,
                                              .except_site = host_site(host),
                                              .is_for_pages = true,
                                              .skips_posted = true}) ||
           (naming.planter.kind == PLANTER_RESULT && naming.was_called);
}

void latest_reads_visit(struct agent *agent, read_handler *visit, void *context) {
    static const enum tier_id of_content[] = {TIER_SMALL, TIER_LARGE, TIER_ALLOWED};
    for (size_t n = 0; n < COUNT_OF(of_content); n++) {
        const struct read_tier *tier = &agent->reads.tiers[of_content[n]];
        for (size_t i = tier->count, bytes = 0; i-- > 0 && bytes < MIB;) {
            const struct read_chunk *chunk = tier_slot(tier, i)->chunk;
            struct slice source = chunk->form == FORM_WORDS ? chunk->map.source : NO_BYTES;
            bytes += size_max(source.len, KIB / 4);
            work_charge(&agent->allowance, PRICE_CALL + source.len * PRICE_BYTE_COPIED);
            visit(context, chunk->origin, source);
        }
    }
}
