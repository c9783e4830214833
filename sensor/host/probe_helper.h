/* The privileged half of --tls-probes: it finds TLS libraries, attaches the probes, and passes on
 * what they report. */
#pragma once

#include "helper.h"
#include "tls_probes_event.h"

struct probe_report {
    enum { PROBE_SECRET, PROBE_NOTE, PROBE_LOSSES } kind;
    uint64_t losses;
    struct tls_probes_event event;
    char note[320];
};

/* Its argument is the cgroup's folder. */
helper_main probe_helper_main;
