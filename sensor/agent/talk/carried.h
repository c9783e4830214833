/* What inside content a call carries to a planted recipient. */
#pragma once

#include "agent/send/tally.h"
#include "conversation/text/recipients.h"

/* It borrows everything. */
struct carriage {
    const struct recipient *recipient;
    struct slice name; /* as free text has it */
    struct slice payload;
    uint64_t conversation; /* 0 if it is not known */
};

/* Adds the gravest to the tally's leaks. Returns whether the recipient's address carries any. */
bool carried_search(struct tally *tally, const struct carriage *carriage);
