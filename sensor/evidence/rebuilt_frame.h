/* A packet that came in IP fragments, as one frame of raw IP. No one frame on the wire held it. */
#pragma once

#include "base/buffer.h"
#include "egret/packet.h"

/* False if the packet lies in the frame, which then serves as it is. */
bool frame_rebuild_if_needed(const struct frame *frame, const struct packet *packet,
                             struct buffer *out);
