/* What the doctor's trial shows about the traffic that reaches the sensor. */
#include <inttypes.h>

#include "doctor.h"

void note_visit(void *context, const struct visit *visit) {
    struct doctor *doctor = context;
    size_t at = 0;
    while (at < doctor->agent_count && strcmp(doctor->agents[at].key, visit->label.key) != 0) {
        at++;
    }
    if (at == MOST_AGENTS_NAMED) {
        doctor->has_more_agents = true;
    } else if (at == doctor->agent_count) {
        doctor->agents[doctor->agent_count++] = visit->label;
    }
    doctor->saw_loopback |= visit->has_address && address_is_loopback(&visit->endpoint.address);
    doctor->saw_metadata |= visit->kind == VISIT_METADATA;
}

static bool watches(const struct settings *settings, const char *interface) {
    for (size_t i = 0; i < settings->interfaces.count; i++) {
        if (strcmp(settings->interfaces.items[i], interface) == 0) {
            return true;
        }
    }
    return false;
}

static void remark_on_each(struct doctor *doctor, const char *topic, struct strings *sentences) {
    for (size_t i = 0; i < sentences->count; i++) {
        remark(doctor, REMARK_FIX, topic, "%s", sentences->items[i]);
    }
    strings_free(sentences);
}

static void examine_capture(struct doctor *doctor, const struct snapshot *snapshot) {
    struct strings faults = {0};
    struct snapshot of_capture = *snapshot;
    of_capture.keylog_trouble.text[0] = '\0'; /* which has a check of its own */
    find_problems(&of_capture, &faults);
    find_warnings(&snapshot->counters, 0, &faults);
    find_loss_warnings(snapshot, &faults);
    if (snapshot->counters.packets) {
        remark(doctor, REMARK_OK, "capture", "it has read %" PRIu64 " packets",
               snapshot->counters.packets);
    } else if (watches(&doctor->trial, "any") || watches(&doctor->trial, "lo")) {
        remark(doctor, REMARK_OK, "capture", "it is open, though this host was silent");
    } else {
        remark(doctor, REMARK_FIX, "capture", "no packet came; check the mirror and any filter");
    }
    remark_on_each(doctor, "capture", &faults);
}

static void examine_reach(struct doctor *doctor) {
    bool is_on_host = watches(&doctor->trial, "any");
    if (is_on_host && !doctor->trial.workloads.cgroup) {
        remark(doctor, REMARK_OK, "loopback",
               "this host's is watched; for containers', give --workloads");
    } else if (is_on_host || doctor->saw_loopback || watches(&doctor->trial, "lo")) {
        remark(doctor, REMARK_OK, "loopback", "it is watched");
    } else {
        remark(
            doctor, REMARK_NOTE, "loopback",
            "reads from 127.0.0.1 never reach a mirror; run egret with -i any on the agents' host");
    }
    if (is_on_host || doctor->saw_metadata) {
        remark(doctor, REMARK_OK, "metadata", "requests to the cloud's metadata service are seen");
    } else {
        remark(
            doctor, REMARK_NOTE, "metadata",
            "none was seen, and mirrors leave it out; run egret with -i any on the agents' host");
    }
}

static void examine_agents(struct doctor *doctor) {
    const struct policy *policy = doctor->trial.ruleset->policy;
    struct buffer names = {0};
    for (size_t i = 0; i < doctor->agent_count; i++) {
        const struct agent_label *label = &doctor->agents[i];
        buffer_printf(&names, "%s%s", i ? ", " : "", label->name[0] ? label->name : label->key);
    }
    if (names.len) {
        remark(doctor, REMARK_OK, "agents", "it has seen %s%s", buffer_string(&names),
               doctor->has_more_agents ? " and others" : "");
    } else {
        remark(doctor, REMARK_NOTE, "agents",
               "none opened a connection; run this while one works%s",
               policy_trusts_no_client(policy) ? "" : ", and check `agents`");
    }
    if (policy_trusts_no_client(policy)) {
        remark(doctor, REMARK_NOTE, "agents", "every client counts as one; name yours in `agents`");
    }
    buffer_free(&names);
}

static void examine_tls(struct doctor *doctor, const struct snapshot *snapshot) {
    const struct closed_tls *all = &snapshot->gauges.closed;
    uint64_t read = snapshot->counters.tls_read;
    for (const struct closed *closed = all->items; closed < all->items + all->count; closed++) {
        /* Every connection that is older than a live trial has lost its hello. */
        bool is_older = snapshot->observer->is_live && closed->cause == CLOSED_LOST_HELLO;
        struct buffer text = {0};
        closed_describe(closed, &text);
        remark(doctor, is_older ? REMARK_NOTE : REMARK_FIX, "tls", "unread: %s",
               buffer_string(&text));
        buffer_free(&text);
    }
    if (read) {
        remark(doctor, REMARK_OK, "tls", "it has read %" PRIu64 " of %" PRIu64 " connections", read,
               read + tls_unread(&snapshot->counters));
    } else if (!all->count && !doctor->settings->keylogs.count && !doctor->settings->tls_probes) {
        remark(doctor, snapshot->observer->is_live ? REMARK_FIX : REMARK_NOTE, "tls",
               "HTTPS would stay unread; %s", closed_remedy(CLOSED_NO_SOURCE));
    } else if (!all->count) {
        remark(doctor, REMARK_NOTE, "tls", "no agent used it meanwhile; run this while one works");
    }
}

void examine_traffic(struct doctor *doctor, const struct snapshot *snapshot) {
    examine_capture(doctor, snapshot);
    examine_reach(doctor);
    examine_agents(doctor);
    examine_tls(doctor, snapshot);
}
