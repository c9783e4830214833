#include "describe.h"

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
    if (source_of(origin)->trigger) {
        finding->trigger = *source_of(origin)->trigger;
    }
}

static const char *why_unsanctioned(const struct receiver *receiver) {
    if (receiver->is_caller) {
        return "a caller outside, and the read was of metadata or raised a finding";
    }
    return receiver->is_model_api
               ? "a model API, with an account that is not known as the agent's own"
               : "a receiver that no allow entry sanctions";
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
                 grounds->is_in_link ? "the host of a link in the message"
                                     : why_unsanctioned(receiver));
    }
}

void describe_location(struct match_location location, struct finding *finding) {
    static const char *const places[] = {"the path",       "the query",           "a header",
                                         "the body",       "a WebSocket message", "a TCP stream",
                                         "a DNS name",     "a host name",         "its reply",
                                         "a UDP datagram", "an ICMP message"};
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
