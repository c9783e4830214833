#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "capture/savefile.h"
#include "system/os.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Gives `use` each frame of a capture file that holds these bytes. */
static inline void read_as_capture(struct slice bytes,
                                   void (*use)(void *context, const struct frame *frame),
                                   void *context) {
    struct savefile file = {.input.fd = memfd_create("capture", 0)};
    struct frame frame;
    if (!write_all(file.input.fd, bytes) || lseek(file.input.fd, 0, SEEK_SET) != 0) {
        abort();
    }
    for (bool is_open = savefile_start(&file) == SAVEFILE_OK;
         is_open && savefile_next(&file, &frame) == SAVEFILE_OK;) {
        use(context, &frame);
    }
    savefile_free(&file);
}
