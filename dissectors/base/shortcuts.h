/* Work that egret leaves out because it cannot change a finding.
 *
 * Each can be turned off by naming it in EGRET_SHORTCUTS_OFF, so that a test can hold it to that
 * promise and a benchmark can say what it gains. */
#pragma once

#include "base/bytes.h"

#define SHORTCUTS(X)                                                                       \
    X(HISTORY, "history")       /* messages that went to the agent's own model before */   \
    X(ORDER, "order")           /* tokenizing a message that comes where it came before */ \
    X(TIERS, "tiers")           /* reads that have all been reported as shared */          \
    X(ALPHABETS, "alphabets")   /* text with bytes that no read has */                     \
    X(WAITING, "waiting")       /* indexing a read before anything is sent */              \
    X(FILTERS, "filters")       /* an index, where Bloom filters rule out a match */       \
    X(EVENTS, "events")         /* pieces of a model's reply that hold no call */          \
    X(NAMES, "names")           /* decoding names in code as base64 */                     \
    X(SITES, "sites")           /* looking up the site of a recent name */                 \
    X(LOOK_AHEAD, "look-ahead") /* waiting for a flow's state to reach the cache */

#define X(constant, name) SHORTCUT_##constant,
enum shortcut { SHORTCUTS(X) SHORTCUT_COUNT };
#undef X

/* A bit for each. It is set before any thread starts. */
extern unsigned shortcuts_off;

static inline bool takes_shortcut(enum shortcut shortcut) {
    return !(shortcuts_off >> shortcut & 1);
}

/* Takes names with commas between them. False if one is unknown. */
bool shortcuts_turn_off(struct slice names);
