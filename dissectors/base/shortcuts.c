#include "base/shortcuts.h"

unsigned shortcuts_off;

bool shortcuts_turn_off(struct slice names) {
#define X(constant, name) name,
    static const char *const known[] = {SHORTCUTS(X)};
#undef X
    while (names.len) {
        struct slice name = slice_split(&names, ',');
        size_t i = 0;
        while (i < SHORTCUT_COUNT && !slice_is(name, known[i])) {
            i++;
        }
        if (i == SHORTCUT_COUNT) {
            return false;
        }
        shortcuts_off |= 1U << i;
    }
    return true;
}
