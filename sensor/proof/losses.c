#include "losses.h"

#define X(constant, setting, what) {setting, what},
static const struct { const char *setting, *what; } kinds[] = {LOSS_KINDS(X)};
#undef X

const char *loss_setting(enum loss_kind kind) {
    return kinds[kind].setting;
}

const char *loss_words(enum loss_kind kind) {
    return kinds[kind].what;
}

static void list(struct losses *losses, struct loss loss) {
    for (size_t i = 0; i < losses->count; i++) {
        struct loss *known = &losses->items[i];
        if (known->kind == loss.kind && agent_id_equal(&known->agent, &loss.agent)) {
            known->times += loss.times;
            return;
        }
    }
    losses->items[losses->next] = loss;
    losses->next = (losses->next + 1) % MOST_LOSSES;
    losses->count += losses->count < MOST_LOSSES;
}

void losses_note(struct losses *losses, const struct agent_id *agent, enum loss_kind kind) {
    losses->totals[kind]++;
    list(losses, (struct loss){*agent, kind, 1});
}

void losses_add(struct losses *total, const struct losses *more) {
    for (size_t i = 0; i < more->count; i++) {
        list(total, more->items[i]);
    }
    for (size_t kind = 0; kind <= LOSS_AGENTS; kind++) {
        total->totals[kind] += more->totals[kind];
    }
}
