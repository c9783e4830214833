/* Judging the figures: is the sensor working, and is the mirror good? */
#include <inttypes.h>

#include "snapshot.h"

#include "report/agent_label.h"

#define LOOP_STALL (5 * SECOND)

const struct counter_info counter_infos[] = {
#define X(name, kind, help) {#name, help, COUNTS_##kind, offsetof(struct counters, name)},
    EGRET_COUNTERS(X)
#undef X
};
const size_t counter_count = COUNT_OF(counter_infos);

uint64_t counter_value(const struct counters *counters, const struct counter_info *info) {
    uint64_t value;
    memcpy(&value, (const char *)counters + info->offset, sizeof value);
    return value;
}

uint64_t tls_unread(const struct counters *counters) {
    uint64_t total = 0;
    for (size_t i = 0; i < counter_count; i++) {
        total +=
            counter_infos[i].kind == COUNTS_CLOSED ? counter_value(counters, &counter_infos[i]) : 0;
    }
    return total;
}

void say(struct strings *sentences, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    *ARRAY_ADD(sentences->items, sentences->count) = string_copy(buffer_slice(&text));
    buffer_free(&text);
}

static void find_capture_problems(const struct snapshot *snapshot, struct strings *problems) {
    const struct capture_state *capture = &snapshot->capture;
    const struct status_settings *limits = snapshot->settings;
    int64_t idle_seconds = (snapshot->now - capture->packet_at) / SECOND;
    uint64_t offered = capture->recent_packets + capture->recent_drops;
    if (capture->down_interface) {
        say(problems, "capture is down: %s has no link", capture->down_interface);
    } else if (snapshot->now - capture->looped_at > LOOP_STALL) {
        say(problems, "capture is stalled: it has not moved for %" PRId64 " s",
            (snapshot->now - capture->looped_at) / SECOND);
    } else if (limits->max_idle_seconds && idle_seconds >= (int64_t)limits->max_idle_seconds) {
        say(problems, "capture is stalled: no packet for %" PRId64 " s", idle_seconds);
    }
    if (capture->lost_processes) {
        say(problems, "the helper for --processes has died");
    }
    if (capture->lost_probes) {
        say(problems, "the helper for --tls-probes has died");
    }
    if (capture->recent_drops * 100 > offered * limits->max_drop_percent) {
        say(problems, "%.1f%% of recent packets were dropped",
            100.0 * (double)capture->recent_drops / (double)offered);
    }
}

void find_problems(const struct snapshot *snapshot, struct strings *problems) {
    int64_t patience = (int64_t)snapshot->settings->max_stuck_seconds * SECOND;
    find_console_problems(&snapshot->console, problems);
    if (snapshot->observer->is_live) {
        find_capture_problems(snapshot, problems);
    }
    for (size_t i = 0; i < snapshot->delivery_count; i++) {
        const struct delivery_figures *delivery = &snapshot->deliveries[i];
        if (delivery->stuck_for > patience) {
            say(problems, "%zu findings are stuck on their way to %s: %s", delivery->waiting,
                delivery->destination->type->title, delivery->error.text);
        }
    }
    if (snapshot->keylog_trouble.text[0]) {
        say(problems, "%s", snapshot->keylog_trouble.text);
    }
    if (snapshot->output.printing.write_error) {
        say(problems, "findings cannot be written: %s",
            strerror(snapshot->output.printing.write_error));
    } else if (snapshot->output.stuck_for > patience ||
               snapshot->output.printing.stuck_for > patience) {
        say(problems, "findings are stuck: the output or the spool does not respond");
    }
}

struct agent_label loss_label(const struct loss *loss) {
    struct agent_label label;
    agent_label_make(&loss->agent, &(struct workload_names){0}, &label);
    return label;
}

void find_loss_warnings(const struct snapshot *snapshot, struct strings *warnings) {
    enum { MOST_NAMED = 8 };
    const struct losses *losses = &snapshot->gauges.losses;
    for (enum loss_kind kind = 0; kind < COUNT_OF(losses->totals); kind++) {
        struct buffer names = {0};
        uint64_t unnamed = losses->totals[kind];
        for (size_t i = 0, named = 0; i < losses->count && named < MOST_NAMED; i++) {
            if (losses->items[i].kind == kind) {
                struct agent_label label = loss_label(&losses->items[i]);
                buffer_printf(&names, "%s%s", named++ ? ", " : "", label.key);
                unnamed -= losses->items[i].times;
            }
        }
        if (losses->totals[kind]) {
            say(warnings, "coverage was lost for %s%s: %s. Raise limits.%s",
                names.len ? buffer_string(&names) : "some agents",
                unnamed && names.len ? " and others" : "", loss_words(kind), loss_setting(kind));
        }
        buffer_free(&names);
    }
}

void find_state_warnings(const struct snapshot *snapshot, struct strings *warnings) {
    const struct state_figures *state = &snapshot->state;
    if (state->storage.damage[0]) {
        say(warnings, "%s", state->storage.damage);
    }
    if (state->storage.trouble[0]) {
        say(warnings, "%s", state->storage.trouble);
    }
    if (state->stuck_for > LOOP_STALL) {
        say(warnings, "the state's disk does not respond; %" PRIu64 " findings wait for it",
            state->waiting);
    }
}

unsigned find_warnings(const struct counters *counters, unsigned known, struct strings *warnings) {
    const struct {
        uint64_t part, whole, least_percent;
        const char *what;
    } signs[] = {
        {counters->flows_one_sided, counters->flows, 10,
         "of connections were seen in one direction only. Mirror both: without replies, no leak "
         "can be proved"},
        {counters->flows_with_gaps, counters->flows, 2,
         "of connections have gaps. The mirror loses packets, and a leak may have gone unseen"},
        {counters->flows_cut, counters->flows, 1,
         "of connections were cut by a snap length. Capture whole packets (tcpdump -s 0; a larger "
         "MTU on the mirror)"},
        {counters->packets_dropped, counters->packets + counters->packets_dropped, 1,
         "of packets were dropped. Raise ring_bytes or --threads, or narrow the mirror"},
        {counters->packets_shed, counters->packets, 1,
         "of packets were shed, from the agents that cost most. Look at those, or raise --threads"},
        {counters->packets_undecodable + counters->packets_unknown_link +
             counters->limit_tunnel_depth,
         counters->packets, 1, "of packets could not be decoded. Check the mirror's encapsulation"},
        {counters->packets_other_protocol, counters->packets, 99,
         "of packets are neither TCP nor DNS. The mirror may use a tunnel that egret does not "
         "know"},
        {counters->flows ? 0 : counters->packets_not_agent, counters->packets, 1,
         "of packets are between other hosts, and no agent's connection was seen. Check `agents` "
         "and the mirror"},
    };
    unsigned found = 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (signs[i].part && signs[i].part * 100 >= signs[i].whole * signs[i].least_percent) {
            found |= 1U << i;
        }
        if (found & ~known & 1U << i) {
            say(warnings, "%.0f%% %s",
                100.0 * (double)signs[i].part / (double)size_max(signs[i].whole, 1), signs[i].what);
        }
    }
    return found;
}
