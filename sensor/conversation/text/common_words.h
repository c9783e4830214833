/* English words that any letter or note may have, so that two texts share them by chance. */
#pragma once

#include "base/bytes.h"

bool word_is_common(struct slice word);
