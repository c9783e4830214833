#include "state.h"

#include "output/shedding.h"
#include "recall.h"
#include "system/os.h"

#define QUEUE_BYTES (32 * MIB)
/* How long a query waits for the writer. */
#define QUERY_PATIENCE (500 * MILLISECOND)
/* Findings that come within this time of the first give one notice. */
#define NOTICE_DELAY (2 * SECOND)
#define VISIT_INTERVAL SECOND
/* A large transaction writes each page of an index less often, but a sensor's queries wait for it.
 */
enum { BATCH_ROWS = 1024, CONSOLE_BATCH_ROWS = 8192 };

struct state {
    struct state_setup setup;
    struct storage storage;
    struct recall recall;
    struct familiar_source familiar;
    struct inventory *visits, *documents; /* those since the last write */
    int64_t run;
    uint64_t latest_sighting; /* the sensor and the minute of a console's latest finding */
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work, has_moved;
    struct list queue;
    size_t queue_bytes, queue_rows;
    uint64_t shed[RANK_COUNT];
    uint64_t flushes_asked, flushes_done;
    int64_t busy_since;
    bool is_finishing, is_catching_up;
    struct state_figures figures;
};

static int64_t stuck_for(const struct state *state) {
    return state->busy_since ? steady_time() - state->busy_since : 0;
}

static bool is_console(const struct state *state) {
    return state->setup.patience == NEVER;
}

/* A leak is shed last, whatever its level. */
static bool has_room_for(const struct state *state, const struct row *row) {
    enum level level = rank_verdict(row->rank) ? LEVEL_CRITICAL : rank_level(row->rank);
    return level_fits(level, state->queue_bytes, row->size, QUEUE_BYTES);
}

static void add(struct state *state, struct row *row) {
    bool is_finding = row->kind == ROW_FINDING;
    pthread_mutex_lock(&state->lock);
    while (row->kind != ROW_TRIAGE && state->queue_bytes > QUEUE_BYTES / 4 &&
           stuck_for(state) < state->setup.patience) {
        condition_wait_for(&state->has_moved, &state->lock, SECOND);
    }
    if (has_room_for(state, row)) {
        list_append(&state->queue, &row->link);
        state->queue_bytes += row->size;
        state->queue_rows++;
        state->figures.waiting += is_finding;
        pthread_cond_signal(&state->has_work);
    } else {
        state->shed[row->rank] += is_finding;
        state->figures.shed += is_finding;
        state->figures.visits_lost += !is_finding;
        free(row);
    }
    pthread_mutex_unlock(&state->lock);
}

void state_finding(struct state *state, const struct finding *finding) {
    add(state, row_of_finding(finding, state->setup.observer));
}

void state_visit(struct state *state, const struct visit *visit) {
    inventory_add(visit->kind == VISIT_DOCUMENT ? state->documents : state->visits, visit);
}

void state_report(struct state *state, const struct sensor_report *report) {
    add(state, row_of_report(report));
    uint64_t sighting = hash_bytes(slice_of(report->sensor),
                                   (uint64_t)(report->finding->stamp.time / (60 * SECOND)));
    if (sighting != state->latest_sighting) {
        state->latest_sighting = sighting;
        add(state, row_of_sensor(report));
    }
    if (report->finding->chain.is_sanctioned) {
        add(state, row_of_sharing(report));
    }
}

void state_health(struct state *state, const char *sensor, struct slice json, int64_t heard_at) {
    add(state, row_of_health(sensor, json, heard_at));
}

void state_bookmark(struct state *state, const char *stream, const struct bookmark *bookmark) {
    add(state, row_of_bookmark(stream, bookmark));
}

static void keep_account(void *state, uint64_t agent, const struct account *account) {
    add(state, row_of_account(agent, account));
}

static void keep_contact(void *state, uint64_t hash, int64_t first_at, int64_t last_at) {
    add(state, row_of_contact(hash, first_at, last_at));
}

static void find_accounts(void *state, uint64_t agent, int64_t now, struct accounts *accounts) {
    recall_accounts(&((struct state *)state)->recall, agent, now, accounts);
}

static int64_t find_contact(void *state, uint64_t hash, int64_t now) {
    return recall_contact(&((struct state *)state)->recall, hash, now);
}

const struct familiar_source *state_familiar(const struct state *state) {
    return state->setup.settings->folder ? &state->familiar : NULL;
}

/* Returns how many of them are findings. */
static size_t take_rows(struct state *state, struct changes *changes) {
    size_t findings = 0;
    size_t most = is_console(state) ? CONSOLE_BATCH_ROWS : BATCH_ROWS;
    for (size_t i = 0; i < most && state->queue.first; i++) {
        struct row *row = CONTAINER_OF(state->queue.first, struct row, link);
        list_remove(&state->queue, &row->link);
        list_append(&changes->rows, &row->link);
        state->queue_bytes -= row->size;
        state->queue_rows--;
        findings += row->kind == ROW_FINDING;
    }
    memcpy(changes->shed, state->shed, sizeof state->shed);
    memset(state->shed, 0, sizeof state->shed);
    return findings;
}

/* Called and left with the lock held. True if there are more chores. */
static bool work(struct state *state, bool takes_visits) {
    const struct notifier *notifier =
        state->setup.notifier.delivery ? &state->setup.notifier : NULL;
    struct changes changes = {.notifier = notifier, .run = state->run, .key = state->familiar.key};
    size_t findings = take_rows(state, &changes);
    uint64_t flushes = state->queue.first ? state->flushes_done : state->flushes_asked;
    bool is_last = state->is_catching_up && !state->queue.first;
    state->busy_since = steady_time();
    pthread_mutex_unlock(&state->lock);
    if (takes_visits) {
        changes.visits = inventory_take(state->visits);
        changes.documents = inventory_take(state->documents);
    }
    if (changes.rows.first || changes.visits.first || changes.documents.first) {
        storage_write(&state->storage, &changes);
    }
    changes_free(&changes);
    if (notifier) {
        storage_give_notices(&state->storage, notifier,
                             is_last ? NEVER : wall_time() - NOTICE_DELAY);
    }
    bool has_chores = storage_do_chores(&state->storage);
    pthread_mutex_lock(&state->lock);
    state->busy_since = 0;
    state->flushes_done = flushes;
    state->figures.waiting -= findings;
    state->figures.storage = state->storage.figures;
    pthread_cond_broadcast(&state->has_moved);
    return has_chores;
}

static void *run(void *argument) {
    struct state *state = argument;
    int64_t visits_due = 0;
    bool has_chores = true;
    pthread_mutex_lock(&state->lock);
    while (!state->is_finishing || state->flushes_done < state->flushes_asked) {
        if (!has_chores && !state->queue.first && state->flushes_done == state->flushes_asked) {
            condition_wait_for(&state->has_work, &state->lock, VISIT_INTERVAL);
        }
        int64_t now = steady_time();
        bool takes_visits = now >= visits_due || state->flushes_done < state->flushes_asked;
        visits_due = takes_visits ? now + VISIT_INTERVAL : visits_due;
        has_chores = work(state, takes_visits);
    }
    pthread_mutex_unlock(&state->lock);
    return NULL;
}

struct state *state_start(const struct state_setup *setup) {
    struct state *state = allocate(sizeof *state);
    struct problem problem;
    state->setup = *setup;
    state->visits = inventory_new();
    state->documents = inventory_new();
    random_fill(&state->run, sizeof state->run);
    storage_open(&state->storage, setup->settings, setup->findings_in_memory);
    recall_load(&state->recall, storage_read_begin(&state->storage));
    if (!storage_read_end(&state->storage, &problem)) {
        log_warning("%s", problem.text);
    }
    state->familiar = (struct familiar_source){state->storage.key, find_accounts, find_contact,
                                               keep_account,       keep_contact,  state};
    state->figures.storage = state->storage.figures;
    pthread_mutex_init(&state->lock, NULL);
    pthread_cond_init(&state->has_work, NULL);
    pthread_cond_init(&state->has_moved, NULL);
    thread_start(&state->thread, "state", run, state);
    return state;
}

/* With the lock held. Gives up at the deadline, or once one write has taken `patience`. */
static bool flush(struct state *state, int64_t patience, int64_t deadline) {
    uint64_t ticket = ++state->flushes_asked;
    pthread_cond_signal(&state->has_work);
    while (state->flushes_done < ticket && stuck_for(state) < patience &&
           steady_time() < deadline) {
        condition_wait_for(&state->has_moved, &state->lock, patience / 10);
    }
    return state->flushes_done >= ticket;
}

void state_catch_up(struct state *state) {
    pthread_mutex_lock(&state->lock);
    state->is_catching_up = true;
    flush(state, FILE_PATIENCE, NEVER);
    pthread_mutex_unlock(&state->lock);
}

bool state_triage(struct state *state, const char *incident, const struct triage *change) {
    add(state, row_of_triage(incident, change));
    pthread_mutex_lock(&state->lock);
    bool is_written = flush(state, 4 * QUERY_PATIENCE, steady_time() + 4 * QUERY_PATIENCE);
    pthread_mutex_unlock(&state->lock);
    return is_written;
}

void state_free(struct state *state) {
    if (!state) {
        return;
    }
    pthread_mutex_lock(&state->lock);
    state->is_finishing = true;
    flush(state, 0, 0);
    pthread_mutex_unlock(&state->lock);
    pthread_join(state->thread, NULL);
    storage_close(&state->storage);
    recall_free(&state->recall);
    inventory_free(state->visits);
    inventory_free(state->documents);
    free(state);
}

struct state_figures state_figures(struct state *state) {
    pthread_mutex_lock(&state->lock);
    struct state_figures figures = state->figures;
    figures.stuck_for = stuck_for(state);
    pthread_mutex_unlock(&state->lock);
    figures.visits_lost += figures.storage.visits_removed + inventory_evictions(state->visits);
    return figures;
}

struct database *state_read_begin(struct state *state) {
    pthread_mutex_lock(&state->lock);
    /* A console is never done, and has printed nothing that a reader could miss. */
    if (state->queue_rows <= BATCH_ROWS && !is_console(state)) {
        flush(state, QUERY_PATIENCE, steady_time() + QUERY_PATIENCE);
    }
    pthread_mutex_unlock(&state->lock);
    return storage_read_begin(&state->storage);
}

bool state_read_end(struct state *state, struct problem *problem) {
    return storage_read_end(&state->storage, problem);
}
