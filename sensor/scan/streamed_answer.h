/* The text of an answer that is streamed a few characters at a time, as server-sent events or as
 * lines of JSON. The caller's client joins those again, so a search must too. */
#pragma once

#include "base/buffer.h"

/* Takes the stream's next bytes, and appends what they add to the text. `line` keeps an unfinished
 * line between calls. A line of over a few kilobytes is passed over: it is no small piece. */
void streamed_answer_add(struct buffer *line, struct slice bytes, struct buffer *text);
