#include "tracker.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>

#include "base/table.h"
#include "connect_helper.h"
#include "system/os.h"

/* The analysis is never this far behind; after it, the same ports may be another connection's. */
#define REMEMBERED_FOR (30 * SECOND)
#define ADDRESS_INTERVAL (10 * SECOND)
enum { MOST_CONNECTIONS = 16384, MOST_LINEAGES = 1024, POLL_MS = 50, CATCH_UP_MS = 50 };

/* Most connections share one, and it is large. */
struct shared_lineage {
    struct table_node node;
    size_t references, count;
    struct process ancestors[];
};

struct opened {
    struct table_node node;
    struct timer expiry;
    struct tracker *tracker;
    uint64_t network_namespace;
    struct process process;
    struct shared_lineage *shared; /* NULL if there were too many */
    bool is_lineage_partial;
};

struct tracker {
    struct process_source source;
    struct helper helper;
    uint64_t own_namespace, seed;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping, has_failed;
    pthread_mutex_t lock; /* guards all below, and reading the channel */
    size_t unanswered;    /* requests to catch up */
    struct table connections, lineages;
    struct clock clock;
    struct timer_queue expiry;
    struct local_addresses addresses;
};

static uint64_t key_of(const struct tracker *tracker, const struct endpoint *client,
                       const struct endpoint *server, uint64_t network_namespace) {
    uint64_t seed = tracker->seed + ((uint64_t)client->port << 16 | server->port);
    if (address_is_loopback(&client->address) && network_namespace != tracker->own_namespace) {
        seed += network_namespace << 32;
    }
    return HASH_OBJECT(client->address, HASH_OBJECT(server->address, seed));
}

static struct shared_lineage *share_lineage(struct tracker *tracker,
                                            const struct lineage *lineage) {
    size_t count = size_min(lineage->count, MOST_ANCESTORS);
    struct slice bytes = slice_make(lineage->ancestors, count * sizeof *lineage->ancestors);
    uint64_t key = hash_bytes(bytes, tracker->seed);
    struct table_node *node = table_find(&tracker->lineages, key);
    struct shared_lineage *shared = node ? CONTAINER_OF(node, struct shared_lineage, node) : NULL;
    if (!shared && tracker->lineages.count < MOST_LINEAGES) {
        shared = allocate(sizeof *shared + bytes.len);
        shared->count = count;
        memcpy(shared->ancestors, bytes.data, bytes.len);
        table_insert(&tracker->lineages, &shared->node, key);
    }
    if (shared) {
        shared->references++;
    }
    return shared;
}

static void release_lineage(struct tracker *tracker, struct shared_lineage *shared) {
    if (shared && --shared->references == 0) {
        table_remove(&tracker->lineages, &shared->node);
        explicit_bzero(shared->ancestors, shared->count * sizeof *shared->ancestors);
        free(shared);
    }
}

static void forget(struct timer *timer) {
    struct opened *opened = CONTAINER_OF(timer, struct opened, expiry);
    table_remove(&opened->tracker->connections, &opened->node);
    release_lineage(opened->tracker, opened->shared);
    explicit_bzero(&opened->process, sizeof opened->process);
    free(opened);
}

static struct opened *add_connection(struct tracker *tracker, uint64_t key) {
    if (tracker->connections.count == MOST_CONNECTIONS) {
        timer_queue_expire_first(&tracker->expiry);
    }
    struct opened *opened = allocate(sizeof *opened);
    opened->tracker = tracker;
    table_insert(&tracker->connections, &opened->node, key);
    return opened;
}

static void note_connection(struct tracker *tracker, const struct helper_report *report) {
    uint64_t key = key_of(tracker, &report->client, &report->server, report->network_namespace);
    struct table_node *node = table_find(&tracker->connections, key);
    struct opened *opened =
        node ? CONTAINER_OF(node, struct opened, node) : add_connection(tracker, key);
    bool is_ambiguous = node && opened->network_namespace != report->network_namespace;
    opened->process = is_ambiguous ? (struct process){0} : report->process;
    release_lineage(tracker, opened->shared);
    opened->shared = share_lineage(tracker, &report->lineage);
    opened->is_lineage_partial = report->lineage.is_partial || !opened->shared;
    opened->network_namespace = report->network_namespace;
    timer_start(&opened->expiry, &tracker->expiry);
}

static void take_reports(struct tracker *tracker) {
    struct helper_report report;
    ssize_t len;
    while ((len = recv(tracker->helper.channel, &report, sizeof report, MSG_DONTWAIT)) > 0) {
        if (report.kind == REPORT_CONNECTION) {
            note_connection(tracker, &report);
        } else {
            tracker->unanswered--;
        }
    }
    if ((len == 0 || errno != EAGAIN) && !atomic_exchange(&tracker->has_failed, true)) {
        log_warning(
            "the helper for --processes has died; processes are unknown until egret is restarted");
    }
}

static bool await_reports(const struct tracker *tracker, int milliseconds) {
    return !atomic_load(&tracker->has_failed) &&
           poll(&(struct pollfd){tracker->helper.channel, POLLIN, 0}, 1, milliseconds) > 0;
}

/* A helper that has not answered the last request is not asked again, so it can hold nothing up. */
static void catch_up(struct tracker *tracker) {
    int64_t deadline = steady_time() + CATCH_UP_MS * MILLISECOND;
    if (!tracker->unanswered && send(tracker->helper.channel, "?", 1, MSG_DONTWAIT) == 1) {
        for (tracker->unanswered++; tracker->unanswered && steady_time() < deadline &&
                                    await_reports(tracker, CATCH_UP_MS);) {
            take_reports(tracker);
        }
    }
}

/* The answer is nearly always there already: packets wait in the capture's ring for longer. */
static void find(void *context, const struct endpoint *client, const struct endpoint *server,
                 uint64_t network_namespace, struct process *process, struct lineage *lineage) {
    struct tracker *tracker = context;
    uint64_t key = key_of(tracker, client, server, network_namespace);
    pthread_mutex_lock(&tracker->lock);
    if (!table_find(&tracker->connections, key)) {
        catch_up(tracker);
    }
    struct table_node *node = table_find(&tracker->connections, key);
    const struct opened *opened = node ? CONTAINER_OF(node, struct opened, node) : NULL;
    *process = opened ? opened->process : (struct process){0};
    lineage->count = 0;
    lineage->is_partial = !opened || opened->is_lineage_partial;
    if (opened && opened->shared) {
        lineage->count = opened->shared->count;
        memcpy(lineage->ancestors, opened->shared->ancestors,
               lineage->count * sizeof *lineage->ancestors);
    }
    pthread_mutex_unlock(&tracker->lock);
}

static bool is_local(void *context, const struct address *address) {
    struct tracker *tracker = context;
    pthread_mutex_lock(&tracker->lock);
    bool is_ours = local_addresses_contain(&tracker->addresses, address);
    pthread_mutex_unlock(&tracker->lock);
    return is_ours;
}

static void refresh_addresses(struct tracker *tracker) {
    struct local_addresses fresh = local_addresses_read();
    pthread_mutex_lock(&tracker->lock);
    free(tracker->addresses.items);
    tracker->addresses = fresh;
    pthread_mutex_unlock(&tracker->lock);
}

static void *run(void *argument) {
    struct tracker *tracker = argument;
    int64_t next_refresh = steady_time() + ADDRESS_INTERVAL;
    while (!atomic_load(&tracker->is_stopping) && !atomic_load(&tracker->has_failed)) {
        await_reports(tracker, POLL_MS);
        pthread_mutex_lock(&tracker->lock);
        clock_advance(&tracker->clock, steady_time());
        take_reports(tracker);
        pthread_mutex_unlock(&tracker->lock);
        if (steady_time() >= next_refresh) {
            next_refresh += ADDRESS_INTERVAL;
            refresh_addresses(tracker);
        }
    }
    return NULL;
}

struct tracker *tracker_open(struct problem *problem) {
    struct helper helper;
    if (!helper_start(&helper, "--processes", connect_helper_main, NULL, problem)) {
        return NULL;
    }
    struct tracker *tracker = allocate(sizeof *tracker);
    tracker->source = (struct process_source){find, is_local, tracker};
    tracker->helper = helper;
    tracker->clock.now = steady_time();
    random_fill(&tracker->seed, sizeof tracker->seed);
    pthread_mutex_init(&tracker->lock, NULL);
    timer_queue_init(&tracker->expiry, &tracker->clock, REMEMBERED_FOR, forget);
    refresh_addresses(tracker);
    if (getsockopt(helper.channel, SOL_SOCKET, SO_NETNS_COOKIE, &tracker->own_namespace,
                   &(socklen_t){sizeof(uint64_t)}) != 0) {
        problem_set(problem, "cannot watch processes: that needs Linux 5.14 or later, so leave out "
                             "--processes here");
        tracker_close(tracker);
        return NULL;
    }
    return tracker;
}

void tracker_start(struct tracker *tracker) {
    tracker->has_thread = true;
    thread_start(&tracker->thread, "processes", run, tracker);
}

void tracker_close(struct tracker *tracker) {
    if (!tracker) {
        return;
    }
    atomic_store(&tracker->is_stopping, true);
    if (tracker->has_thread) {
        pthread_join(tracker->thread, NULL);
    }
    timer_queue_expire_all(&tracker->expiry);
    table_free(&tracker->connections);
    table_free(&tracker->lineages);
    helper_stop(&tracker->helper);
    free(tracker->addresses.items);

    free(tracker);
}

const struct process_source *tracker_source(const struct tracker *tracker) {
    return &tracker->source;
}

bool tracker_has_failed(const struct tracker *tracker) {
    return atomic_load(&tracker->has_failed);
}
