/* What an agent gets from a reply beside its bytes: the text in a file, in another character set,
 * without colours, or under base64. */
#pragma once

#include "reading.h"

/* Remembers the text that the reading has in hand, and each of those forms of it. */
void reading_remember(struct reading *reading);
/* Remembers the text of the file that it has gathered, and lets go of that. */
void reading_unpack(struct reading *reading);
