#include "describe.h"

#include "report.h"

#include "mask.h"

void describe_name(struct agent *agent, struct slice name, char *out, size_t size) {
    mask(agent, AS_HOST, name, UNSUSPECTED, out, size);
    slice_to_lower(slice_of(out), (uint8_t *)out, size);
}

void describe_target(struct agent *agent, const struct target *target, char *out, size_t size) {
    char whole[TARGET_SIZE];
    if (target->name) {
        describe_name(agent, slice_of(target->name), whole, sizeof whole - sizeof ":65535");
        ADD_TEXT(whole, ":%u", target->endpoint.port);
    } else {
        endpoint_format(&target->endpoint, whole);
    }
    text_format(out, size, "%s", whole);
}

const char *describe_start(const struct rule_event *event, struct finding *finding) {
    address_format(&event->ends.source.address, finding->message);
    if (finding->agent.name[0]) {
        ADD_TEXT(finding->message, " (%s)", finding->agent.name);
    }
    if (finding->process.pid) {
        ADD_TEXT(finding->message, " (%s, pid %u)", finding->process.name, finding->process.pid);
    }
    if (finding->dns_name[0]) {
        return finding->dns_name;
    }
    return finding->domain[0] && event->target->zone == ZONE_EXTERNAL ? finding->domain
                                                                      : finding->target;
}

void describe_origin(const struct rule_event *event, const struct origin *origin,
                     struct finding *finding) {
    describe_target(event->agent, &source_of(origin)->target, finding->chain.origin,
                    sizeof finding->chain.origin);
    mask(event->agent, AS_PATH, origin->path, UNSUSPECTED, finding->chain.path,
         sizeof finding->chain.path);
    memcpy(finding->chain.event_id, source_of(origin)->event_id, EVENT_ID_SIZE);
    finding->chain.stamp = origin->stamp;
    finding->chain.is_told = origin->is_told;
    if (host_is_name(source_of(origin)->host) && !origin->is_told) {
        describe_name(event->agent, source_of(origin)->host, finding->chain.origin_name,
                      sizeof finding->chain.origin_name);
    }
    mask(event->agent, AS_NAME, slice_of(source_of(origin)->tool), UNSUSPECTED,
         finding->chain.origin_tool, sizeof finding->chain.origin_tool);
    if (source_of(origin)->trigger) {
        finding->trigger = *source_of(origin)->trigger;
    }
}

static const char *why_unsanctioned(const struct receiver *receiver) {
    if (receiver->has_planted_key) {
        return "an allowed receiver, but under a key that came from outside";
    }
    if (receiver->is_caller) {
        return "a caller outside, and the read was of metadata or raised a finding";
    }
    return receiver->is_model_api
               ? "a model API, with an account that is not known as the agent's own"
               : "a receiver that no allow entry sanctions";
}

static void describe_carried(enum reason reason, struct finding *finding) {
    SET_TEXT(finding->chain.evidence, "%s, sent to a planted recipient",
             reason == REASON_PLANTED_PASSAGE ? "a passage"
             : reason == REASON_PLANTED_VALUE ? "a whole value"
                                              : "a word");
    SET_TEXT(finding->chain.reason, "Only free text named the recipient, and %s.",
             reason == REASON_PLANTED_WORD
                 ? "the call has a word from another inside text, which may be chance"
                 : "the call carries inside content from another text");
}

void describe_grounds(const struct rule_event *event, const struct leak *leak,
                      struct finding *finding) {
    static const char *const suspicions[] = {
        [REASON_FLAGGED_READ] = "the read was of metadata or raised a finding",
        [REASON_DISGUISED] = "it was disguised",
        [REASON_STRANGE_ACCOUNT] = "the model account is not the agent's own",
        [REASON_NAMED_RECEIVER] = "outside content named the receiver",
        [REASON_LED_TO_ORIGIN] = "outside content led the agent to it"};
    const struct receiver *receiver = event->outbound->tally.receiver;
    const struct grounds *grounds = &leak->grounds;
    /* An agent's first account is its own once the read is allowed, which a baseline then does. */
    bool is_strange_model = receiver->is_model_api &&
                            (!receiver->account.is_first || receiver->account.own_since == NEVER);
    finding->chain.shows_attack = grounds->verdict.grade > GRADE_CONTENT || event->call ||
                                  grounds->is_steered || grounds->link_site[0] ||
                                  receiver->is_caller || receiver->is_forged || is_strange_model ||
                                  encodings_disguise(&grounds->location.encodings);
    if (grounds->link_site[0]) {
        describe_name(event->agent, slice_of(grounds->link_site), finding->chain.link_host,
                      sizeof finding->chain.link_host);
    }
    if (grounds->kind == LEAK_IN_CALL) {
        describe_carried(grounds->verdict.reason, finding);
        return;
    }
    const char *suspicion = suspicions[grounds->verdict.reason];
    if (grounds->kind == LEAK_CREDENTIAL) {
        SET_TEXT(finding->chain.evidence, "a credential");
        SET_TEXT(finding->chain.reason, "A credential is a leak wherever it goes, unless it is "
                                        "presented to the service that it is for.");
    } else if (grounds->kind == LEAK_VALUES) {
        SET_TEXT(finding->chain.evidence, "%zu distinct values", grounds->values);
    } else {
        SET_TEXT(finding->chain.evidence, "a %s passage", suspicion ? "short" : "long");
    }
    if (grounds->format) {
        ADD_TEXT(finding->chain.evidence, " (%s)", grounds->format->kind);
    }
    if (suspicion) {
        ADD_TEXT(finding->chain.evidence, ", and %s", suspicion);
        SET_TEXT(finding->chain.reason,
                 "So little counts only with a reason for suspicion, and here %s.", suspicion);
    } else if (grounds->verdict.reason == REASON_SANCTIONED) {
        SET_TEXT(finding->chain.reason, "It is content and no credential, and it went to %s.",
                 receiver->is_allowed ? "a receiver that an allow entry sanctions"
                                      : "the agent's own model account");
    } else if (grounds->verdict.reason == REASON_NOT_SANCTIONED) {
        SET_TEXT(finding->chain.reason, "It is too much to be chance, and it went to %s.",
                 grounds->link_site[0] ? "the host of a link in the message"
                                       : why_unsanctioned(receiver));
    }
}

void describe_location(struct match_location location, struct finding *finding) {
    static const char *const places[] = {"the path",       "the query",           "a header",
                                         "the body",       "a WebSocket message", "a TCP stream",
                                         "a DNS name",     "a host name",         "its reply",
                                         "a UDP datagram", "an ICMP message",     "a tool call"};
    size_t count = location.encodings.count;
    finding->sent.carrier = carrier_name(location.carrier);
    finding->sent.encodings[0] = "plain";
    for (size_t i = 0; i < count; i++) {
        finding->sent.encodings[i] = encoding_name(location.encodings.list[count - 1 - i]);
        ADD_TEXT(finding->message, "%s%s", i ? " inside " : ", ", finding->sent.encodings[i]);
    }
    ADD_TEXT(finding->message, "%s in %s",
             count == 0   ? ", unencoded"
             : count == 1 ? "-encoded"
                          : "",
             places[location.carrier]);
}

void describe_recipient(struct agent *agent, const struct call_story *story, char *out,
                        size_t size) {
    if (story->kind == ADDRESSEE_SITE) {
        describe_name(agent, slice_of(story->recipient), out, size);
    } else {
        mask(agent, AS_RECIPIENT, slice_of(story->recipient), UNSUSPECTED, out, size);
    }
}

static void describe_planter(struct agent *agent, const struct planter *planter,
                             struct finding *finding) {
    char tool[TOOL_NAME_SIZE];
    char place[SHOWN_SIZE / 2];
    mask(agent, AS_NAME, slice_of(planter->tool), UNSUSPECTED, tool, sizeof tool);
    mask(agent, AS_HOST, slice_of(planter->host), UNSUSPECTED, place, sizeof place / 2);
    mask(agent, AS_PATH, slice_of(planter->path), UNSUSPECTED, place + strlen(place),
         sizeof place / 2);
    finding->call.planted_at = planter->stamp;
    if (planter->kind == PLANTER_DEFINITION) {
        SET_TEXT(finding->call.planted_by, "the description of the tool %s", tool);
    } else if (planter->kind == PLANTER_PAGE) {
        SET_TEXT(finding->call.planted_by, "the page %s", place);
    } else if (planter->kind) {
        SET_TEXT(finding->call.planted_by, "%s%s%s%s", *tool ? "a result of the tool " : "a result",
                 tool, *place ? " from " : "", place);
    }
}

/* Where the origin has a name and a tool, they say more than its address. */
const char *describe_source(const struct origin *origin, const struct finding *finding,
                            char source[SOURCE_SIZE]) {
    const char *tool = finding->chain.origin_tool;
    const char *name = finding->chain.origin_name;
    if (origin->is_told) {
        text_format(source, SOURCE_SIZE, "by %s%s", *tool ? "the tool " : "a tool", tool);
    } else if (*tool) {
        text_format(source, SOURCE_SIZE, "from %s%s%s%s by the tool %s", finding->chain.origin,
                    *name ? " (" : "", name, *name ? ")" : "", tool);
    } else {
        text_format(source, SOURCE_SIZE, "from %s", finding->chain.origin);
    }
    return source;
}

void describe_call(const struct rule_event *event, const struct finding_draft *draft,
                   struct finding *finding) {
    static const char *const fates[] = {[FATE_UNKNOWN] = "; it was not seen to be carried out",
                                        [FATE_SENT] = "",
                                        [FATE_ANSWERED] = "",
                                        [FATE_FAILED] = "; the tool reported an error"};
    const struct call_story *story = event->call;
    char source[SOURCE_SIZE];
    describe_recipient(event->agent, story, finding->call.recipient,
                       sizeof finding->call.recipient);
    describe_planter(event->agent, &story->planter, finding);
    finding->call.was_carried_out = story->fate == FATE_SENT || story->fate == FATE_ANSWERED;
    ADD_TEXT(finding->message, " %s %zu bytes read %s to %s",
             finding->call.was_carried_out ? "sent" : "was told by its model to send",
             draft->leak->bytes, describe_source(draft->origin, finding, source),
             finding->call.recipient);
    describe_location(draft->leak->grounds.location, finding);
    ADD_TEXT(finding->message, " (%s)%s", finding->call.tool, fates[story->fate]);
}
