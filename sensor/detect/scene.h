/* What a rule is shown: who, where, and as much of the message as is known. It borrows everything,
 * and its text is unmasked. */
#pragma once

#include "cloud.h"
#include "detector.h"
#include "outbound.h"

struct scene {
    struct detector *detector;
    struct agent *agent;
    struct ends ends; /* the source is the agent */
    const struct target *target;
    const struct process *process; /* NULL unless processes are looked up */
    struct stamp stamp;
    enum outcome outcome;
    const char *protocol;
    struct slice host; /* the Host header without its port, or the TLS name */
    struct slice method, path, query, user_agent, dns_name;
    int status;
    struct imds imds;
    struct outbound *outbound; /* the search of this message, if it is outbound */
    struct note *contact;      /* the agent's dealings with this target, for TLS */
    struct verdict verdict;    /* set by reporting */
};

static inline struct attempt scene_attempt(const struct scene *scene) {
    return (struct attempt){&scene->ends.source.address,
                            scene->target,
                            scene->host.len ? scene->host : scene->dns_name,
                            scene->path,
                            scene->user_agent,
                            scene->process};
}

/* The name that a proxy was asked for, else the one in the request or the TLS hello. */
static inline struct slice scene_name(const struct scene *scene) {
    return scene->target->name ? slice_of(scene->target->name) : scene->host;
}
