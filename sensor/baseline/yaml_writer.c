#include "needs.h"
#include "output/json.h"

/* A Host header can be forged, so a name is allowed only near where it was seen. */
enum { NEARBY_V4 = 96 + 24, NEARBY_V6 = 64 };

static void add_networks(struct buffer *out, const struct networks *networks) {
    char text[ENDPOINT_TEXT_SIZE];
    for (size_t i = 0; i < networks->count; i++) {
        buffer_printf(out, "%s\"%s\"", i ? ", " : "", network_format(&networks->items[i], text));
    }
}

/* Ends the line of a key's list. An empty one is taken back, so that a baseline can be appended to
 * a configuration that has that key. */
static void end_list(struct buffer *out) {
    struct slice text = buffer_slice(out);
    if (slice_ends_nocase(text, ": [")) {
        out->len = slice_find_last_byte(text, '\n') + 1;
    } else {
        buffer_add_text(out, "]\n");
    }
}

static void add_endpoints(struct buffer *out, const char *key, const struct endpoints *endpoints) {
    char text[ENDPOINT_TEXT_SIZE];
    buffer_printf(out, "%s: [", key);
    for (size_t i = 0; i < endpoints->count; i++) {
        buffer_printf(out, "%s\"%s\"", i ? ", " : "", endpoint_format(&endpoints->items[i], text));
    }
    end_list(out);
}

/* One entry serves all addresses of a name, and all agents that are known by address. */
static int by_entry(const void *left, const void *right) {
    const struct use *a = *(struct use *const *)left;
    const struct use *b = *(struct use *const *)right;
    const struct hint_keys *p = &a->seen.keys;
    const struct hint_keys *q = &b->seen.keys;
    const struct endpoint *x = &a->seen.visit.endpoint;
    const struct endpoint *y = &b->seen.visit.endpoint;
    int orders[] = {(int)a->seen.visit.kind - (int)b->seen.visit.kind,
                    strcmp(p->host, q->host),
                    p->host[0] ? 0 : memcmp(&x->address, &y->address, sizeof x->address),
                    x->port - y->port,
                    strcmp(p->workload, q->workload),
                    strcmp(p->request, q->request),
                    a->gave_credentials - b->gave_credentials,
                    strcmp(objection_of(a), objection_of(b))};
    return first_difference(orders, COUNT_OF(orders));
}

static int by_entry_then_agent(const void *left, const void *right) {
    const struct visit *a = &(*(struct use *const *)left)->seen.visit;
    const struct visit *b = &(*(struct use *const *)right)->seen.visit;
    int orders[] = {by_entry(left, right), memcmp(&a->agent, &b->agent, sizeof a->agent),
                    memcmp(&a->endpoint.address, &b->endpoint.address, sizeof(struct address)),
                    strcmp(a->name, b->name)};
    return first_difference(orders, COUNT_OF(orders));
}

static struct network place_of(const struct need_seen *seen) {
    const struct address *address = &seen->visit.endpoint.address;
    if (!seen->keys.host[0] || address_is_loopback(address)) {
        return (struct network){*address, 128};
    }
    return network_around(*address, address_is_v4(address) ? NEARBY_V4 : NEARBY_V6);
}

static void add_entry(struct buffer *out, struct need need) {
    const struct use *use = need.uses[0];
    const struct hint_keys *keys = &use->seen.keys;
    struct networks from = {0};
    struct networks to = {0};
    for (size_t i = 0; i < need.count; i++) {
        networks_add(&from, (struct network){need.uses[i]->seen.visit.agent, 128});
        networks_add(&to, place_of(&need.uses[i]->seen));
    }
    describe_need(need, "  ", out);
    buffer_printf(out, "  %s- {%sto: %s", use->objection ? "# " : "", keys->host,
                  to.count > 1 ? "[" : "");
    add_networks(out, &to);
    buffer_printf(out, "%s, port: %u, %s", to.count > 1 ? "]" : "", use->seen.visit.endpoint.port,
                  keys->workload);
    if (keys->needs_from) {
        buffer_add_text(out, "from: [");
        add_networks(out, &from);
        buffer_add_text(out, "], ");
    }
    buffer_printf(out, "%srules: [%s%s]}\n", keys->request,
                  use->seen.visit.kind == VISIT_INTERNAL ? "internal-access" : "imds-access",
                  use->gave_credentials ? ", imds-credentials" : "");
    free(from.items);
    free(to.items);
}

/* A service's addresses change, so one that has a name goes by that. */
static void add_receiver(struct buffer *out, struct need need) {
    const struct use *use = need.uses[0];
    const struct hint_keys *keys = &use->seen.keys;
    struct networks from = {0};
    char address[ADDRESS_TEXT_SIZE];
    for (size_t i = 0; i < need.count; i++) {
        networks_add(&from, (struct network){need.uses[i]->seen.visit.agent, 128});
    }
    describe_need(need, "  ", out);
    buffer_printf(out, "  %s- {%s", use->objection ? "# " : "", keys->host);
    if (!keys->host[0]) {
        buffer_printf(out, "to: \"%s\", ",
                      address_format(&use->seen.visit.endpoint.address, address));
    }
    if (keys->needs_from) {
        buffer_add_text(out, "from: [");
        add_networks(out, &from);
        buffer_add_text(out, "], ");
    }
    buffer_printf(out, "%sport: %u}\n", keys->workload, use->seen.visit.endpoint.port);
    free(from.items);
}

/* It leaves the list open. */
static void add_texts(struct buffer *out, const char *key, char *const *texts, size_t count) {
    buffer_printf(out, "%s: [", key);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i ? ", " : "");
        json_quote(out, slice_of(texts[i]));
    }
}

static void add_selector(struct buffer *out, const struct selector *selector) {
    const struct workload_selector *workload = &selector->workload;
    const struct {
        const char *key, *text;
    } single[] = {{"process", selector->executable},
                  {"command_line", selector->command_line},
                  {"user", selector->user},
                  {"container", selector->container}};
    const struct {
        const char *key;
        const struct strings *texts;
    } lists[] = {{"namespace", &workload->namespaces},
                 {"pod", &workload->pods},
                 {"label", &workload->labels},
                 {"image", &workload->images},
                 {"container_name", &workload->container_names}};
    buffer_add_text(out, "{");
    for (size_t i = 0; i < COUNT_OF(single); i++) {
        if (single[i].text) {
            buffer_printf(out, "%s: ", single[i].key);
            json_quote(out, slice_of(single[i].text));
            buffer_add_text(out, ", ");
        }
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (lists[i].texts->count) {
            add_texts(out, lists[i].key, lists[i].texts->items, lists[i].texts->count);
            buffer_add_text(out, "], ");
        }
    }
    out->len -= strlen(", ");
    buffer_add_text(out, "}");
}

/* As configured: a list of those that were seen would leave the next agent unwatched. */
static void add_agents(struct buffer *out, const struct policy *policy) {
    buffer_add_text(out, "agents: [");
    size_t start = out->len;
    add_networks(out, &policy->agents);
    for (size_t i = 0; i < policy->selector_count; i++) {
        buffer_add_text(out, out->len > start ? ", " : "");
        add_selector(out, &policy->selectors[i]);
    }
    if (policy->discovers_agents) {
        buffer_add_text(out, out->len > start ? ", auto" : "auto");
    }
    end_list(out);
    buffer_add_text(out, "same_agent: [");
    for (size_t i = 0; i < policy->same_agent_count; i++) {
        buffer_add_text(out, i ? ", [" : "[");
        add_networks(out, &policy->same_agent[i]);
        buffer_add_text(out, "]");
    }
    end_list(out);
}

static void add_accounts(struct buffer *out, const struct policy *policy) {
    buffer_add_text(out, "model_accounts: [");
    for (size_t i = 0; i < policy->model_account_count; i++) {
        buffer_add_text(out, i ? ", {host: " : "{host: ");
        json_quote(out, slice_of(policy->model_accounts[i].host));
        buffer_add_text(out, ", sha256: \"");
        for (size_t n = 0; n < KEY_DIGEST_SIZE; n++) {
            buffer_printf(out, "%02x", policy->model_accounts[i].sha256[n]);
        }
        buffer_add_text(out, "\"}");
    }
    end_list(out);
}

static bool is_as_usual(const struct rule_setting *setting) {
    bool is_usual = !setting->disabled && setting->info.level == setting->rule->info.level;
    for (size_t n = 0; n < MOST_RULE_OPTIONS; n++) {
        is_usual &= setting->options[n] == setting->rule->options[n].usual;
    }
    return is_usual;
}

static void add_rule_settings(struct buffer *out, const struct ruleset *ruleset) {
    const char *heading = "\nrules:\n";
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule_setting *setting = &ruleset->settings[i];
        const struct rule_option *options = setting->rule->options;
        if (is_as_usual(setting)) {
            continue;
        }
        buffer_printf(out, "%s  %s: {enabled: %s, level: %s", heading, setting->info.id,
                      setting->disabled ? "false" : "true", level_name(setting->info.level));
        heading = "";
        for (size_t n = 0; n < MOST_RULE_OPTIONS && options[n].name; n++) {
            buffer_printf(out, ", %s: %zu", options[n].name, setting->options[n]);
        }
        buffer_add_text(out, "}\n");
    }
}

static void add_places(struct buffer *out, const struct needs *needs) {
    const struct policy *policy = needs->ruleset->policy;
    add_agents(out, policy);
    buffer_add_text(out, "internal: [");
    add_networks(out, &policy->internal);
    end_list(out);
    add_endpoints(out, "metadata_endpoints", &policy->metadata_endpoints);
    add_endpoints(out, "proxies", &policy->proxies);
    add_texts(out, "model_apis", policy->model_apis.items, policy->model_apis.count);
    end_list(out);
    add_texts(out, "own_domains", policy->own_domains.items, policy->own_domains.count);
    end_list(out);
    add_accounts(out, policy);
}

void write_yaml(const struct needs *needs, struct buffer *out) {
    buffer_add_text(
        out, "# An egret configuration, made by --baseline from traffic taken to be normal.\n"
             "# Read it before you use it: whatever that traffic reached is allowed here.\n");
    add_warnings(needs, out);
    add_places(out, needs);
    buffer_add_text(out, "\n# These allow access only. What is read is still remembered, and a "
                         "leak of it reported.\nallow:\n");
    qsort(needs->uses, needs->count, sizeof(struct use *), by_entry_then_agent);
    for (size_t at = 0; at < needs->count;) {
        struct need need = need_at(needs->uses + at, needs->count - at, by_entry);
        enum visit_kind kind = need.uses[0]->seen.visit.kind;
        if (kind == VISIT_INTERNAL || kind == VISIT_METADATA) {
            add_entry(out, need);
        } else if (kind == VISIT_RECEIVER) {
            buffer_add_text(
                out, at && needs->uses[at - 1]->seen.visit.kind == kind
                         ? ""
                         : "\n  # REVIEW: these outside receivers got inside content. Each entry "
                           "lets any content go\n"
                           "  # there, and only records it. A credential is still a leak.\n");
            add_receiver(out, need);
        }
        at += need.count;
    }
    add_rule_settings(out, needs->ruleset);
}
