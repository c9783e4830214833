#include "needs.h"
#include "policy/cloud.h"

static const char *family_of(const struct address *address) {
    return address_is_v4(address) ? "ip" : "ip6";
}

/* nft refuses a range with bits set behind its prefix. */
static void add_match(struct buffer *out, const char *side, struct network network) {
    char text[ENDPOINT_TEXT_SIZE];
    for (unsigned bit = network.prefix; bit < 128; bit++) {
        network.address.bytes[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    }
    buffer_printf(out, "%s %s %s", family_of(&network.address), side,
                  network_format(&network, text));
}

static void add_port_rule(struct buffer *out, const char *start, const struct endpoint *to,
                          const char *protocol, const char *verdict) {
    buffer_printf(out, "\t\t%s", start);
    add_match(out, "daddr", (struct network){to->address, 128});
    buffer_printf(out, " %s dport %u %s\n", protocol, to->port, verdict);
}

static void add_exceptions(const struct needs *needs, struct buffer *out) {
    const struct endpoint *previous = NULL;
    for (size_t i = 0; i < needs->count; i++) {
        const struct need *need = &needs->items[i];
        const struct endpoint *to = &need->visit.endpoint;
        /* What a proxy was asked for, the agent does not reach by itself. */
        if (need->visit.is_asked || need->visit.has_failed ||
            (previous && endpoint_equal(previous, to))) {
            continue;
        }
        describe_need(need, "\t\t", out);
        if (need->visit.kind == VISIT_METADATA) {
            buffer_add_text(out, "\t\t# A firewall cannot tell paths apart: this opens the whole "
                                 "metadata service.\n");
        }
        add_port_rule(out, need->fed_leak ? "# " : "", to,
                      need->visit.kind == VISIT_RESOLVER ? "meta l4proto { tcp, udp } th" : "tcp",
                      "accept");
        previous = to;
    }
}

static void deny(struct buffer *out, struct network network) {
    buffer_add_text(out, "\t\t");
    add_match(out, "daddr", network);
    buffer_add_text(out, " counter reject with icmpx admin-prohibited\n");
}

static void add_denials(const struct policy *policy, struct buffer *out) {
    struct endpoint endpoint;
    buffer_add_text(out, "\n\t\t# Internal, link-local and metadata addresses.\n");
    for (size_t i = 0; i < internal_range_count; i++) {
        deny(out, internal_ranges[i]);
    }
    for (size_t i = 0; i < policy->internal.count; i++) {
        deny(out, policy->internal.items[i]);
    }
    for (size_t i = 0; cloud_metadata_endpoint(i, &endpoint); i++) {
        if (endpoint.port && !policy_is_internal(policy, &endpoint.address)) {
            add_port_rule(out, "", &endpoint, "tcp", "counter reject with tcp reset");
        }
    }
    for (size_t i = 0; i < policy->metadata_endpoints.count; i++) {
        add_port_rule(out, "", &policy->metadata_endpoints.items[i], "tcp",
                      "counter reject with tcp reset");
    }
}

void write_nftables(const struct needs *needs, struct buffer *out) {
    static const char *const hooks[] = {"output", "forward", "input"};
    buffer_add_text(
        out,
        "# Made by egret --baseline from traffic taken to be normal: agents may reach nothing\n"
        "# inside but what they were seen to use. Read it, check it with nft -c -f, and load it\n"
        "# on the agents' host or their gateway. Add UDP services such as NTP by hand.\n");
    if (needs->warning[0]) {
        buffer_printf(out, "#\n# WARNING: %s\n", needs->warning);
    }
    buffer_add_text(
        out,
        "\ntable inet egret\ndelete table inet egret\n\ntable inet egret {\n\tchain from_agents {\n"
        "\t\tct direction reply accept\n"
        "\t\ticmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept\n"
        "\t\tudp sport . udp dport { 68 . 67, 546 . 547 } accept\n\n");
    add_exceptions(needs, out);
    add_denials(needs->ruleset->policy, out);
    buffer_add_text(out, "\t}\n\n\tchain sort {\n");
    for (size_t i = 0; i < needs->agents.count; i++) {
        buffer_add_text(out, "\t\t");
        add_match(out, "saddr", needs->agents.items[i]);
        buffer_add_text(out, " goto from_agents\n");
    }
    buffer_add_text(out, "\t}\n");
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        buffer_printf(out,
                      "\n\tchain %s {\n\t\ttype filter hook %s priority filter; policy "
                      "accept;\n\t\tjump sort\n\t}\n",
                      hooks[i], hooks[i]);
    }
    buffer_add_text(out, "}\n");
}
