/* The way to standard error. Between start and finish a thread does the writing, so a standard
 * error that stalls holds up no caller: messages wait, and beyond a cap are dropped and counted. */
#pragma once

#include "base/bytes.h"

/* After privileges are dropped, since a thread keeps the capabilities that it started with. */
void log_queue_start(void);
/* While standard error keeps up, the text is written by the time this returns. */
void log_queue_add(struct slice text);
/* Writes out all that waits. Also without a start. */
void log_queue_finish(void);
uint64_t log_queue_dropped(void);
