/* Findings on disk until they are delivered. spool_format.h has the format. Not thread-safe. */
#pragma once

#include "batch.h"
#include "system/log.h"

struct spool;

struct spool_figures {
    size_t findings, bytes;
    uint64_t damaged; /* stretches that failed their checksum */
};

/* Takes over `folder`, an open directory, and locks it. `path` is for messages, and borrowed. */
struct spool *spool_open(int folder, const char *path, struct problem *problem);
void spool_close(struct spool *spool);

/* Once this is true, the finding survives the death of the process. Sets errno otherwise. */
bool spool_append(struct spool *spool, struct slice finding);
/* After this it survives the death of the machine too. */
void spool_sync(struct spool *spool);

/* The oldest findings; false if there are none. They last until the next call of either function.
 */
bool spool_peek(struct spool *spool, struct finding_batch *batch);
/* The destination has the batch that spool_peek() gave. */
void spool_acknowledge(struct spool *spool, const struct finding_batch *batch);

struct spool_figures spool_figures(const struct spool *spool);
