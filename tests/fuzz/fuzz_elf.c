/* The programs and libraries that the probes' helper looks into. */
#include "fuzz.h"
#include "host/probe_sites.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct probe_site sites[MOST_SITES];
    int fd = memfd_create("program", 0);
    if (!write_all(fd, slice_make(data, size)) || probe_sites_find(fd, sites) > MOST_SITES) {
        abort();
    }
    go_function_address(slice_make(data, size), "f", 1);
    close(fd);
    return 0;
}
