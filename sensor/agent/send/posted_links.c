#include "posted_links.h"

#include "agent/dns_answers.h"
#include "policy/allow.h"
#include "policy/site.h"
#include "proof/held_links.h"
#include "scan/extract_links.h"

static bool leads_to_stranger(struct agent *agent, const struct url *url) {
    static const struct address nobody;
    struct host host;
    host_parse(url->host, &host);
    struct target target = target_asked(agent->agents, &host, url->port);
    return target_leaves(&target) &&
           !policy_sanctions(agent->env->policy,
                             &(struct attempt){&nobody, &target, url->host, url->path});
}

static void search_link(struct tally *tally, struct field field) {
    struct agent *agent = tally->agent;
    struct url url = url_parse(field.text);
    struct slice target = slice_from(field.text, (size_t)(url.path.data - field.text.data));
    if (is_same_site(url.host, tally->receiver->name) || !leads_to_stranger(agent, &url)) {
        return;
    }
    size_t held = held_link_len(&agent->reads, url.host, target);
    field.text = held ? slice_from(target, held) : field.text;
    field.url_host = url.host;
    tally_search_beside(tally, &(struct receiver){.name = url.host, .is_linked = true}, &field);
}

void posted_links_search(struct tally *tally, const struct field *field) {
    const struct receiver *receiver = tally->receiver;
    struct agent *agent = tally->agent;
    struct buffer url = {.secret = true};
    if (!agent->reads.chunk_count || receiver->is_model_api) {
        return;
    }
    for (struct span link = {0};
         link_next(field->text, &link) && work_spend(&agent->allowance, PRICE_RECORD);) {
        url.len = 0;
        buffer_add_text(&url, "https://");
        link_unescape(span_of(field->text, link), &url);
        search_link(tally,
                    (struct field){buffer_slice(&url), field->carrier, .outer = field->outer});
    }
    buffer_free(&url);
}
