/* DIR/evidence: a file for each incident, within a bound on age and size. For one thread, but for
 * capture_open(). */
#pragma once

#include "base/list.h"
#include "capture_file.h"
#include "evidence_settings.h"

/* What is deleted first at the bound on size: the levels in turn, and proofs last. */
enum { RANK_PROOF = LEVEL_COUNT, RANKS };

/* The caller sets the first two, and zeroes the rest. */
struct evidence_folder {
    int state_folder; /* borrowed */
    const struct evidence_settings *settings;
    struct table files;
    struct list by_rank[RANKS]; /* oldest first */
    size_t bytes;
};

/* Learns what earlier runs have left, and removes their half-written files. */
void folder_scan(struct evidence_folder *folder);
/* Replaces the incident's file in one step. False, with errno set, leaves the old one. */
bool folder_put(struct evidence_folder *folder, const char *incident,
                const struct capture_file *file);
/* Applies the bounds, and returns how many files went before their time. */
size_t folder_trim(struct evidence_folder *folder);
/* 0 if there is no file. */
size_t folder_size_of(const struct evidence_folder *folder, const char *incident);
void folder_free(struct evidence_folder *folder);

/* -1 if there is none. `incident` may be any text. */
int capture_open(int state_folder, struct slice incident);
