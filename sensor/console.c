#include "console.h"

#include <inttypes.h>
#include <unistd.h>

#include "console/entries.h"
#include "console/stream.h"
#include "deliveries.h"
#include "state/folder.h"
#include "status/server.h"
#include "system/log_queue.h"
#include "system/os.h"
#include "system/signals.h"

#define IDLE_PAUSE (100 * MILLISECOND)
#define CHORE_INTERVAL SECOND

struct console {
    const struct settings *settings;
    struct destination *redis;
    struct deliveries deliveries;
    struct server *server;
    struct state *state;
    int state_folder;
    struct strings sources;
    struct observer observer;
    struct buffer health_key;
    struct stream findings, health;
    bool hears_live; /* announcements are read as they come */
    bool has_health_failed;
    int64_t started_at;
    struct console_figures figures;
    pthread_mutex_t lock; /* guards `shown` against the status server */
    struct console_figures shown;
};

static void take_snapshot(void *context, struct snapshot *snapshot) {
    struct console *console = context;
    *snapshot = (struct snapshot){&console->settings->status, &console->observer, steady_time(),
                                  console->started_at, .is_console = true};
    pthread_mutex_lock(&console->lock);
    snapshot->console = console->shown;
    pthread_mutex_unlock(&console->lock);
    snapshot->state = state_figures(console->state);
    snapshot->delivery_count = deliveries_figures(&console->deliveries, snapshot->deliveries);
}

static void reject(struct console *console, const struct stream *stream,
                   const struct problem *why) {
    struct console_figures *figures = &console->figures;
    problem_set(&figures->latest_rejection, "%s in %s, since %s", stream->bookmark.id, stream->key,
                why->text);
    figures->rejected++;
    if ((figures->rejected & (figures->rejected - 1)) == 0) { /* ever more seldom */
        log_warning("passed over the entry %s (%" PRIu64 " so far)", figures->latest_rejection.text,
                    figures->rejected);
    }
}

static void take_finding(void *context, const struct stream_entry *entry) {
    struct console *console = context;
    struct problem why = {"it has no field `finding`, or is too large"};
    if (entry->value.len && entry_take_finding(console->state, entry->value, &why)) {
        console->figures.findings++;
    } else {
        reject(console, &console->findings, &why);
    }
}

/* Redis's clock may differ from this host's, so it dates only what had been waiting. */
static void take_health(void *context, const struct stream_entry *entry) {
    struct console *console = context;
    struct problem why;
    int64_t now = wall_time();
    if (!entry_take_health(console->state, entry->value,
                           console->hears_live || entry->time > now ? now : entry->time, &why)) {
        reject(console, &console->health, &why);
    }
}

static void note_gap(void *context, uint64_t missed) {
    struct console_figures *figures = &((struct console *)context)->figures;
    char how_many[48] = "some findings may be";
    if (missed) {
        SET_TEXT(how_many, "about %" PRIu64 " findings are", missed);
    }
    figures->gaps++;
    problem_set(&figures->latest_gap,
                "the stream was trimmed or lost before the console read it, so %s missing here; "
                "their sensors have them. Raise redis.stream_length on the sensors",
                how_many);
    log_warning("%s", figures->latest_gap.text);
}

/* While the state is not on disk, the findings are safer in Redis. True if there are more. */
static bool read_findings(struct console *console, struct problem *trouble) {
    struct stream *stream = &console->findings;
    if (!state_figures(console->state).storage.is_on_disk) {
        return FAIL(trouble, "they wait in Redis until the state can be written");
    }
    struct bookmark before = stream->bookmark;
    enum stream_result result = stream_read(stream, trouble);
    if (stream->bookmark.id[0] && strcmp(before.id, stream->bookmark.id) != 0) {
        state_bookmark(console->state, stream->key, &stream->bookmark);
    }
    if (result != STREAM_FAILED) { /* perhaps at a second try */
        trouble->text[0] = '\0';
    }
    return result == STREAM_HAS_MORE;
}

static void do_chores(struct console *console, struct problem *trouble) {
    enum { MOST_READS = 8 };
    struct problem problem;
    enum stream_result result = trouble->text[0] ? STREAM_FAILED : STREAM_HAS_MORE;
    for (size_t i = 0; i < MOST_READS && result == STREAM_HAS_MORE; i++) {
        result = stream_read(&console->health, &problem);
    }
    bool has_failed = result == STREAM_FAILED && !trouble->text[0];
    if (has_failed && !console->has_health_failed) {
        log_warning("cannot read the sensors' health, so all will seem silent: %s", problem.text);
    }
    console->has_health_failed = has_failed;
    console->hears_live = result == STREAM_AT_END;
    console->figures.sensors = count_sensors(state_read_begin(console->state));
    state_read_end(console->state, &problem);
}

static void follow_streams(struct console *console) {
    struct problem *last = &console->figures.trouble;
    for (int64_t chores_at = 0; !stop_requested();) {
        struct problem trouble = {""};
        bool has_more = read_findings(console, &trouble);
        if (trouble.text[0] && !last->text[0]) {
            log_warning("Redis at %s: %s. The console keeps trying", console->redis->url,
                        trouble.text);
        } else if (!trouble.text[0] && last->text[0]) {
            log_note("findings come from Redis at %s again", console->redis->url);
        }
        *last = trouble;
        if (steady_time() >= chores_at) {
            do_chores(console, &trouble);
            chores_at = steady_time() + CHORE_INTERVAL;
        }
        pthread_mutex_lock(&console->lock);
        console->shown = console->figures;
        pthread_mutex_unlock(&console->lock);
        if (!has_more) {
            usleep(trouble.text[0] ? 5 * IDLE_PAUSE : IDLE_PAUSE);
        }
    }
}

static bool open_all(struct console *console, struct problem *problem) {
    const struct settings *settings = console->settings;
    struct identity identity;
    if (!identity_find(settings->user, &identity, problem)) {
        return false;
    }
    console->redis = redis_new(&settings->redis, problem);
    console->server = console->redis ? server_new(&settings->status, problem) : NULL;
    return console->server && server_listen(console->server, problem) &&
           deliveries_configure(&console->deliveries, settings, problem) &&
           state_folder_open(settings->state.folder, &identity, &console->state_folder, problem) &&
           deliveries_make_folders(&console->deliveries, &identity, problem) &&
           (!identity.name || privilege_drop(&identity, problem)) &&
           deliveries_open_spools(&console->deliveries, problem);
}

static bool start(struct console *console, struct problem *problem) {
    const struct settings *settings = console->settings;
    const char *key = settings->redis.stream;
    log_queue_start();
    *ARRAY_ADD(console->sources.items, console->sources.count) =
        string_copy(slice_of(console->redis->url));
    console->observer = (struct observer){settings->name, &console->sources};
    deliveries_start(&console->deliveries, (struct publisher_delivery[MOST_DELIVERIES]){0});
    console->state = state_start(&(struct state_setup){
        &settings->state, &console->observer, settings->status.findings, .patience = NEVER,
        .notifier = deliveries_notifier(&console->deliveries, settings)});
    buffer_printf(&console->health_key, "%s" HEALTH_SUFFIX, key);
    console->findings =
        (struct stream){console->redis, key, "finding", false, take_finding, note_gap, console};
    console->health = (struct stream){
        console->redis, buffer_string(&console->health_key), "health", true, take_health, NULL,
        console};
    find_bookmark(state_read_begin(console->state), key, &console->findings.bookmark);
    state_read_end(console->state, problem);
    return server_start(console->server,
                        &(struct server_sources){take_snapshot, console, console->state, -1},
                        problem);
}

bool console_run(const struct settings *settings, struct problem *problem) {
    struct console console = {settings, .started_at = steady_time()};
    char address[ENDPOINT_TEXT_SIZE];
    pthread_mutex_init(&console.lock, NULL);
    signals_install();
    bool is_started = open_all(&console, problem) && start(&console, problem);
    if (is_started) {
        log_note("reading findings from %s", console.redis->url);
        log_note("status at http://%s/", endpoint_format(server_endpoint(console.server), address));
        follow_streams(&console);
        state_catch_up(console.state);
        deliveries_drain(&console.deliveries);
    }
    server_free(console.server);
    state_free(console.state);
    deliveries_free(&console.deliveries);
    destination_free(console.redis);
    strings_free(&console.sources);
    buffer_free(&console.health_key);
    log_queue_finish();
    return is_started;
}
