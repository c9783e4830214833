/* Allow entries made from traffic. They are as narrow as what was seen, repeat nothing that a
 * finding masks, and are printable ASCII in which wire text is neither a wildcard nor YAML. */
#pragma once

#include "rule_event.h"

/* Sets `allow` to the entry that would silence this finding; to nothing if none can be narrow. */
void describe_allow(const struct rule_event *event, struct finding *finding);

enum { HINT_KEY_SIZE = 384 };

/* Parts of an entry. Each is empty, or of the form `key: "value", `. */
struct hint_keys {
    char workload[HINT_KEY_SIZE], host[HINT_KEY_SIZE], request[2 * HINT_KEY_SIZE];
    bool needs_from; /* `workload` does not name the sender by itself */
};

/* Keys that outlast a new pod or container. False if they cannot be narrow. */
bool hint_for_baseline(const struct rule_event *event, const struct visit *visit,
                       struct hint_keys *keys);
