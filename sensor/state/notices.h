/* Notices of grave incidents, for the webhook. The state knows what has been told, so neither a
 * restart nor a second reading of a capture repeats one. */
#pragma once

#include "database.h"
#include "output/delivery/delivery.h"

struct notifier {
    struct delivery *delivery; /* NULL without a webhook */
    enum level level;
    char dashboard[320]; /* its URL; empty if there is none */
};

/* Notes the incidents that the findings after this number have made due a notice. */
void notices_note(struct database *database, enum level level, int64_t after);
/* Hands over those that were noted before `time`, in a transaction of its own. */
void notices_give(struct database *database, const struct notifier *notifier, int64_t time);
