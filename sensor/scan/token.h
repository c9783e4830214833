/* Telling made-up tokens from words. */
#pragma once

#include "base/bytes.h"

/* Whether the text is more like a key, a hash or base64 than like words or an identifier in code.
 * Below a dozen characters this is often wrong. */
bool token_looks_random(struct slice text);
/* How many of lower case, upper case, digits and other signs it has. */
unsigned token_classes(struct slice text);
