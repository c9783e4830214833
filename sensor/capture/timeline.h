/* Capture files as one timeline: merged by packet time, whatever their names and order. */
#pragma once

#include "base/text.h"
#include "egret/packet.h"
#include "input.h"
#include "system/log.h"

struct timeline;

/* `paths` are files, folders, or "-". Every file is checked before any is read. */
struct timeline *timeline_open(const struct strings *paths, struct input_hooks hooks,
                               struct problem *problem);
void timeline_free(struct timeline *timeline);

enum timeline_result { TIMELINE_FRAME, TIMELINE_END, TIMELINE_FAILED };

/* A damaged file gets a warning and a count, and the timeline goes on without its rest. */
enum timeline_result timeline_next(struct timeline *timeline, struct frame *frame,
                                   struct counters *counters, struct problem *problem);

bool timeline_has_pipe(const struct timeline *timeline);
/* The files' names, by stamp.source. */
const struct strings *timeline_names(const struct timeline *timeline);
/* From 0 to 1; negative if the size is unknown. */
double timeline_progress(const struct timeline *timeline);
