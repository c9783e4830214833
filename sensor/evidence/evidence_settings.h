/* The `evidence` section of the configuration. */
#pragma once

#include "base/bytes.h"

struct evidence_settings {
    bool is_enabled;
    size_t memory_bytes;       /* for recent packets */
    size_t incident_bytes;     /* for one file */
    size_t folder_bytes, days; /* for all files */
};

#define EVIDENCE_DEFAULTS \
    { false, 256 * MIB, 32 * MIB, 1024 * MIB, 30 }
