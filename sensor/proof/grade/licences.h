/* Licences and their notices, which stand in countless files word for word. */
#pragma once

#include "proof/memory/read_tier.h"

/* Blanks them in the passage's source, the first time that it is asked. */
void licences_blank(struct read_chunk *chunk);
