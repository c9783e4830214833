/* Choosing by process and by workload. Every value is a pattern with `*`. */
#pragma once

#include "base/text.h"
#include "egret/process.h"
#include "egret/workload.h"

/* It matches when every key that it has does; a key with several values, when one of them does. */
struct workload_selector {
    struct strings namespaces, pods, labels, images, container_names;
};

/* An entry of `agents`. NULL matches anything. */
struct selector {
    char *executable, *command_line, *user, *container;
    struct workload_selector workload;
};

/* What is known of the client of a connection, or of its server. */
struct candidate {
    const struct process *process;   /* NULL where no process is looked up */
    const struct lineage *lineage;   /* with `process` */
    const struct workload *workload; /* NULL if it is none */
    bool is_local;
};

void workload_selector_free(struct workload_selector *selector);
void selector_free(struct selector *selector);
bool workload_selector_is_empty(const struct workload_selector *selector);

static inline bool selector_needs_process(const struct selector *selector) {
    return selector->executable || selector->command_line || selector->user;
}

/* `if_unknown` is the answer for a name that may yet come. `workload` may be NULL. */
bool workload_matches(const struct workload_selector *selector, const struct workload *workload,
                      bool if_unknown);
/* What cannot be told might be the agent, so it matches. */
bool selector_matches(const struct selector *selector, const struct candidate *candidate);
