/* Tool results as reads: which call each answers, where it came from, and its credentials. */
#pragma once

#include "transcript.h"

/* Keeps the part. A result is tied to its call, and its credentials are remembered. */
struct said *transcript_hear(const struct hearing *hearing, struct entry *entry,
                             const struct part *part);

/* By their ids; a format that has none gives the tool's name, or nothing. */
bool result_answers(const struct part *result, const struct part *call);

/* The latest call of the last minute that waits for its result, before `later`; or NULL. */
struct said *open_call_before(struct agent *agent, const struct said *later);

/* A reply from inside begins. If its request carries an open call, the read is that tool's. */
void read_note_call(struct agent *agent, struct origin *origin, struct slice request, bool forgets);
/* The same where the call is known. */
void origin_set_call(struct origin *origin, const struct part *call);
