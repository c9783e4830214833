#include <inttypes.h>
#include <pthread.h>

#include "needs.h"
#include "output/inventory.h"
#include "system/log.h"

enum { MOST_ORIGINS = 1024 };

struct baseline_study {
    struct inventory *inventory;
    pthread_mutex_t lock;
    size_t alarms;
    char first_alarm[sizeof((struct finding *)0)->message];
    struct strings leak_origins;
};

struct baseline_study *baseline_new(void) {
    struct baseline_study *study = allocate(sizeof *study);
    study->inventory = inventory_new(true);
    pthread_mutex_init(&study->lock, NULL);
    return study;
}

void baseline_free(struct baseline_study *study) {
    if (study) {
        inventory_free(study->inventory);
        strings_free(&study->leak_origins);
        free(study);
    }
}

void baseline_visit(struct baseline_study *study, const struct visit *visit) {
    inventory_add(study->inventory, visit);
}

static bool is_leak_origin(const struct baseline_study *study, const char *origin) {
    for (size_t i = 0; i < study->leak_origins.count; i++) {
        if (strcmp(study->leak_origins.items[i], origin) == 0) {
            return true;
        }
    }
    return false;
}

/* An inference is not enough here: with nothing allowed yet, every read counts as a flagged one. */
void baseline_finding(struct baseline_study *study, const struct finding *finding) {
    if (!finding->sent.carrier || finding->fold.is_closing || finding->chain.is_sanctioned) {
        return;
    }
    pthread_mutex_lock(&study->lock);
    if (study->alarms++ == 0) {
        SET_TEXT(study->first_alarm, "%s", finding->message);
    }
    const char *origin = finding->chain.origin;
    if (*origin && study->leak_origins.count < MOST_ORIGINS && !is_leak_origin(study, origin)) {
        *ARRAY_ADD(study->leak_origins.items, study->leak_origins.count) =
            string_copy(slice_of(origin));
    }
    pthread_mutex_unlock(&study->lock);
}

static enum visit_kind broad_kind(const struct visit *visit) {
    return visit->kind == VISIT_CREDENTIALS ? VISIT_METADATA : visit->kind;
}

static int compare_needs(const struct visit *a, const struct visit *b) {
    int orders[] = {(int)broad_kind(a) - (int)broad_kind(b),
                    memcmp(&a->endpoint.address, &b->endpoint.address, sizeof(struct address)),
                    a->endpoint.port - b->endpoint.port,
                    a->is_asked - b->is_asked,
                    strcmp(a->user_agent, b->user_agent),
                    strcmp(a->path, b->path)};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i]) {
            return orders[i];
        }
    }
    return 0;
}

static int by_need_then_agent(const void *left, const void *right) {
    const struct visit *a = &((const struct inventory_entry *)left)->visit;
    const struct visit *b = &((const struct inventory_entry *)right)->visit;
    int order = compare_needs(a, b);
    return order ? order : memcmp(&a->agent, &b->agent, sizeof a->agent);
}

static void add_agent(struct networks *agents, const struct address *address) {
    for (size_t i = 0; i < agents->count; i++) {
        if (network_contains(&agents->items[i], address)) {
            return;
        }
    }
    *ARRAY_ADD(agents->items, agents->count) = (struct network){*address, 128};
}

static bool fed_leak(const struct baseline_study *study, const struct visit *visit) {
    char by_address[ENDPOINT_TEXT_SIZE];
    char by_name[TARGET_SIZE];
    SET_TEXT(by_name, "%s:%u", visit->name, visit->endpoint.port);
    return is_leak_origin(study, endpoint_format(&visit->endpoint, by_address)) ||
           is_leak_origin(study, by_name);
}

static void gather(const struct baseline_study *study, struct needs *needs) {
    size_t count;
    struct inventory_entry *entries = inventory_list(study->inventory, by_need_then_agent, &count);
    struct need *need = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct visit *visit = &entries[i].visit;
        if (!need || compare_needs(&need->visit, visit) != 0) {
            need = ARRAY_ADD(needs->items, needs->count);
            need->visit = *visit;
            need->visit.kind = broad_kind(visit);
            need->fed_leak = fed_leak(study, visit);
        }
        need->count += visit->kind == VISIT_CREDENTIALS ? 0 : entries[i].count;
        need->gave_credentials |= visit->kind == VISIT_CREDENTIALS;
        need->visit.has_failed &= visit->has_failed;
        add_agent(&need->agents, &visit->agent);
        add_agent(&needs->agents, &visit->agent);
    }
    free(entries);
}

void describe_need(const struct need *need, const char *indent, struct buffer *out) {
    buffer_printf(out, "%s# seen %" PRIu64 " %s, from %zu %s", indent, need->count,
                  need->count == 1 ? "time" : "times", need->agents.count,
                  need->agents.count == 1 ? "agent" : "agents");
    if (need->visit.name[0]) {
        buffer_add_text(out, ", as ");
        add_printable(out, slice_of(need->visit.name));
        buffer_add_text(out, ".");
    }
    buffer_add_text(out, need->visit.has_failed ? "; never answered" : "");
    buffer_add_text(out, need->gave_credentials ? "; gives credentials" : "");
    buffer_add_text(out, need->fed_leak ? "; LEFT OUT: what was read there leaked\n" : "\n");
}

static void note_alarms(const struct baseline_study *study, struct needs *needs) {
    struct buffer first = {0};
    add_printable(&first, slice_of(study->first_alarm));
    if (study->alarms) {
        SET_TEXT(needs->warning,
                 "this traffic is not normal: it holds %zu findings of a leak. The first: %s",
                 study->alarms, buffer_string(&first));
        log_warning("%s", needs->warning);
    }
    buffer_free(&first);
    if (inventory_evictions(study->inventory)) {
        log_warning("the traffic has too many destinations, so the baseline is incomplete; narrow "
                    "it with --agents");
    }
}

void baseline_write(struct baseline_study *study, enum baseline form, const struct ruleset *ruleset,
                    struct buffer *out) {
    struct needs needs = {.ruleset = ruleset};
    for (size_t i = 0; i < ruleset->policy->agents.count; i++) {
        *ARRAY_ADD(needs.agents.items, needs.agents.count) = ruleset->policy->agents.items[i];
    }
    gather(study, &needs);
    note_alarms(study, &needs);
    (form == BASELINE_YAML ? write_yaml : write_nftables)(&needs, out);
    for (size_t i = 0; i < needs.count; i++) {
        free(needs.items[i].agents.items);
    }
    free(needs.items);
    free(needs.agents.items);
}
