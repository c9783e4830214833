/* Entering a passage in its shelf's index, by the scheme in keys.h. */
#pragma once

#include "shelf.h"

/* False if the index ran out of room, and so lacks part of the passage. */
bool index_passage(struct shelf *shelf, struct passage *passage, uint64_t seed);
