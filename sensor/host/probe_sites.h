/* Where in a program or library the TLS probes belong. The file is hostile: an agent may have made
 * it. */
#pragma once

#include "base/bytes.h"

struct probe_site {
    const char *library;
    const char *program; /* in tls_probes.bpf.c */
    uint64_t offset;     /* in the file */
};

enum { MOST_SITES = 8 };

size_t probe_sites_find(int fd, struct probe_site sites[MOST_SITES]);
/* A function's address by Go's own table, which stripping leaves; 0 if it is not there. `text` is
 * where the code starts, if the table does not say. */
uint64_t go_function_address(struct slice table, const char *name, uint64_t text);
