/* Who has lately used most of something. Agents that share a slot count as one. */
#pragma once

#include "base/bytes.h"

enum { METER_SLOTS = 4096, LEAST_HEAVY_PART = 512 };

/* All zeros and a window to start. */
struct usage_meter {
    uint64_t window; /* older use is halved each time that so much has been added */
    uint64_t added, most;
    uint64_t slots[METER_SLOTS];
};

static inline void meter_add(struct usage_meter *meter, uint64_t key, uint64_t amount) {
    uint64_t used = meter->slots[key % METER_SLOTS] += amount;
    meter->most = used > meter->most ? used : meter->most;
    meter->added += amount;
    if (meter->added >= meter->window) {
        meter->added = 0;
        meter->most /= 2;
        for (size_t i = 0; i < METER_SLOTS; i++) {
            meter->slots[i] /= 2;
        }
    }
}

/* Whoever comes first has used most, so it also takes a share of the window. */
static inline bool meter_is_heavy(const struct usage_meter *meter, uint64_t key) {
    uint64_t used = meter->slots[key % METER_SLOTS];
    return used > meter->most / 2 && used > meter->window / LEAST_HEAVY_PART;
}
