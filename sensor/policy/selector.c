#include "selector.h"

#include <stdlib.h>

void workload_selector_free(struct workload_selector *selector) {
    strings_free(&selector->namespaces);
    strings_free(&selector->pods);
    strings_free(&selector->labels);
    strings_free(&selector->images);
    strings_free(&selector->container_names);
}

void selector_free(struct selector *selector) {
    free(selector->executable);
    free(selector->command_line);
    free(selector->user);
    free(selector->container);
    workload_selector_free(&selector->workload);
}

bool workload_selector_is_empty(const struct workload_selector *selector) {
    return !selector->namespaces.count && !selector->pods.count && !selector->labels.count &&
           !selector->images.count && !selector->container_names.count;
}

static bool any_line_matches(const struct strings *patterns, const char *text, bool if_empty) {
    for (struct slice rest = slice_of(text); rest.len;) {
        struct slice line = slice_split(&rest, '\n');
        for (size_t i = 0; i < patterns->count; i++) {
            if (slice_glob(line, patterns->items[i])) {
                return true;
            }
        }
    }
    return !patterns->count || (!*text && if_empty);
}

bool workload_matches(const struct workload_selector *selector, const struct workload *workload,
                      bool if_unknown) {
    if (!workload) {
        return workload_selector_is_empty(selector);
    }
    const struct workload_names *names = &workload->names;
    bool if_no_pod = if_unknown && names->pod_uid[0];
    bool if_no_container = if_unknown && (names->container_id[0] || names->pod_uid[0]);
    bool has_names = names->pod[0] || names->container_name[0];
    return any_line_matches(&selector->namespaces, names->namespace, if_no_pod) &&
           any_line_matches(&selector->pods, names->pod, if_no_pod) &&
           any_line_matches(&selector->labels, workload->labels, if_no_container && !has_names) &&
           any_line_matches(&selector->images, names->image, if_no_container) &&
           any_line_matches(&selector->container_names, names->container_name, if_no_container);
}

static bool matches_if_given(const char *pattern, const char *text) {
    return !pattern || slice_glob(slice_of(text), pattern);
}

static bool process_matches(const struct selector *selector, const struct process *process) {
    return matches_if_given(selector->executable, process->executable) &&
           matches_if_given(selector->command_line, process->command_line) &&
           matches_if_given(selector->user, process->user);
}

static bool family_matches(const struct selector *selector, const struct candidate *candidate) {
    if (!process_is_known(candidate->process)) {
        return candidate->process && candidate->is_local;
    }
    for (size_t i = 0; i < candidate->lineage->count; i++) {
        if (process_matches(selector, &candidate->lineage->ancestors[i])) {
            return true;
        }
    }
    /* An ancestor that is not known might be the agent. */
    return candidate->lineage->is_partial || process_matches(selector, candidate->process);
}

static bool container_matches(const char *pattern, const struct candidate *candidate) {
    if (candidate->workload) {
        return matches_if_given(pattern, candidate->workload->names.container_id);
    }
    if (process_is_known(candidate->process)) {
        return matches_if_given(pattern, candidate->process->container);
    }
    return !pattern || (candidate->process && candidate->is_local);
}

bool selector_matches(const struct selector *selector, const struct candidate *candidate) {
    return workload_matches(&selector->workload, candidate->workload, true) &&
           container_matches(selector->container, candidate) &&
           (!selector_needs_process(selector) || family_matches(selector, candidate));
}
