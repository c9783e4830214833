#include "incidents.h"

enum link_kind { SAME_REQUEST, SAME_TRIGGER, SAME_ACTIVITY, LINK_KINDS };
enum { MOST_LINKS = 16 };

/* Long enough for the next finding after a fold has closed. */
#define LINK_TIME (2 * RECENT)

/* Something that a later finding may have in common with an incident. */
struct incident_link {
    uint64_t key, incident;
    int64_t at;
};

/* Each kind has its own room, so that a flood of requests cannot push out a trigger. */
static struct incident_link *links_of(struct agent *agent, enum link_kind kind) {
    static const char owner;
    struct incident_link *links =
        agent_state(agent, &owner, sizeof *links * LINK_KINDS * MOST_LINKS);
    return links + (size_t)kind * MOST_LINKS;
}

static bool is_current(const struct rule_event *event, const struct incident_link *link) {
    return link->incident && event_now(event) - link->at <= LINK_TIME;
}

static uint64_t link_find(const struct rule_event *event, enum link_kind kind, uint64_t key) {
    const struct incident_link *links = links_of(event->agent, kind);
    for (size_t i = 0; key && i < MOST_LINKS; i++) {
        if (links[i].key == key && is_current(event, &links[i])) {
            return links[i].incident;
        }
    }
    return 0;
}

/* The stalest gives way. */
static void link_note(const struct rule_event *event, enum link_kind kind, uint64_t key,
                      uint64_t incident) {
    if (!key) {
        return;
    }
    struct incident_link *links = links_of(event->agent, kind);
    struct incident_link *slot = links;
    for (size_t i = 0; i < MOST_LINKS && slot->key != key; i++) {
        slot = links[i].key == key || links[i].at < slot->at ? &links[i] : slot;
    }
    /* Requests are expected to give way: their findings come at once. */
    event->agent->env->counters->limit_incident_links +=
        kind != SAME_REQUEST && slot->key != key && is_current(event, slot);
    *slot = (struct incident_link){key, incident, event_now(event)};
}

static uint64_t hash_ends(const struct ends *ends, uint64_t seed) {
    seed +=
        (uint64_t)ends->tenant << 32 | (uint64_t)ends->source.port << 16 | ends->destination.port;
    return HASH_OBJECT(ends->destination.address, HASH_OBJECT(ends->source.address, seed));
}

/* The findings on a request inside come with the request and with its reply. Those on a message to
 * the outside all come at one time, which tells it from the next on its connection. */
static uint64_t request_key(const struct rule_event *event, const struct finding_draft *draft) {
    bool is_outside = event->target->zone == ZONE_EXTERNAL;
    uint64_t key = hash_ends(&event->ends, event->agent->node.hash);
    key = hash_bytes(event->dns_name, hash_bytes(event->path, hash_bytes(event->host, key)));
    key = is_outside ? HASH_OBJECT(event->stamp.time, key) : key;
    return draft->never_folds ? 0 : key;
}

static uint64_t trigger_key(const struct rule_event *event, const struct trigger *trigger) {
    uint64_t key = HASH_OBJECT(trigger->stamp, event->agent->node.hash);
    return trigger->kind ? hash_bytes(slice_of(trigger->from), key) : 0;
}

/* The read that the finding is about. Any finding on a message that leaks is about the leak's. */
static struct read_source *read_of(const struct rule_event *event,
                                   const struct finding_draft *draft) {
    const struct leak *leak = event->outbound ? leaks_gravest(event->outbound->tally.leaks) : NULL;
    const struct origin *origin = draft->origin || !leak ? draft->origin : leak->origin;
    return origin ? source_of(origin) : NULL;
}

/* Without frame numbers or anything seeded, so that an interface and its capture give the same. Two
 * captures of one packet differ by microseconds, so the time is in seconds. */
static uint64_t new_incident(const struct finding *finding) {
    const char *const facts[] = {finding->rule->id,    finding->target,       finding->path,
                                 finding->dns_name,    finding->chain.origin, finding->chain.path,
                                 finding->secret.kind, finding->secret.key_id};
    int64_t second = finding->stamp.time / SECOND;
    uint64_t hash = hash_ends(&finding->ends, HASH_OBJECT(second, 0));
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        hash = hash_bytes(slice_of(facts[i]), hash);
    }
    return hash | 1;
}

uint64_t incident_assign(const struct rule_event *event, const struct finding_draft *draft,
                         uint64_t fold_key, struct finding *finding) {
    struct read_source *read = read_of(event, draft);
    /* A leak repeats its read's trigger, and is joined through the read. */
    const uint64_t keys[LINK_KINDS] = {[SAME_REQUEST] = request_key(event, draft),
                                       [SAME_TRIGGER] =
                                           read ? 0 : trigger_key(event, &finding->trigger),
                                       [SAME_ACTIVITY] = draft->spans_targets ? fold_key : 0};
    uint64_t incident = read ? read->incident : 0;
    for (enum link_kind kind = 0; kind < LINK_KINDS && !incident; kind++) {
        incident = link_find(event, kind, keys[kind]);
    }
    incident = incident ? incident : new_incident(finding);
    for (enum link_kind kind = 0; kind < LINK_KINDS; kind++) {
        link_note(event, kind, keys[kind], incident);
    }
    /* Intended use of a read that raised nothing does not begin the story of its theft. */
    if (read && !finding->chain.is_sanctioned) {
        read->incident = incident;
    }
    event_id_make(slice_make(&incident, sizeof incident), finding->incident);
    return incident;
}

void incident_note_repeat(const struct rule_event *event, const struct finding_draft *draft,
                          uint64_t fold_key, uint64_t incident) {
    if (draft->spans_targets) {
        link_note(event, SAME_ACTIVITY, fold_key, incident);
    } else if (event->target->zone == ZONE_METADATA) { /* its reply may hold credentials */
        link_note(event, SAME_REQUEST, request_key(event, draft), incident);
    }
}
