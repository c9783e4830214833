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
