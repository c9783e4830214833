/* --doctor: starts the sensor as a run would, watches for a few seconds, and says what it would not
 * see. It writes, sends and locks nothing, so it can run beside the service. */
#pragma once

#include "sensor.h"

enum remark {
    REMARK_OK,
    REMARK_NOTE, /* a blind spot that may not matter here, or something that could not be told */
    REMARK_FIX,
};

enum { MOST_AGENTS_NAMED = 5 };

struct doctor {
    const struct settings *settings;
    struct settings trial; /* borrows from those, without the outputs and the parts that failed */
    size_t fixes;
    /* What the trial has seen. */
    struct agent_label agents[MOST_AGENTS_NAMED];
    size_t agent_count;
    bool has_more_agents, saw_loopback, saw_metadata;
};

enum exit_status doctor_run(const struct settings *settings);

/* Prints one line. As in egret's errors, what to do follows a semicolon. */
void remark(struct doctor *doctor, enum remark kind, const char *topic, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* doctor_parts.c. Before the change of user: each part that takes privilege. False if there can be
 * no trial. */
bool examine_sources(struct doctor *doctor);
void examine_service(struct doctor *doctor);
/* Files that do not exist yet are made before the change of user, and the others used after it. */
void examine_places(struct doctor *doctor, bool has_changed_user);
void examine_key_logs(struct doctor *doctor);
void examine_destination(struct doctor *doctor, struct destination *destination);
/* Of a console. */
void examine_stream(struct doctor *doctor);

/* doctor_traffic.c */
void note_visit(void *context, const struct visit *visit);
void examine_traffic(struct doctor *doctor, const struct snapshot *snapshot);
