#include "grade_answers.h"

#include "agent_set.h"
#include "contacts.h"
#include "egret/url.h"
#include "outside_text.h"
#include "policy/site.h"
#include "receivers.h"
#include "scan/extract_links.h"

/* Before the agent first went there: any page may speak of the hosts that it uses every day. */
static bool was_named(struct agent *agent, struct slice name) {
    struct mention mention = {contact_since(agent, name), host_site(name)};
    return outside_mentions(agent, name, &mention);
}

/* The origin's URL was in outside content, with or without its port. */
static bool was_led(struct agent *agent, const struct origin *origin) {
    struct buffer url = {0};
    bool is_found = source_of(origin)->trigger != NULL;
    for (int with_port = 0; with_port < 2 && !is_found && source_of(origin)->host.len;
         with_port++) {
        url.len = 0;
        buffer_add(&url, source_of(origin)->host);
        if (with_port) {
            buffer_printf(&url, ":%u", source_of(origin)->target.endpoint.port);
        }
        buffer_add(&url, origin->path);
        is_found = outside_mentions(agent, buffer_slice(&url),
                                    &(struct mention){.before = origin->read_at});
    }
    buffer_free(&url);
    return is_found;
}

static enum suspicion_reason sign_of_steering(void *context, const struct placed_match *match) {
    struct answer_context *asked = context;
    const struct receiver *receiver = asked->receiver;
    if (receiver->is_model_api &&
        (receiver->account.is_on_trial || receiver->account.own_since == NEVER)) {
        return REASON_STRANGE_ACCOUNT;
    }
    if (!asked->has_asked_receiver) {
        asked->has_asked_receiver = true;
        asked->was_named = was_named(asked->agent, receiver->name);
    }
    /* Whoever views a link that the agent posted sends its text to the link's host. */
    work_charge(&asked->agent->allowance, PRICE_SETUP);
    struct slice link_host = link_host_at(match->layer->bytes, match->in_layer.start);
    if (asked->was_named ||
        (link_host.len &&
         link_host.data + link_host.len <= match->layer->bytes.data + match->in_layer.start &&
         was_named(asked->agent, link_host))) {
        return REASON_NAMED_RECEIVER;
    }
    if (asked->origin != match->chunk->origin) {
        asked->origin = match->chunk->origin;
        asked->was_led = was_led(asked->agent, asked->origin);
    }
    return asked->was_led ? REASON_LED_TO_ORIGIN : REASON_NONE;
}

static size_t bytes_from_outside(void *context, struct slice words, size_t enough_missing) {
    struct answer_context *asked = context;
    return outside_holds(asked->agent, words, enough_missing);
}

static bool is_sharing_recorded(void *context, const struct origin *origin) {
    const struct answer_context *asked = context;
    return sharing_is_recorded(asked->agent, asked->receiver, origin);
}

static void note_sent(void *context) {
    const struct answer_context *asked = context;
    receiver_note_sent(asked->agent, asked->receiver);
}

const struct grade_questions agent_answers = {bytes_from_outside, sign_of_steering,
                                              is_sharing_recorded, note_sent};
