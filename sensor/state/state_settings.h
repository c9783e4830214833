/* The `state` section of the configuration. */
#pragma once

#include <stddef.h>

struct state_settings {
    char *folder; /* NULL keeps nothing on disk */
    size_t days, bytes;
};
