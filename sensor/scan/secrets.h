/* Finding secrets that can be told by their form. */
#pragma once

#include "base/work.h"
#include "secret_index.h"

enum { KEY_ID_SIZE = 21, SHORTEST_SECRET = 24, LONGEST_OWN_SECRET = 1024 };

struct secret {
    const struct secret_format *format;
    struct span span;
    char key_id[KEY_ID_SIZE]; /* AWS only. It is no secret, and names what to revoke */
};

/* All borrowed. */
struct secret_scanner {
    struct pattern_matcher *matcher;
    const struct secret_index *index;
    struct allowance *allowance;
};

/* Moves to the next secret in the text; start with zeros. `is_signed`: the text belongs to a signed
 * AWS request, where a session token is in its place. */
bool secret_next(struct secret_scanner scanner, struct slice text, bool is_signed,
                 struct secret *secret);

/* Whether it goes to its own service, and that takes it outside a header, as a webhook does. */
bool secret_is_at_home(const struct secret *secret, struct slice host);
/* Whether all its bytes are of those among which literals are looked for. */
bool secret_is_token_text(struct slice text);

/* Higher for one that names its key id, and lower for a kind that is often public. */
unsigned secret_gravity(const struct secret *secret);
/* In protobuf a string has no end mark, so the next field's tag can pass for its last letter. Gives
 * each string whose length says that it ends inside a token of `text`, which is part of `bytes`.
 * The search starts as zeros. */
struct sized_fields {
    struct span run;
    size_t tried; /* places before the run, at which a length could stand */
};
bool sized_field_next(struct slice bytes, struct slice text, struct sized_fields *search,
                      struct slice *field);
