/* The `evidence` section, and the settings that an evidence file brings with it. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "evidence/capture_file.h"
#include "keys.h"

#define AT(member) offsetof(struct settings, evidence.member)

const struct key evidence_keys[] = {
    {"enabled", read_flag, AT(is_enabled)},
    {"memory_bytes", read_number, AT(memory_bytes), MIB, 262144 * MIB},
    {"incident_bytes", read_number, AT(incident_bytes), 256 * KIB, 1024 * MIB},
    {"folder_bytes", read_number, AT(folder_bytes), 256 * KIB, 1048576 * MIB},
    {"days", read_number, AT(days), 1, 3650},
    {0},
};

#define NO_KEY "0000000000000000000000000000000000000000000000000000000000000000"

/* The only settings that a capture can give: YAML with the fact's values between the two texts.
 * Anyone can write a capture, so each of them adds findings and takes none away. */
static const struct {
    const char *fact, *before, *after;
} templates[] = {
    {"agent", "agents: [", "]"},
    {"agent", "same_agent: [[", "]]"},
    {"internal", "internal: [", "]"},
    {"metadata_endpoint", "metadata_endpoints: [", "]"},
    {"vxlan_port", "tunnel_ports: {vxlan: [", "]}"},
    {"geneve_port", "tunnel_ports: {geneve: [", "]}"},
    {"tzsp_port", "tunnel_ports: {tzsp: [", "]}"},
    {"proof_seconds", "limits: {proof_seconds: ", "}"},
};

static bool apply(struct settings *settings, struct slice text, struct problem *problem) {
    struct yaml yaml = {0};
    struct reading_place at = {settings->files.items[0], NULL, problem};
    bool is_sound = yaml_tree_parse(text, &yaml)
                        ? read_keys(&at, yaml.documents[0], settings_keys, settings)
                        : FAIL(problem, "%s: its comment is damaged; give -c", at.file);
    yaml_tree_free(&yaml);
    return is_sound;
}

/* Anyone can write a capture, so nothing in it may become YAML. */
static size_t add_values(struct buffer *text, const struct facts *facts, const char *fact) {
    struct slice lines = buffer_slice(&facts->lines);
    size_t count = 0;
    for (struct slice value; (value = facts_next(&lines, fact)).len; count++) {
        buffer_add_text(text, count ? ", \"" : "\"");
        buffer_add(text, is_plain_name(value) ? value : SLICE("?"));
        buffer_add_text(text, "\"");
    }
    return count;
}

static void add_claimed(struct strings *receivers, const struct facts *facts, const char *fact) {
    struct slice lines = buffer_slice(&facts->lines);
    for (struct slice value; (value = facts_next(&lines, fact)).len;) {
        *ARRAY_ADD(receivers->items, receivers->count) = string_copy(value);
    }
}

static bool apply_facts(struct settings *settings, const struct facts *facts,
                        struct problem *problem) {
    struct comment *comment = &settings->ruleset->policy->comment;
    size_t proof_seconds = settings->limits.proof_seconds;
    struct buffer text = {0};
    bool is_sound = true;
    for (size_t i = 0; i < COUNT_OF(templates) && is_sound; i++) {
        text.len = 0;
        buffer_add_text(&text, templates[i].before);
        size_t count = add_values(&text, facts, templates[i].fact);
        buffer_add_text(&text, templates[i].after);
        size_t least = strstr(templates[i].before, "same_agent") ? 2 : 1;
        is_sound = count < least || apply(settings, buffer_slice(&text), problem);
        comment->has_tunnels |= count && strstr(templates[i].fact, "_port");
    }
    buffer_free(&text);
    settings->limits.proof_seconds = size_max(settings->limits.proof_seconds, proof_seconds);
    comment->usual_memory = (int64_t)proof_seconds * SECOND;
    comment->is_heeded = true;
    add_claimed(&comment->receivers, facts, "sanctioned_address");
    add_claimed(&comment->receivers, facts, "sanctioned_name");
    if (is_sound && facts_have(facts, "model_account")) {
        return apply(settings, SLICE("model_accounts: [{host: '*', sha256: '" NO_KEY "'}]"),
                     problem);
    }
    return is_sound;
}

bool evidence_apply_settings(struct settings *settings, struct problem *problem) {
    struct stat status;
    const char *path = settings->files.count == 1 ? settings->files.items[0] : NULL;
    /* Opening a pipe would disturb its writer. */
    int fd = path && stat(path, &status) == 0 && S_ISREG(status.st_mode)
                 ? open(path, O_RDONLY | O_CLOEXEC)
                 : -1;
    struct facts facts = {0};
    bool is_evidence = fd >= 0 && capture_file_read_facts(fd, &facts);
    bool is_sound = true;
    if (is_evidence && !settings->config_path &&
        policy_trusts_no_client(settings->ruleset->policy)) {
        log_note("%s is evidence, so its comment can add findings; -c or --agents "
                 "sets it aside",
                 path);
        is_sound = apply_facts(settings, &facts, problem);
    }
    struct slice lines = buffer_slice(&facts.lines);
    for (struct slice gap; (gap = facts_next(&lines, "incomplete")).len;) {
        log_warning("%s is incomplete: %.*s", path, (int)gap.len, (const char *)gap.data);
    }
    if (facts_have(&facts, "note")) {
        log_note("%s holds bare AES keys: egret can read its TLS, and Wireshark cannot", path);
    }
    buffer_free(&facts.lines);
    if (fd >= 0) {
        close(fd);
    }
    return is_sound;
}
