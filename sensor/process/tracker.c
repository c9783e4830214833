#include "tracker.h"

#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "describe.h"
#include "egret/table.h"
#include "probe.h"
#include "ring.h"
#include "system/os.h"

/* The analysis is never this far behind; after it, the same ports may be another connection's. */
#define REMEMBERED_FOR (30 * SECOND)
#define DRAIN_INTERVAL (20 * MILLISECOND)
#define ADDRESS_INTERVAL (10 * SECOND)
enum { MOST_CONNECTIONS = 16384 };

struct opened {
    struct table_node node;
    struct timer expiry;
    struct tracker *tracker;
    uint32_t network_namespace;
    struct process process;
};

struct user {
    uid_t uid;
    char name[sizeof((struct process *)0)->user];
};

struct tracker {
    struct process_source source;
    struct probe probe;
    _Atomic uint64_t *lost;
    uint32_t own_namespace;
    uint64_t seed;
    struct user *users; /* read at the start: a look-up by name service could block the analysis */
    size_t user_count;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;
    pthread_mutex_t lock; /* guards all below */
    struct ring ring;
    struct table connections;
    struct clock clock;
    struct timer_queue expiry;
    struct local_addresses addresses;
};

static uint64_t key_of(const struct tracker *tracker, const struct endpoint *client,
                       const struct endpoint *server) {
    uint64_t ports = (uint64_t)client->port << 16 | server->port;
    return HASH_OBJECT(client->address, HASH_OBJECT(server->address, tracker->seed + ports));
}

static void forget(struct timer *timer) {
    struct opened *opened = CONTAINER_OF(timer, struct opened, expiry);
    table_remove(&opened->tracker->connections, &opened->node);
    explicit_bzero(&opened->process, sizeof opened->process);
    free(opened);
}

static void name_user(const struct tracker *tracker, struct process *process) {
    for (size_t i = 0; i < tracker->user_count; i++) {
        if (tracker->users[i].uid == process->uid) {
            memcpy(process->user, tracker->users[i].name, sizeof process->user);
            return;
        }
    }
    snprintf(process->user, sizeof process->user, "%u", process->uid);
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

static void note_event(void *context, struct slice record) {
    struct tracker *tracker = context;
    struct connect_event event;
    struct reader r = reader_of(record);
    read_into(&r, &event, sizeof event);
    struct endpoint client = {.port = event.source_port};
    struct endpoint server = {.port = event.destination_port};
    memcpy(&client.address, event.source, sizeof event.source);
    memcpy(&server.address, event.destination, sizeof event.destination);
    if (address_is_loopback(&client.address) && event.network_namespace != tracker->own_namespace) {
        return; /* every namespace has its own loopback, and only this one's is captured */
    }
    uint64_t key = key_of(tracker, &client, &server);
    struct table_node *node = table_find(&tracker->connections, key);
    struct opened *opened =
        node ? CONTAINER_OF(node, struct opened, node) : add_connection(tracker, key);
    bool is_ambiguous = node && opened->network_namespace != event.network_namespace;
    process_from_event(&event, &opened->process);
    name_user(tracker, &opened->process);
    opened->network_namespace = event.network_namespace;
    if (is_ambiguous) {
        opened->process = (struct process){0};
    }
    timer_start(&opened->expiry, &tracker->expiry);
}

static void find(void *context, const struct endpoint *client, const struct endpoint *server,
                 struct process *process) {
    struct tracker *tracker = context;
    pthread_mutex_lock(&tracker->lock);
    ring_consume(&tracker->ring, note_event, tracker); /* what the thread has not got to yet */
    struct table_node *node = table_find(&tracker->connections, key_of(tracker, client, server));
    *process = node ? CONTAINER_OF(node, struct opened, node)->process : (struct process){0};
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
    for (size_t turn = 1; !atomic_load(&tracker->is_stopping); turn++) {
        usleep(DRAIN_INTERVAL);
        pthread_mutex_lock(&tracker->lock);
        clock_advance(&tracker->clock, steady_time());
        ring_consume(&tracker->ring, note_event, tracker);
        pthread_mutex_unlock(&tracker->lock);
        if (turn % (ADDRESS_INTERVAL / DRAIN_INTERVAL) == 0) {
            refresh_addresses(tracker);
        }
    }
    return NULL;
}

static void read_users(struct tracker *tracker) {
    for (const struct passwd *entry; (entry = getpwent());) {
        struct user *user = ARRAY_ADD(tracker->users, tracker->user_count);
        user->uid = entry->pw_uid;
        slice_to_string(slice_of(entry->pw_name), user->name, sizeof user->name);
    }
    endpwent();
}

struct tracker *tracker_open(struct problem *problem) {
    struct probe probe;
    struct stat own_namespace;
    if (!probe_load(&probe, problem)) {
        return NULL;
    }
    struct tracker *tracker = allocate(sizeof *tracker);
    tracker->source = (struct process_source){find, is_local, tracker};
    tracker->probe = probe;
    tracker->clock.now = steady_time();
    random_fill(&tracker->seed, sizeof tracker->seed);
    pthread_mutex_init(&tracker->lock, NULL);
    timer_queue_init(&tracker->expiry, &tracker->clock, REMEMBERED_FOR, forget);
    read_users(tracker);
    refresh_addresses(tracker);
    tracker->lost = mmap(NULL, sizeof(uint64_t), PROT_READ, MAP_SHARED, probe.lost, 0);
    if (tracker->lost == MAP_FAILED || !ring_map(&tracker->ring, probe.events, probe.ring_size) ||
        stat("/proc/thread-self/ns/net", &own_namespace) != 0) {
        problem_set(problem,
                    "cannot read the kernel's process events: %m; check that /proc is mounted");
        tracker_close(tracker);
        return NULL;
    }
    tracker->own_namespace = (uint32_t)own_namespace.st_ino;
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
    ring_unmap(&tracker->ring);
    munmap((void *)tracker->lost, sizeof(uint64_t));
    close(tracker->probe.link);
    close(tracker->probe.events);
    close(tracker->probe.lost);
    free(tracker->addresses.items);
    free(tracker->users);
    free(tracker);
}

const struct process_source *tracker_source(const struct tracker *tracker) {
    return &tracker->source;
}

uint64_t tracker_lost_events(const struct tracker *tracker) {
    return atomic_load(tracker->lost);
}
