#include <sys/stat.h>

#include "needs.h"
#include "system/os.h"

/* Targets that never answered get half, so that a scan leaves room for normal traffic. */
enum { MOST_USES = 16384, MOST_SUSPICIONS = 16384 };

/* Why a use is left out. The first that applies is given. */
enum objection {
    LEAKED,
    GOT_LEAK,
    TAKEN_BY_HAND,
    LED_THERE,
    NOT_NARROW,
    UNANSWERED,
    SCANNED,
    OBJECTIONS
};

static const char *const objections[OBJECTIONS] = {
    [LEAKED] = "what was read there leaked",
    [GOT_LEAK] = "it also got a leak that shows signs of an attack",
    [TAKEN_BY_HAND] = "an HTTP library, not an SDK, fetched credentials",
    [LED_THERE] = "outside content or a caller led the agent there",
    [NOT_NARROW] = "no entry can be as narrow as this request",
    [UNANSWERED] = "it never answered",
    [SCANNED] = "part of a scan"};

/* What findings have said against an agent's use of a target; for a scan, of any target. */
struct suspect {
    struct table_node node;
    int64_t from, until;
};

struct baseline_study {
    uint64_t seed;
    pthread_mutex_t lock; /* guards all below */
    struct table use_table, suspicion_table;
    struct use *uses[MOST_USES];
    struct suspect suspicions[MOST_SUSPICIONS];
    size_t leaks;
    bool lacks_uses, lacks_suspicions;
    char first_leak[sizeof((struct finding *)0)->message];
};

struct baseline_study *baseline_new(void) {
    struct baseline_study *study = allocate(sizeof *study);
    random_fill(&study->seed, sizeof study->seed);
    pthread_mutex_init(&study->lock, NULL);
    return study;
}

void baseline_free(struct baseline_study *study) {
    if (study) {
        for (size_t i = 0; i < study->use_table.count; i++) {
            free(study->uses[i]);
        }
        table_free(&study->use_table);
        table_free(&study->suspicion_table);
        free(study);
    }
}

static uint64_t hash_texts(const char *const *texts, uint64_t seed) {
    for (; *texts; texts++) {
        seed = hash_bytes(slice_of(*texts), seed);
    }
    return seed;
}

static struct use *find_use(struct baseline_study *study, const struct need_seen *seen) {
    const struct visit *visit = &seen->visit;
    enum visit_kind kind = visit->kind == VISIT_CREDENTIALS ? VISIT_METADATA : visit->kind;
    uint64_t key = hash_texts(
        NAMES(seen->agent, seen->target, seen->keys.workload, seen->keys.host, seen->keys.request),
        HASH_OBJECT(visit->agent, study->seed + 2 * (uint64_t)kind + visit->is_asked));
    struct table_node *node = table_find(&study->use_table, key);
    if (node) {
        return CONTAINER_OF(node, struct use, node);
    }
    if (study->use_table.count >= (visit->has_failed ? MOST_USES / 2 : MOST_USES)) {
        study->lacks_uses |= !visit->has_failed;
        return NULL;
    }
    struct use *use = study->uses[study->use_table.count] = allocate(sizeof *use);
    use->seen = *seen;
    use->seen.visit.kind = kind;
    table_insert(&study->use_table, &use->node, key);
    return use;
}

void baseline_need(struct baseline_study *study, const struct need_seen *seen) {
    pthread_mutex_lock(&study->lock);
    struct use *use = find_use(study, seen);
    if (use) {
        use->count += seen->visit.kind != VISIT_CREDENTIALS;
        use->gave_credentials |= seen->visit.kind == VISIT_CREDENTIALS;
        use->seen.visit.has_failed &= seen->visit.has_failed;
    }
    pthread_mutex_unlock(&study->lock);
}

static uint64_t suspicion_key(const struct baseline_study *study, enum objection objection,
                              const char *agent, const char *target) {
    return hash_texts(NAMES(agent, target), study->seed + objection);
}

static struct suspect *suspicion_at(const struct baseline_study *study, uint64_t key) {
    struct table_node *node = table_find(&study->suspicion_table, key);
    return node ? CONTAINER_OF(node, struct suspect, node) : NULL;
}

static void suspect(struct baseline_study *study, enum objection objection,
                    const struct finding *finding, const char *target) {
    uint64_t key = suspicion_key(study, objection, finding->agent.key, target);
    struct suspect *suspicion = suspicion_at(study, key);
    if (!suspicion && study->suspicion_table.count == MOST_SUSPICIONS) {
        study->lacks_suspicions = true;
        return;
    }
    if (!suspicion) {
        suspicion = &study->suspicions[study->suspicion_table.count];
        suspicion->from = finding->stamp.time - RECENT;
        table_insert(&study->suspicion_table, &suspicion->node, key);
    }
    /* The minute after a finding belongs to it: repeats in that time fold. */
    suspicion->until = finding->stamp.time + (finding->fold.is_closing ? 0 : RECENT);
}

/* AWS's SDKs name themselves. Other providers' send their HTTP library's name. */
static bool is_taken_by_hand(const struct finding *finding) {
    static const char *const libraries[] = {"python-requests/", "python-httpx/", "python-urllib/",
                                            "python/",          "curl/",         "wget/"};
    bool is_library = false;
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        is_library |= slice_starts_nocase(slice_of(finding->user_agent), libraries[i]);
    }
    return is_library && finding->imds.version &&
           finding->rule->id == rule_imds_credentials.info.id;
}

static void note_leak(struct baseline_study *study, const struct finding *finding) {
    if (!finding->fold.is_closing && study->leaks++ == 0) {
        SET_TEXT(study->first_leak, "%s", finding->message);
    }
    suspect(study, LEAKED, finding, finding->chain.origin);
    if (!finding->call.recipient[0]) { /* else the target is only the tool */
        suspect(study, GOT_LEAK, finding, finding->target);
    }
    for (size_t i = 0; i < finding->chain.other_count; i++) {
        suspect(study, LEAKED, finding, finding->chain.others[i]);
    }
}

/* With nothing allowed yet, every read counts as a flagged one and every receiver as a stranger. So
 * an inference is no leak here, nor is plain content to which nothing led the agent. */
void baseline_finding(struct baseline_study *study, const struct finding *finding) {
    pthread_mutex_lock(&study->lock);
    if (finding->sent.carrier && !finding->chain.is_sanctioned &&
        (finding->chain.shows_attack || !finding->chain.origin[0])) {
        note_leak(study, finding);
    } else if (finding->scan_targets) {
        suspect(study, SCANNED, finding, "");
    } else if (is_taken_by_hand(finding)) {
        suspect(study, TAKEN_BY_HAND, finding, finding->target);
    } else if (finding->trigger.kind && !finding->trigger.is_models && !finding->chain.origin[0]) {
        suspect(study, LED_THERE, finding, finding->target);
    }
    pthread_mutex_unlock(&study->lock);
}

/* OBJECTIONS if there is none. What an agent had used before its scan is not part of it. */
static enum objection objection_to(const struct baseline_study *study, const struct use *use) {
    const struct need_seen *seen = &use->seen;
    const struct suspect *scan =
        suspicion_at(study, suspicion_key(study, SCANNED, seen->agent, ""));
    bool is_access = seen->visit.kind == VISIT_INTERNAL || seen->visit.kind == VISIT_METADATA;
    if (is_access && scan && seen->visit.time >= scan->from && seen->visit.time <= scan->until) {
        return SCANNED;
    }
    for (enum objection objection = LEAKED; objection <= LED_THERE; objection++) {
        if (suspicion_at(study, suspicion_key(study, objection, seen->agent, seen->target))) {
            return objection;
        }
    }
    if (!seen->is_narrow) {
        return NOT_NARROW;
    }
    return seen->visit.has_failed ? UNANSWERED : OBJECTIONS;
}

static void __attribute__((format(printf, 2, 3)))
warn(struct needs *needs, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    log_warning("%s", buffer_string(&text));
    make_ascii(&text, 0);
    *ARRAY_ADD(needs->warnings.items, needs->warnings.count) = string_copy(buffer_slice(&text));
    buffer_free(&text);
}

static void gather(const struct baseline_study *study, struct needs *needs) {
    size_t counts[OBJECTIONS + 1] = {0};
    size_t receivers = 0;
    for (size_t i = 0; i < study->use_table.count; i++) {
        struct use *use = study->uses[i];
        enum objection objection = objection_to(study, use);
        counts[objection]++;
        receivers += objection == OBJECTIONS && use->seen.visit.kind == VISIT_RECEIVER;
        networks_add(&needs->seen_agents, (struct network){use->seen.visit.agent, 128});
        use->objection = objection < OBJECTIONS ? objections[objection] : NULL;
        if (objection != SCANNED) {
            needs->uses[needs->count++] = use;
        }
    }
    if (receivers) {
        warn(needs, "inside content went to outside receivers, with no sign of an attack. The YAML "
                    "form allows them under REVIEW; remove any that should not have it");
    }
    if (study->leaks) {
        warn(needs, "this traffic is not normal: it holds %zu findings of a leak. The first: %s",
             study->leaks, study->first_leak);
    }
    for (enum objection objection = 0; objection < OBJECTIONS; objection++) {
        if (counts[objection]) {
            warn(needs, "left out %zu %s: %s", counts[objection],
                 counts[objection] == 1 ? "entry" : "entries", objections[objection]);
        }
    }
    if (study->lacks_uses || study->lacks_suspicions) {
        warn(needs,
             "the traffic has too many destinations, so the baseline %s; narrow it with --agents",
             study->lacks_suspicions ? "may allow an attack" : "is incomplete");
    }
}

void baseline_write(struct baseline_study *study, enum baseline form, const struct ruleset *ruleset,
                    struct buffer *out) {
    struct needs needs = {allocate(sizeof study->uses), .ruleset = ruleset};
    gather(study, &needs);
    (form == BASELINE_YAML ? write_yaml : write_nftables)(&needs, out);
    free(needs.uses);
    free(needs.seen_agents.items);
    strings_free(&needs.warnings);
}

bool baseline_check_output(const char *path, const char *findings_file, struct problem *problem) {
    struct stat file;
    struct stat findings;
    bool exists = path && stat(path, &file) == 0;
    if (path && findings_file &&
        (strcmp(path, findings_file) == 0 ||
         (exists && S_ISREG(file.st_mode) && stat(findings_file, &findings) == 0 &&
          file.st_dev == findings.st_dev && file.st_ino == findings.st_ino))) {
        return FAIL(problem, "%s is the findings file; give the baseline a file of its own", path);
    }
    return !exists || !S_ISREG(file.st_mode) || !file.st_size ||
           FAIL(problem, "%s is not empty, and a baseline is added to nothing; give -o a new file",
                path);
}
