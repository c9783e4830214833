#include "store.h"

#include "output/shedding.h"
#include "recall.h"
#include "system/os.h"

#define QUEUE_BYTES (32 * MIB)
/* How long a query waits for the writer, and how long the reading of a file does. */
#define QUERY_PATIENCE (500 * MILLISECOND)
#define FILE_PATIENCE (10 * SECOND)
#define VISIT_INTERVAL SECOND
enum { BATCH_ROWS = 1024 };

struct store {
    struct store_setup setup;
    struct storage storage;
    struct recall recall;
    struct familiar_source familiar;
    struct inventory *visits; /* those since the last write */
    int64_t run;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work, has_moved;
    struct list queue;
    size_t queue_bytes, queue_rows;
    uint64_t shed[RANK_COUNT];
    uint64_t flushes_asked, flushes_done;
    int64_t busy_since;
    bool is_finishing;
    struct store_figures figures;
};

static int64_t stuck_for(const struct store *store) {
    return store->busy_since ? steady_time() - store->busy_since : 0;
}

/* A leak is shed last, whatever its level. */
static bool has_room_for(const struct store *store, const struct row *row) {
    enum level level = rank_verdict(row->rank) ? LEVEL_CRITICAL : rank_level(row->rank);
    return level_fits(level, store->queue_bytes, row->size, QUEUE_BYTES);
}

static void add(struct store *store, struct row *row) {
    bool is_finding = row->kind == ROW_FINDING;
    pthread_mutex_lock(&store->lock);
    while (store->setup.may_block && store->queue_bytes > QUEUE_BYTES / 4 &&
           stuck_for(store) < FILE_PATIENCE) {
        condition_wait_for(&store->has_moved, &store->lock, SECOND);
    }
    if (has_room_for(store, row)) {
        list_append(&store->queue, &row->link);
        store->queue_bytes += row->size;
        store->queue_rows++;
        store->figures.waiting += is_finding;
        pthread_cond_signal(&store->has_work);
    } else {
        store->shed[row->rank] += is_finding;
        store->figures.shed += is_finding;
        store->figures.visits_lost += !is_finding;
        free(row);
    }
    pthread_mutex_unlock(&store->lock);
}

void store_finding(struct store *store, const struct finding *finding) {
    add(store, row_of_finding(finding, store->setup.observer));
}

void store_visit(struct store *store, const struct visit *visit) {
    inventory_add(store->visits, visit);
}

static void keep_account(void *store, uint64_t agent, const struct account *account) {
    add(store, row_of_account(agent, account));
}

static void keep_contact(void *store, uint64_t hash, int64_t first_at, int64_t last_at) {
    add(store, row_of_contact(hash, first_at, last_at));
}

static void find_accounts(void *store, uint64_t agent, int64_t now, struct accounts *accounts) {
    recall_accounts(&((struct store *)store)->recall, agent, now, accounts);
}

static int64_t find_contact(void *store, uint64_t hash, int64_t now) {
    return recall_contact(&((struct store *)store)->recall, hash, now);
}

const struct familiar_source *store_familiar(const struct store *store) {
    return store->setup.settings->folder ? &store->familiar : NULL;
}

/* Returns how many of them are findings. */
static size_t take_rows(struct store *store, struct changes *changes) {
    size_t findings = 0;
    for (size_t i = 0; i < BATCH_ROWS && store->queue.first; i++) {
        struct row *row = CONTAINER_OF(store->queue.first, struct row, link);
        list_remove(&store->queue, &row->link);
        list_append(&changes->rows, &row->link);
        store->queue_bytes -= row->size;
        store->queue_rows--;
        findings += row->kind == ROW_FINDING;
    }
    memcpy(changes->shed, store->shed, sizeof store->shed);
    memset(store->shed, 0, sizeof store->shed);
    return findings;
}

/* Called and left with the lock held. True if there are more chores. */
static bool work(struct store *store, bool takes_visits) {
    struct changes changes = {.run = store->run, .key = store->familiar.key};
    size_t findings = take_rows(store, &changes);
    uint64_t flushes = store->queue.first ? store->flushes_done : store->flushes_asked;
    store->busy_since = steady_time();
    pthread_mutex_unlock(&store->lock);
    if (takes_visits) {
        changes.visits = inventory_take(store->visits);
    }
    if (changes.rows.first || changes.visits.first) {
        storage_write(&store->storage, &changes);
    }
    changes_free(&changes);
    bool has_chores = storage_do_chores(&store->storage);
    pthread_mutex_lock(&store->lock);
    store->busy_since = 0;
    store->flushes_done = flushes;
    store->figures.waiting -= findings;
    store->figures.storage = store->storage.figures;
    pthread_cond_broadcast(&store->has_moved);
    return has_chores;
}

static void *run(void *argument) {
    struct store *store = argument;
    int64_t visits_due = 0;
    bool has_chores = true;
    pthread_mutex_lock(&store->lock);
    while (!store->is_finishing || store->flushes_done < store->flushes_asked) {
        if (!has_chores && !store->queue.first && store->flushes_done == store->flushes_asked) {
            condition_wait_for(&store->has_work, &store->lock, VISIT_INTERVAL);
        }
        int64_t now = steady_time();
        bool takes_visits = now >= visits_due || store->flushes_done < store->flushes_asked;
        visits_due = takes_visits ? now + VISIT_INTERVAL : visits_due;
        has_chores = work(store, takes_visits);
    }
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

struct store *store_start(const struct store_setup *setup) {
    struct store *store = allocate(sizeof *store);
    struct problem problem;
    store->setup = *setup;
    store->visits = inventory_new();
    random_fill(&store->run, sizeof store->run);
    storage_open(&store->storage, setup->settings, setup->findings_in_memory);
    recall_load(&store->recall, storage_read_begin(&store->storage));
    if (!storage_read_end(&store->storage, &problem)) {
        log_warning("%s", problem.text);
    }
    store->familiar = (struct familiar_source){store->storage.key, find_accounts, find_contact,
                                               keep_account,       keep_contact,  store};
    store->figures.storage = store->storage.figures;
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->has_work, NULL);
    pthread_cond_init(&store->has_moved, NULL);
    thread_start(&store->thread, "state", run, store);
    return store;
}

/* With the lock held. Gives up at the deadline, or once one write has taken `patience`. */
static void flush(struct store *store, int64_t patience, int64_t deadline) {
    uint64_t ticket = ++store->flushes_asked;
    pthread_cond_signal(&store->has_work);
    while (store->flushes_done < ticket && stuck_for(store) < patience &&
           steady_time() < deadline) {
        condition_wait_for(&store->has_moved, &store->lock, patience / 10);
    }
}

void store_catch_up(struct store *store) {
    pthread_mutex_lock(&store->lock);
    flush(store, FILE_PATIENCE, NEVER);
    pthread_mutex_unlock(&store->lock);
}

void store_free(struct store *store) {
    if (!store) {
        return;
    }
    pthread_mutex_lock(&store->lock);
    store->is_finishing = true;
    flush(store, 0, 0);
    pthread_mutex_unlock(&store->lock);
    pthread_join(store->thread, NULL);
    storage_close(&store->storage);
    recall_free(&store->recall);
    inventory_free(store->visits);
    free(store);
}

struct store_figures store_figures(struct store *store) {
    pthread_mutex_lock(&store->lock);
    struct store_figures figures = store->figures;
    figures.stuck_for = stuck_for(store);
    pthread_mutex_unlock(&store->lock);
    figures.visits_lost += figures.storage.visits_removed + inventory_evictions(store->visits);
    return figures;
}

struct database *store_read_begin(struct store *store) {
    pthread_mutex_lock(&store->lock);
    if (store->queue_rows <= BATCH_ROWS) {
        flush(store, QUERY_PATIENCE, steady_time() + QUERY_PATIENCE);
    }
    pthread_mutex_unlock(&store->lock);
    return storage_read_begin(&store->storage);
}

bool store_read_end(struct store *store, struct problem *problem) {
    return storage_read_end(&store->storage, problem);
}
