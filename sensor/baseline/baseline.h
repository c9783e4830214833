/* --baseline: what normal traffic needs allowed, as a configuration or as a firewall ruleset. */
#pragma once

#include "rules/ruleset.h"
#include "system/log.h"

enum baseline { BASELINE_NONE, BASELINE_YAML, BASELINE_NFTABLES };

struct baseline_study;

struct baseline_study *baseline_new(void);
void baseline_free(struct baseline_study *study);
/* These two are safe from any thread. */
void baseline_need(struct baseline_study *study, const struct need_seen *seen);
void baseline_finding(struct baseline_study *study, const struct finding *finding);

/* Also warns, on standard error, if the traffic was not normal. */
void baseline_write(struct baseline_study *study, enum baseline form, const struct ruleset *ruleset,
                    struct buffer *out);

/* Whether a baseline may go to the file of -o. Either path may be NULL. */
bool baseline_check_output(const char *path, const char *findings_file, struct problem *problem);
