#include "needs.h"
#include "output/json.h"

enum { MOST_NAMED_AGENTS = 8 };

static void add_networks(struct buffer *out, const struct networks *networks) {
    char text[ENDPOINT_TEXT_SIZE];
    for (size_t i = 0; i < networks->count; i++) {
        buffer_printf(out, "%s\"%s\"", i ? ", " : "", network_format(&networks->items[i], text));
    }
}

static void add_endpoints(struct buffer *out, const char *key, const struct endpoints *endpoints) {
    char text[ENDPOINT_TEXT_SIZE];
    buffer_printf(out, "%s: [", key);
    for (size_t i = 0; i < endpoints->count; i++) {
        buffer_printf(out, "%s\"%s\"", i ? ", " : "", endpoint_format(&endpoints->items[i], text));
    }
    buffer_add_text(out, "]\n");
}

/* What was masked or cut off varies from request to request, so it becomes a `*`. */
static void add_pattern(struct buffer *out, const char *key, const char *shown) {
    struct slice rest = slice_of(shown);
    struct buffer pattern = {0};
    bool was_cut = slice_ends_nocase(rest, "...");
    rest.len -= was_cut ? strlen("...") : 0;
    while (rest.len) {
        struct slice before = slice_take(&rest, slice_find(rest, SLICE(" characters masked]")));
        struct slice kept =
            rest.len ? slice_first(before, slice_find_last_byte(before, '[')) : before;
        if (strcmp(key, "path") == 0) {
            percent_decode(kept, &pattern);
        } else {
            buffer_add(&pattern, kept);
        }
        buffer_add_text(&pattern, slice_take(&rest, strlen(" characters masked]")).len ? "*" : "");
    }
    buffer_add_text(&pattern, was_cut ? "*" : "");
    if (pattern.len) {
        buffer_printf(out, ", %s: ", key);
        json_quote(out, slice_of(buffer_string(&pattern)));
    }
    buffer_free(&pattern);
}

/* An entry made from these would allow far more than was seen. */
static bool cannot_be_narrow(const struct visit *visit) {
    bool has_star = strchr(visit->path, '*') || strchr(visit->user_agent, '*') ||
                    slice_contains_nocase(slice_of(visit->path), "%2a");
    return visit->kind == VISIT_METADATA &&
           (!visit->path[0] || has_star || slice_starts(slice_of(visit->path), "/[") ||
            strstr(visit->path, "%00"));
}

static void add_entry(struct buffer *out, const struct need *need) {
    const struct visit *visit = &need->visit;
    char address[ADDRESS_TEXT_SIZE];
    describe_need(need, "  ", out);
    if (cannot_be_narrow(visit)) {
        buffer_add_text(out, "  # LEFT OUT: no entry can be as narrow as this request\n");
    }
    buffer_printf(out, "  %s- {to: \"%s\", port: %u",
                  need->fed_leak || cannot_be_narrow(visit) ? "# " : "",
                  address_format(&visit->endpoint.address, address), visit->endpoint.port);
    if (need->agents.count <= MOST_NAMED_AGENTS) {
        buffer_add_text(out, ", from: [");
        add_networks(out, &need->agents);
        buffer_add_text(out, "]");
    }
    add_pattern(out, "path", visit->path);
    add_pattern(out, "user_agent", visit->user_agent);
    buffer_printf(out, ", rules: [%s%s]}\n",
                  visit->kind == VISIT_INTERNAL ? "internal-access" : "imds-access",
                  need->gave_credentials ? ", imds-credentials" : "");
}

static void add_rule_settings(struct buffer *out, const struct ruleset *ruleset) {
    buffer_add_text(out, "\n# Each rule can be switched off or given another level.\nrules:\n");
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule_setting *setting = &ruleset->settings[i];
        const struct rule_option *options = setting->rule->options;
        buffer_printf(out, "  %s: {enabled: %s, level: %s", setting->info.id,
                      setting->disabled ? "false" : "true", level_name(setting->info.level));
        for (size_t n = 0; n < MOST_RULE_OPTIONS && options[n].name; n++) {
            buffer_printf(out, ", %s: %zu", options[n].name, setting->options[n]);
        }
        buffer_add_text(out, "}\n");
    }
}

static void add_places(struct buffer *out, const struct needs *needs) {
    const struct policy *policy = needs->ruleset->policy;
    buffer_add_text(out, "\n# The hosts to watch.\nagents: [");
    add_networks(out, &needs->agents);
    buffer_printf(out, "%s%s]\n", policy->discovers_agents && needs->agents.count ? ", " : "",
                  policy->discovers_agents ? "auto" : "");
    buffer_add_text(out, "\n# Added to what egret knows by itself.\ninternal: [");
    add_networks(out, &policy->internal);
    buffer_add_text(out, "]\n");
    add_endpoints(out, "metadata_endpoints", &policy->metadata_endpoints);
    add_endpoints(out, "proxies", &policy->proxies);
    buffer_add_text(out, "model_apis: [");
    for (size_t i = 0; i < policy->model_apis.count; i++) {
        buffer_add_text(out, i ? ", " : "");
        json_quote(out, slice_of(policy->model_apis.items[i]));
    }
    buffer_add_text(out, "]\n");
}

void write_yaml(const struct needs *needs, struct buffer *out) {
    buffer_add_text(
        out, "# An egret configuration, made by --baseline from traffic taken to be normal.\n"
             "# Read it before you use it: whatever that traffic reached is allowed here.\n");
    if (needs->warning[0]) {
        buffer_printf(out, "#\n# WARNING: %s\n", needs->warning);
    }
    add_places(out, needs);
    buffer_add_text(out, "\n# These allow access only. What is read is still remembered, and a "
                         "leak of it reported.\nallow:\n");
    for (size_t i = 0; i < needs->count; i++) {
        if (needs->items[i].visit.kind == VISIT_INTERNAL ||
            needs->items[i].visit.kind == VISIT_METADATA) {
            add_entry(out, &needs->items[i]);
        }
    }
    add_rule_settings(out, needs->ruleset);
}
