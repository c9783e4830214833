#include "allow_hint.h"

#include "egret/url.h"
#include "policy/allow_pattern.h"
#include "policy/site.h"

/* What goes beyond this is masked, so that escapes cannot outgrow the finding. */
enum { LONGEST_PATTERN = 220 };

static size_t decoded_len(struct slice path) {
    struct buffer plain = {.secret = true};
    percent_decode(path, &plain);
    size_t len = plain.len;
    buffer_free(&plain);
    return len;
}

/* Takes one character off both texts, if they agree on it. */
static bool add_shown_character(struct buffer *pattern, struct slice *sent, struct slice *shown,
                                bool is_path) {
    size_t len = is_path && slice_at(*sent, 0) == '%' && decoded_len(slice_first(*sent, 3)) == 1
                     ? size_min(sent->len, 3)
                     : 1;
    if (!slice_equal_nocase(slice_first(*sent, len), slice_first(*shown, len))) {
        return false;
    }
    struct buffer plain = {0};
    percent_decode(slice_take(shown, len), &plain);
    allow_pattern_add_literal(pattern, buffer_slice(&plain));
    buffer_free(&plain);
    slice_take(sent, len);
    return true;
}

/* The pattern for text that was sent, from what a finding shows of it. A mask that was on the wire
 * is plain text. */
static void add_pattern(struct buffer *pattern, struct slice sent, struct slice shown,
                        bool is_path) {
    while (sent.len) {
        struct slice after = shown;
        size_t count = mask_take(&after);
        struct slice mask = slice_first(shown, shown.len - after.len);
        if (count && !slice_equal_nocase(slice_first(sent, mask.len), mask)) {
            shown = after;
        } else if (pattern->len < LONGEST_PATTERN &&
                   add_shown_character(pattern, &sent, &shown, is_path)) {
            continue;
        } else {
            count = sent.len;
        }
        struct slice hidden = slice_take(&sent, pattern->len < LONGEST_PATTERN ? count : sent.len);
        allow_pattern_add_masked(pattern, is_path ? decoded_len(hidden) : hidden.len);
    }
}

/* Of all that a pattern may hold, YAML sees a meaning only in the backslash. */
static void add_key(struct buffer *entry, const char *key, struct buffer *pattern) {
    buffer_printf(entry, "%s: \"", key);
    for (const char *c = buffer_string(pattern); *c; c++) {
        if (*c == '\\') {
            buffer_add_byte(entry, *c);
        }
        buffer_add_byte(entry, *c);
    }
    buffer_add_text(entry, "\", ");
    buffer_free(pattern);
}

static void add_text_key(struct buffer *entry, const char *key, struct slice sent,
                         const char *shown) {
    struct buffer pattern = {0};
    add_pattern(&pattern, sent, slice_of(shown), false);
    add_key(entry, key, &pattern);
}

/* False if the entry would not match, as when a mask has swallowed the slashes of a path inside. */
static bool add_path(struct buffer *entry, const struct rule_event *event, const char *path) {
    struct buffer pattern = {0};
    add_pattern(&pattern, event->path, slice_of(path), true);
    bool matches = allow_path_matches(buffer_string(&pattern), event->target, event->path);
    add_key(entry, "path", &pattern);
    return matches;
}

/* An SDK also names its version and the kernel's, which change with every patch. */
static void add_lasting_user_agent(struct buffer *entry, struct slice sent, const char *shown) {
    struct buffer pattern = {0};
    size_t product_len = slice_find_byte(sent, '/') + 1;
    add_pattern(&pattern, slice_first(sent, product_len), slice_of(shown), false);
    buffer_add_text(&pattern, product_len < sent.len ? "*" : "");
    add_key(entry, "user_agent", &pattern);
}

static bool is_plain(struct slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if (!is_alnum(slice_at(text, i)) && !is_one_of(slice_at(text, i), "-_./=")) {
            return false;
        }
    }
    return text.len > 0;
}

/* Workloads' names take no escapes, so an odd one is not used. */
static bool add_name(struct buffer *entry, const char *key, struct slice name) {
    if (is_plain(name)) {
        buffer_printf(entry, "%s: \"%.*s\", ", key, (int)name.len, (const char *)name.data);
    }
    return is_plain(name);
}

/* What a pod has in common with its successors. */
static struct slice app_label(const struct workload *workload) {
    for (struct slice rest = slice_of(workload->labels); rest.len;) {
        struct slice label = slice_split(&rest, '\n');
        if (slice_starts(label, "app=") || slice_starts(label, "app.kubernetes.io/name=")) {
            return label;
        }
    }
    return NO_BYTES;
}

/* True if the keys name the sender by themselves. Every container has the same loopback addresses,
 * so where there are containers, `from` is not enough. */
static bool add_workload(struct buffer *entry, const struct rule_event *event, bool is_lasting) {
    struct workload workload;
    const struct workload_names *names = &workload.names;
    if (!event->reporter->workloads) {
        return false;
    }
    workload_describe(event->reporter->workloads, event->ends.source_container, &workload);
    if (add_name(entry, "namespace", slice_of(names->namespace))) {
        bool is_named = (is_lasting && add_name(entry, "label", app_label(&workload))) ||
                        add_name(entry, "pod", slice_of(names->pod));
        add_name(entry, "container_name", slice_of(names->container_name));
        return is_named;
    }
    if (add_name(entry, "container_name", slice_of(names->container_name))) {
        return true;
    }
    add_text_key(entry, "container", slice_of(names->container_id), names->container_id);
    return names->container_id[0];
}

static void add_address(struct buffer *entry, const char *key, const struct address *address) {
    char text[ADDRESS_TEXT_SIZE];
    buffer_printf(entry, address_is_v4(address) ? "%s: %s, " : "%s: \"%s\", ", key,
                  address_format(address, text));
}

/* False if so much of the name is masked that it no longer says whose it is. */
static bool add_host(struct buffer *entry, struct slice name, const char *shown, bool is_domain) {
    struct buffer pattern = {0};
    buffer_add_text(&pattern, is_domain ? "*." : "");
    add_pattern(&pattern, name, slice_of(shown), false);
    bool has_owner = !slice_contains(host_site(buffer_slice(&pattern)), "]");
    add_key(entry, "host", &pattern);
    return has_owner;
}

static bool add_target(struct buffer *entry, const struct rule_event *event,
                       const struct finding *finding) {
    const struct target *target = event->target;
    struct attempt attempt = event_attempt(event);
    bool is_query = finding->dns_name[0];
    bool is_tunnel = event->volume && is_query; /* shown as *.domain */
    const char *shown = target->name ? finding->target
                        : is_query   ? finding->dns_name + (is_tunnel ? strlen("*.") : 0)
                                     : finding->domain;
    struct slice name = attempt_host(&attempt);
    /* A resolver does not say who receives a name, and an agent may use several. */
    bool is_pinned = target->has_address && !is_query;
    if (is_pinned) {
        add_address(entry, "to", &target->endpoint.address);
    }
    if (*shown) {
        is_pinned |= add_host(entry, is_tunnel ? slice_of(shown) : name, shown, is_tunnel);
    }
    bool is_caller = event->outbound && event->outbound->tally.receiver->is_caller;
    if (target->endpoint.port && !is_caller) { /* who comes from a new port each time */
        buffer_printf(entry, "port: %u, ", target->endpoint.port);
    }
    return is_pinned;
}

/* A Sigma rule's id may be any text. */
static void add_rule(struct buffer *entry, const char *id) {
    if (is_plain(slice_of(id)) && !slice_is(slice_of(id), "null") && is_alnum(*id)) {
        buffer_printf(entry, "rules: [%s]", id);
        return;
    }
    buffer_add_text(entry, "rules: [\"");
    for (; *id; id++) {
        uint8_t byte = (uint8_t)*id;
        buffer_printf(entry, byte < ' ' || is_one_of(byte, "\"\\\x7f") ? "\\x%02x" : "%c", byte);
    }
    buffer_add_text(entry, "\"]");
}

/* Frees the text. */
static bool keep_if_fits(struct buffer *text, char *out, size_t size) {
    bool fits = text->len < size;
    slice_to_string(fits ? buffer_slice(text) : NO_BYTES, out, size);
    buffer_free(text);
    return fits;
}

void describe_allow(const struct rule_event *event, struct finding *finding) {
    struct buffer entry = {0};
    buffer_add_text(&entry, "{");
    if (!add_workload(&entry, event, false)) {
        add_address(&entry, "from", &event->ends.source.address);
    }
    if (event->process) {
        add_text_key(&entry, "process", slice_of(event->process->executable),
                     finding->process.executable);
    }
    bool is_narrow = event->call || add_target(&entry, event, finding);
    if (event->call) {
        add_text_key(&entry, "recipient", slice_of(event->call->recipient),
                     finding->call.recipient);
    } else if (event->ends.transport == TRANSPORT_TCP && !finding->dns_name[0]) {
        is_narrow &= add_path(&entry, event, finding->path) || event->target->zone == ZONE_EXTERNAL;
        add_text_key(&entry, "user_agent", event->user_agent, finding->user_agent);
    }
    add_rule(&entry, finding->rule->id);
    /* Else it would sanction the model API for every account, a thief's too. */
    buffer_add_text(&entry, finding->chain.is_sanctioned ? ", sanction: false}" : "}");
    entry.len = is_narrow ? entry.len : 0;
    keep_if_fits(&entry, finding->allow, sizeof finding->allow);
}

bool hint_for_baseline(const struct rule_event *event, const struct visit *visit,
                       struct hint_keys *keys) {
    struct attempt attempt = event_attempt(event);
    struct buffer text = {0};
    keys->needs_from = !add_workload(&text, event, true);
    bool is_narrow = keep_if_fits(&text, keys->workload, sizeof keys->workload);
    if (event->target->zone == ZONE_METADATA) {
        is_narrow &=
            add_path(&text, event, visit->path) && !slice_contains(buffer_slice(&text), "..");
        add_lasting_user_agent(&text, event->user_agent, visit->user_agent);
        is_narrow &= keep_if_fits(&text, keys->request, sizeof keys->request);
    } else if (is_plain(slice_of(visit->name))) {
        add_host(&text, attempt_host(&attempt), visit->name, false);
        keep_if_fits(&text, keys->host, sizeof keys->host);
    }
    is_narrow &= keys->host[0] || visit->has_address;
    return is_narrow;
}
