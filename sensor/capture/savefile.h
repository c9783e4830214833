/* The pcap and pcapng formats. libpcap is not used for them, since it refuses a pcapng file whose
 * interfaces differ, and frames over 256 KiB. */
#pragma once

#include "egret/packet.h"
#include "input.h"

struct interface {
    int link_type;
    uint64_t ticks_per_second;
    int64_t offset_seconds;
};

struct savefile {
    struct input input; /* the caller sets this up, and zeroes the rest */
    bool is_pcapng, big_endian;
    size_t record_header_size;
    struct interface *interfaces;
    size_t interface_count;
    bool has_supported_link;
    int unsupported_link; /* the latest one seen, or -1 */
    struct stamp latest;
    size_t looked_ahead; /* in a pipe: bytes that have been searched for secrets */
    bool is_pipe_slow;
};

enum savefile_result { SAVEFILE_OK, SAVEFILE_END, SAVEFILE_CUT, SAVEFILE_DAMAGED };

/* Reads the file's header: SAVEFILE_END if it is empty, SAVEFILE_DAMAGED if it is no capture. */
enum savefile_result savefile_start(struct savefile *file);
/* The frame's bytes last until the next call; if the input has a let_go hook, until that is called.
 */
enum savefile_result savefile_next(struct savefile *file, struct frame *frame);
void savefile_free(struct savefile *file);
