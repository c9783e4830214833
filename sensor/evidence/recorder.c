#include "recorder.h"

#include <errno.h>
#include <unistd.h>

#include "draft.h"
#include "engine/worker.h"
#include "folder.h"
#include "secrets/keylog.h"
#include "system/os.h"

/* Time for a reply to come, and for further findings to join. */
#define FIRST_DELAY (300 * MILLISECOND)
#define LATER_DELAY (2 * SECOND)
/* A file is written whole each time, so a large one is written less often. */
#define BYTES_PER_SECOND_OF_DELAY (2 * MIB)
#define TICK (100 * MILLISECOND)
#define WARNING_INTERVAL (60 * SECOND)
/* Proofs may have twice the room. */
enum { MOST_PENDING = 2048, MOST_HELD = 32768, MOST_ROUNDS = 6, REMEMBERED_LOSSES = 1024 };

/* An incident with packets that are not on disk yet. */
struct pending {
    struct table_node node;
    struct link link;
    char incident[EVENT_ID_SIZE];
    struct selection selection;
    int64_t due;
    unsigned rounds; /* of writing, since its last finding */
    bool is_news;    /* it has a finding that no round has seen */
    bool has_waited; /* for the size of its file */
};

struct recorder {
    struct recorder_setup setup;
    struct packet_keeper keeper;
    char run[EVENT_ID_SIZE];
    pthread_t thread;
    struct evidence_folder folder; /* this group is the thread's */
    int64_t next_failure_warning, next_gap_warning;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work, has_written;
    struct recent_packets recent;
    struct table by_incident;
    struct list queue;
    const struct pending *in_hand;
    size_t held; /* trails */
    /* The latest incidents of which something never reached the disk. */
    uint64_t losses[REMEMBERED_LOSSES];
    size_t loss_count;
    struct counters counters;
    bool is_stopping;
};

static uint64_t key_of(const struct recorder *recorder, struct slice incident) {
    return hash_bytes(incident, recorder->recent.seed) | 1;
}

static struct pending *find_pending(const struct recorder *recorder, uint64_t key) {
    struct table_node *node = table_find(&recorder->by_incident, key);
    return node ? CONTAINER_OF(node, struct pending, node) : NULL;
}

static bool has_loss(const struct recorder *recorder, uint64_t key) {
    for (size_t i = 0; i < size_min(recorder->loss_count, REMEMBERED_LOSSES); i++) {
        if (recorder->losses[i] == key) {
            return true;
        }
    }
    return false;
}

static void note_loss(struct recorder *recorder, uint64_t key) {
    if (!has_loss(recorder, key)) {
        recorder->losses[recorder->loss_count++ % REMEMBERED_LOSSES] = key;
    }
}

static bool is_full(const struct recorder *recorder, size_t quarters) {
    return recorder->by_incident.count >= MOST_PENDING / 4 * quarters ||
           recorder->held >= MOST_HELD / 4 * quarters;
}

/* Then nothing is put off. */
static bool is_pressed(const struct recorder *recorder) {
    return recorder->is_stopping || is_full(recorder, 1) ||
           recorder->recent.held_bytes > recorder->recent.cap / 4;
}

void recorder_frame(void *context, const struct frame *frame, const struct routed_packet *routed,
                    const struct policy *policy) {
    struct recorder *recorder = context;
    if (packet_is_wanted(routed, policy)) {
        pthread_mutex_lock(&recorder->lock);
        recent_packets_add(&recorder->recent, frame, routed, policy);
        pthread_mutex_unlock(&recorder->lock);
    }
}

static void on_tls(void *context, const struct rule_event *event, const struct tls_ids *ids,
                   bool is_read) {
    struct recorder *recorder = context;
    struct buffer keylog = {.secret = true};
    /* Anyone can copy a hello, so only secrets that have opened this connection are its own. */
    if (is_read) {
        keylog_write(recorder->setup.secrets, ids, &keylog);
    }
    pthread_mutex_lock(&recorder->lock);
    struct trail *trail = trail_of(&recorder->recent, &event->ends, event->stamp);
    if (trail) {
        trail->site = site_hash(&recorder->recent, event_name(event));
    }
    if (trail && is_read) {
        trail_add_session(&recorder->recent, trail, ids, &keylog);
    }
    pthread_mutex_unlock(&recorder->lock);
    buffer_free(&keylog);
}

static void add_step(struct recorder *recorder, const struct incident_step *step, uint64_t key) {
    struct pending *pending = find_pending(recorder, key);
    int64_t due = steady_time() + FIRST_DELAY;
    if (!pending) {
        pending = allocate(sizeof *pending);
        SET_TEXT(pending->incident, "%s", step->incident);
        pending->due = due;
        table_insert(&recorder->by_incident, &pending->node, key);
        list_append(&recorder->queue, &pending->link);
    }
    if (step->finding) {
        pending->due = due < pending->due ? due : pending->due;
        pending->is_news = true;
    }
    pending->rounds = 0;
    recorder->held -= pending->selection.count;
    selection_add(&pending->selection, &recorder->recent, step, recorder->setup.tunnel_ports);
    recorder->held += pending->selection.count;
}

static void on_step(void *context, const struct incident_step *step) {
    struct recorder *recorder = context;
    uint64_t key = key_of(recorder, slice_of(step->incident));
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->setup.is_live && is_pressed(recorder)) {
        pthread_cond_signal(&recorder->has_work);
        pthread_cond_wait(&recorder->has_written, &recorder->lock);
    }
    if (is_full(recorder, step_is_proof(step) ? 8 : 4)) {
        recorder->counters.limit_evidence_queue++;
        note_loss(recorder, key);
    } else {
        add_step(recorder, step, key);
    }
    pthread_mutex_unlock(&recorder->lock);
}

static bool may_warn(int64_t *next_warning) {
    int64_t now = steady_time();
    bool is_time = now >= *next_warning;
    *next_warning = is_time ? now + WARNING_INTERVAL : *next_warning;
    return is_time;
}

static void read_old_file(const struct recorder *recorder, const char *incident,
                          struct draft *draft) {
    int fd = capture_open(recorder->setup.state_folder, slice_of(incident));
    draft->old_bytes.secret = true;
    if (fd >= 0) {
        read_all(fd, recorder->setup.settings->incident_bytes, &draft->old_bytes);
        close(fd);
    }
    draft_start(draft, incident, recorder->run);
}

/* Without the lock. False if it could not be written. */
static bool save_draft(struct recorder *recorder, const char *incident, struct draft *draft,
                       struct counters *counts) {
    if (!draft_finish(draft, recorder->setup.secrets)) {
        return true;
    }
    if (!folder_put(&recorder->folder, incident, &draft->file)) {
        const char *error = strerror(errno);
        if (may_warn(&recorder->next_failure_warning)) {
            log_warning("cannot write the evidence of incident %s: %s; detection goes on", incident,
                        error);
        }
        counts->evidence_errors++;
        return false;
    }
    struct slice lines = buffer_slice(&draft->file.facts.lines);
    struct slice gap = draft->was_incomplete ? NO_BYTES : facts_next(&lines, "incomplete");
    if (gap.len &&
        (facts_have(&draft->file.facts, "proof") || may_warn(&recorder->next_gap_warning))) {
        log_warning("the evidence of incident %s is incomplete: %.*s", incident, (int)gap.len,
                    (const char *)gap.data);
    }
    counts->evidence_incomplete += gap.len > 0;
    counts->evidence_files++;
    counts->limit_evidence_disk += folder_trim(&recorder->folder);
    return true;
}

/* `rounds` is 0 if a finding has joined since the draft was made. */
static void let_go(struct recorder *recorder, struct pending *pending) {
    recorder->held -= selection_drop_taken(&pending->selection, &recorder->recent);
    if (!pending->selection.count && pending->rounds) {
        selection_free(&pending->selection, &recorder->recent);
        list_remove(&recorder->queue, &pending->link);
        table_remove(&recorder->by_incident, &pending->node);
        free(pending);
    }
}

/* Lets go of the lock while it uses the disk, and findings may join meanwhile. */
static void write_pending(struct recorder *recorder, struct pending *pending) {
    struct draft draft = {0};
    struct counters counts = {0};
    recorder->in_hand = pending;
    pthread_mutex_unlock(&recorder->lock);
    read_old_file(recorder, pending->incident, &draft);
    pthread_mutex_lock(&recorder->lock);
    if (has_loss(recorder, pending->node.hash)) {
        facts_add(&pending->selection.facts, "incomplete", "the disk was full or too slow");
    }
    draft_take(&draft, &pending->selection, recorder->setup.settings->incident_bytes);
    bool is_last = ++pending->rounds >= MOST_ROUNDS || is_pressed(recorder);
    selection_mark_taken(&pending->selection, &recorder->recent, !is_last);
    pending->is_news = pending->has_waited = false;
    pending->due = steady_time() + LATER_DELAY;
    pthread_mutex_unlock(&recorder->lock);
    bool is_stored = save_draft(recorder, pending->incident, &draft, &counts);
    pthread_mutex_lock(&recorder->lock);
    draft_give_back(&draft);
    counters_add(&recorder->counters, &counts);
    if (!is_stored && is_last) {
        note_loss(recorder, pending->node.hash);
    }
    if (is_stored || is_last) {
        let_go(recorder, pending);
    }
    recorder->in_hand = NULL;
    pthread_cond_broadcast(&recorder->has_written);
    pthread_mutex_unlock(&recorder->lock);
    draft_free(&draft);
    pthread_mutex_lock(&recorder->lock);
}

static bool is_due(const struct recorder *recorder, struct pending *pending, int64_t now) {
    if (now >= pending->due && !pending->is_news && !pending->has_waited) {
        size_t size = folder_size_of(&recorder->folder, pending->incident);
        pending->due += (int64_t)(size / BYTES_PER_SECOND_OF_DELAY) * SECOND;
        pending->has_waited = true;
    }
    return now >= pending->due || is_pressed(recorder);
}

static void *run(void *argument) {
    struct recorder *recorder = argument;
    folder_scan(&recorder->folder);
    for (bool is_done = false; !is_done;) {
        size_t deleted = folder_trim(&recorder->folder);
        pthread_mutex_lock(&recorder->lock);
        recorder->counters.limit_evidence_disk += deleted;
        if (!is_pressed(recorder)) {
            condition_wait_for(&recorder->has_work, &recorder->lock, TICK);
        }
        LIST_EACH (link, &recorder->queue) { /* no other thread removes from it */
            struct pending *pending = CONTAINER_OF(link, struct pending, link);
            if (is_due(recorder, pending, steady_time())) {
                write_pending(recorder, pending);
            }
        }
        is_done = recorder->is_stopping && !recorder->queue.first;
        pthread_mutex_unlock(&recorder->lock);
    }
    return NULL;
}

struct recorder *recorder_start(const struct recorder_setup *setup) {
    struct recorder *recorder = allocate(sizeof *recorder);
    const struct evidence_settings *settings = setup->settings;
    uint64_t random[2];
    random_fill(random, sizeof random);
    recorder->setup = *setup;
    recorder->keeper = (struct packet_keeper){on_step, on_tls, recorder};
    event_id_make(slice_make(&random[0], sizeof random[0]), recorder->run);
    recorder->folder = (struct evidence_folder){setup->state_folder, settings};
    recorder->recent = (struct recent_packets){
        .cap = settings->memory_bytes,
        .trail_cap = size_min(settings->incident_bytes * 3 / 8, settings->memory_bytes / 4),
        .retention = (int64_t)setup->limits->proof_seconds * SECOND + 2 * RECENT,
        .is_live = setup->is_live,
        .seed = random[1],
        .counters = &recorder->counters};
    pthread_mutex_init(&recorder->lock, NULL);
    pthread_cond_init(&recorder->has_work, NULL);
    pthread_cond_init(&recorder->has_written, NULL);
    thread_start(&recorder->thread, "evidence", run, recorder);
    return recorder;
}

void recorder_finish(struct recorder *recorder) {
    if (!recorder || recorder->is_stopping) {
        return;
    }
    pthread_mutex_lock(&recorder->lock);
    recorder->is_stopping = true;
    pthread_cond_signal(&recorder->has_work);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);
    recent_packets_free(&recorder->recent);
}

void recorder_free(struct recorder *recorder) {
    if (recorder) {
        recorder_finish(recorder);
        table_free(&recorder->by_incident);
        folder_free(&recorder->folder);
        free(recorder);
    }
}

const struct packet_keeper *recorder_keeper(struct recorder *recorder) {
    return recorder ? &recorder->keeper : NULL;
}

struct counters recorder_counters(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    struct counters counters = recorder->counters;
    pthread_mutex_unlock(&recorder->lock);
    return counters;
}

int recorder_open_capture(struct recorder *recorder, struct slice incident,
                          enum completeness *completeness) {
    uint64_t key = key_of(recorder, incident);
    int64_t deadline = steady_time() + SECOND;
    const struct pending *pending;
    pthread_mutex_lock(&recorder->lock);
    while ((pending = find_pending(recorder, key)) &&
           (pending->is_news || pending == recorder->in_hand) && steady_time() < deadline) {
        condition_wait_for(&recorder->has_written, &recorder->lock, TICK);
    }
    *completeness = has_loss(recorder, key) ? CAPTURE_INCOMPLETE
                    : pending               ? CAPTURE_GROWING
                                            : CAPTURE_WHOLE;
    pthread_mutex_unlock(&recorder->lock);
    struct facts facts = {0};
    int fd = capture_open(recorder->setup.state_folder, incident);
    if (fd >= 0 && capture_file_read_facts(fd, &facts) && facts_have(&facts, "incomplete")) {
        *completeness = CAPTURE_INCOMPLETE;
    }
    buffer_free(&facts.lines);
    return fd;
}
