#include "closed_tls.h"

#include <inttypes.h>

#include "report/agent_label.h"
#include "report/describe.h"
#include "report/mask.h"

#define X(constant, reason, remedy) {reason, remedy},
static const char *const causes[][2] = {CLOSED_CAUSES(X)};
#undef X

const char *closed_reason(enum closed_cause cause) {
    return causes[cause][0];
}

const char *closed_remedy(enum closed_cause cause) {
    return causes[cause][1];
}

void closed_describe(const struct closed *closed, struct buffer *out) {
    buffer_printf(out, "%s%s%s to %s, %" PRIu64 " connection%s (%s); %s", closed->program,
                  closed->program[0] ? " of " : "", closed->agent, closed->host,
                  closed->connections, closed->connections == 1 ? "" : "s",
                  closed_reason(closed->cause), closed_remedy(closed->cause));
}

static void describe(const struct rule_event *event, struct closed *closed) {
    struct workload workload;
    struct agent_label label;
    char address[ADDRESS_TEXT_SIZE];
    if (!workload_describe(event->reporter->workloads, event->ends.source_container, &workload)) {
        workload.names = (struct workload_names){0};
    }
    agent_label_make(&event->agent->id, &workload.names, &label);
    SET_TEXT(closed->agent, "%s", label.name[0] ? label.name : label.key);
    if (event_name(event).len) {
        describe_name(event->agent, event_name(event), closed->host, sizeof closed->host);
    } else {
        SET_TEXT(closed->host, "%s", address_format(&event->ends.destination.address, address));
    }
    mask(event->agent, AS_NAME, slice_of(event->process ? event->process->name : NULL), UNSUSPECTED,
         closed->program, sizeof closed->program);
}

void closed_note(struct closed_tls *all, const struct rule_event *event, enum closed_cause cause) {
    struct slice name = event_name(event);
    uint64_t key = hash_bytes(slice_of(event->process ? event->process->name : NULL),
                              event->agent->node.hash + cause);
    key = name.len ? hash_bytes(name, key) : HASH_OBJECT(event->ends.destination.address, key);
    struct closed *slot = &all->items[all->count % MOST_CLOSED];
    for (size_t i = 0; i < all->count && slot->key != key; i++) {
        slot = all->items[i].key == key || all->items[i].rank < slot->rank ? &all->items[i] : slot;
    }
    if (slot->key != key) {
        all->count += all->count < MOST_CLOSED;
        *slot = (struct closed){key, slot->rank, 0, cause};
        describe(event, slot);
    }
    slot->rank++;
    slot->connections++;
}

void closed_add(struct closed_tls *total, const struct closed_tls *more) {
    for (size_t i = 0; i < more->count; i++) {
        size_t at = total->count;
        for (; at && total->items[at - 1].connections < more->items[i].connections; at--) {
            if (at < MOST_CLOSED) {
                total->items[at] = total->items[at - 1];
            }
        }
        if (at < MOST_CLOSED) {
            total->items[at] = more->items[i];
        }
        total->count += total->count < MOST_CLOSED;
    }
}
