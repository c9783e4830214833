#include "egret/dns.h"
#include "rule.h"

enum { MIN_BYTES, MIN_MESSAGES };

/* The name is shown without its data, which may be a secret that egret cannot know. */
static void describe(const struct finding_draft *draft, const struct rule_event *event,
                     struct finding *finding) {
    (void)draft;
    const struct volume *volume = event->volume;
    bool is_dns = volume->domain.len;
    char address[ADDRESS_TEXT_SIZE];
    if (is_dns) {
        SET_TEXT(finding->dns_name, "*.");
        describe_name(event->agent, volume->domain, finding->dns_name + 2,
                      sizeof finding->dns_name - 2);
    }
    describe_start(event, finding);
    ADD_TEXT(finding->message,
             " sent at least %zu bytes of distinct data in %zu %s %s, which looks like a tunnel",
             volume->bytes, volume->messages, is_dns ? "DNS queries for" : "ICMP messages to",
             is_dns ? finding->dns_name
                    : address_format(&event->target->endpoint.address, address));
    SET_TEXT(finding->advice,
             "Find the program that sends them, and block the %s unless you know it.",
             is_dns ? "domain" : "host");
    describe_allow(event, finding);
}

static void evaluate(const struct rule_setting *setting, struct rule_event *event) {
    const struct volume *volume = event->volume;
    char domain[DNS_MAX_NAME + 1];
    if (volume->bytes >= setting->options[MIN_BYTES] &&
        volume->messages >= setting->options[MIN_MESSAGES]) {
        slice_to_string(volume->domain, domain, sizeof domain);
        /* One tunnel may go through several resolvers. */
        report(event, &(struct finding_draft){&setting->info, describe, .subject = domain,
                                              .spans_targets = volume->domain.len > 0});
    }
}

const struct rule rule_tunnel_suspected = {
    .info =
        {.id = "tunnel-suspected",
         .name = "Agent may be tunnelling through DNS or ICMP",
         .description =
             "An agent sent much distinct data in one domain's DNS names, or in ICMP to one host.",
         .techniques = NAMES("T1572", "T1048.003"),
         .level = LEVEL_MEDIUM},
    .wants = EVENT_VOLUME,
    .options = {[MIN_BYTES] = {"min_bytes", 2048, 64, 1024 * MIB},
                [MIN_MESSAGES] = {"min_messages", 10, 1, 1000000}},
    .evaluate = evaluate,
};
