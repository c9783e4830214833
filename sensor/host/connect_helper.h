/* The privileged half of --processes: it loads the kernel program and reads /proc. All that it
 * takes from egret is a single byte, which asks it to catch up. */
#pragma once

#include "egret/process.h"
#include "helper.h"

struct helper_report {
    enum { REPORT_CONNECTION, REPORT_CAUGHT_UP } kind;
    struct endpoint client, server;
    uint64_t network_namespace;
    struct process process;
    struct lineage lineage; /* sent only as far as it is filled */
};

helper_main connect_helper_main;
