/* The dashboard's files, compiled in. The build writes the table from dashboards/web. */
#pragma once

#include "base/bytes.h"

struct asset {
    const char *name;
    const uint8_t *data;
    size_t len;
};

/* Ends with an empty row. */
extern const struct asset assets[];
