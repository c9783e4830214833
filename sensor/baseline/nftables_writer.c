#include "needs.h"
#include "policy/cloud.h"

static const char *family_of(const struct address *address) {
    return address_is_v4(address) ? "ip" : "ip6";
}

/* nft refuses a range with bits set behind its prefix. */
static void add_match(struct buffer *out, const char *side, struct network network) {
    char text[ENDPOINT_TEXT_SIZE];
    network = network_around(network.address, network.prefix);
    buffer_printf(out, "%s %s %s", family_of(&network.address), side,
                  network_format(&network, text));
}

static void add_port_rule(struct buffer *out, const char *start, const struct endpoint *to,
                          const char *protocol, const char *verdict) {
    buffer_printf(out, "\t\t%s", start);
    add_match(out, "daddr", (struct network){to->address, 128});
    buffer_printf(out, " %s dport %u %s\n", protocol, to->port, verdict);
}

static int by_endpoint(const void *left, const void *right) {
    const struct use *a = *(struct use *const *)left;
    const struct use *b = *(struct use *const *)right;
    const struct visit *x = &a->seen.visit;
    const struct visit *y = &b->seen.visit;
    int orders[] = {x->is_asked - y->is_asked, (int)x->kind - (int)y->kind,
                    memcmp(&x->endpoint.address, &y->endpoint.address, sizeof(struct address)),
                    x->endpoint.port - y->endpoint.port, strcmp(objection_of(a), objection_of(b))};
    return first_difference(orders, COUNT_OF(orders));
}

static int by_endpoint_then_agent(const void *left, const void *right) {
    const struct visit *a = &(*(struct use *const *)left)->seen.visit;
    const struct visit *b = &(*(struct use *const *)right)->seen.visit;
    int orders[] = {by_endpoint(left, right), memcmp(&a->agent, &b->agent, sizeof a->agent),
                    strcmp(a->name, b->name)};
    return first_difference(orders, COUNT_OF(orders));
}

static void add_exception(struct need need, struct buffer *out) {
    const struct visit *visit = &need.uses[0]->seen.visit;
    describe_need(need, "\t\t", out);
    if (visit->kind == VISIT_METADATA) {
        buffer_add_text(out, "\t\t# A firewall cannot tell paths apart: this opens the whole "
                             "metadata service.\n");
    }
    /* There it is opened only to those who used it. */
    struct networks agents = {0};
    for (size_t i = 0; i < (visit->kind == VISIT_METADATA ? need.count : 1); i++) {
        networks_add(&agents, (struct network){need.uses[i]->seen.visit.agent, 128});
    }
    for (size_t i = 0; i < agents.count; i++) {
        struct buffer start = {0};
        buffer_add_text(&start, need.uses[0]->objection ? "# " : "");
        if (visit->kind == VISIT_METADATA &&
            address_is_v4(&agents.items[i].address) == address_is_v4(&visit->endpoint.address)) {
            add_match(&start, "saddr", agents.items[i]);
            buffer_add_text(&start, " ");
        }
        add_port_rule(out, buffer_string(&start), &visit->endpoint,
                      visit->kind == VISIT_RESOLVER ? "meta l4proto { tcp, udp } th" : "tcp",
                      "accept");
        buffer_free(&start);
    }
    free(agents.items);
}

/* What a proxy was asked for, the agent does not reach by itself. */
static void add_exceptions(const struct needs *needs, struct buffer *out) {
    qsort(needs->uses, needs->count, sizeof(struct use *), by_endpoint_then_agent);
    for (size_t at = 0; at < needs->count && !needs->uses[at]->seen.visit.is_asked;) {
        struct need need = need_at(needs->uses + at, needs->count - at, by_endpoint);
        add_exception(need, out);
        at += need.count;
    }
}

/* A firewall needs addresses: those configured, and those seen. */
static void add_agents(const struct needs *needs, struct buffer *out) {
    const struct networks *listed = &needs->ruleset->policy->agents;
    struct networks agents = {0};
    for (size_t i = 0; i < listed->count; i++) {
        *ARRAY_ADD(agents.items, agents.count) = listed->items[i];
    }
    for (size_t i = 0; i < needs->seen_agents.count; i++) {
        networks_add(&agents, needs->seen_agents.items[i]);
    }
    for (size_t i = 0; i < agents.count; i++) {
        buffer_add_text(out, "\t\t");
        add_match(out, "saddr", agents.items[i]);
        buffer_add_text(out, " goto from_agents\n");
    }
    free(agents.items);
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
    add_warnings(needs, out);
    buffer_add_text(
        out,
        "\ntable inet egret\ndelete table inet egret\n\ntable inet egret {\n\tchain from_agents {\n"
        "\t\tct direction reply accept\n"
        "\t\ticmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept\n"
        "\t\tudp sport . udp dport { 68 . 67, 546 . 547 } accept\n\n");
    add_exceptions(needs, out);
    add_denials(needs->ruleset->policy, out);
    buffer_add_text(out, "\t}\n\n\tchain sort {\n");
    add_agents(needs, out);
    buffer_add_text(out, "\t}\n");
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        buffer_printf(out,
                      "\n\tchain %s {\n\t\ttype filter hook %s priority filter; policy "
                      "accept;\n\t\tjump sort\n\t}\n",
                      hooks[i], hooks[i]);
    }
    buffer_add_text(out, "}\n");
}
