#include "issued_keys.h"

#include "agent.h"
#include "agents.h"
#include "outside_text.h"
#include "policy/site.h"
#include "receiver.h"
#include "scan/token.h"

enum { SHORTEST_KEY = 16, MOST_WORDS = 32, KEY_END = 64 };

static struct slice take_long_word(struct slice *text, const char *ends) {
    struct slice word = NO_BYTES;
    while (text->len && word.len < SHORTEST_KEY) {
        word = slice_take(text, slice_find_any(*text, ends));
        slice_take(text, 1);
    }
    return word.len < SHORTEST_KEY ? NO_BYTES : word;
}

static uint64_t hash_of(const struct agent *agent, struct slice key) {
    return hash_bytes(key, agent->node.hash);
}

void keys_note_issued(struct agent *agent, struct slice reply) {
    struct slice word;
    reply = slice_first(reply, 32 * KIB);
    work_charge(&agent->allowance, reply.len * PRICE_BYTE_PARSED);
    for (size_t n = 0; n < MOST_WORDS && (word = take_long_word(&reply, "\"<> \r\n")).len; n++) {
        cache_touch(agents_notes(agent->agents, NOTES_ISSUED), hash_of(agent, word));
    }
}

bool key_was_issued(const struct agent *agent, struct slice key) {
    return cache_find(agents_notes(agent->agents, NOTES_ISSUED), hash_of(agent, key)) != NULL;
}

/* A token's end is looked for, since its start may be that of all of its kind. */
bool login_is_planted(struct agent *agent, struct slice request, struct slice host) {
    struct mention mention = {.before = NEVER, .except_site = host_site(host)};
    for (size_t n = 0; n < MOST_WORDS; n++) {
        struct slice word = slice_last(take_long_word(&request, "\"&=% \r\n"), KEY_END);
        if (!word.len) {
            return false;
        }
        if (token_looks_random(word) && outside_mentions(agent, word, &mention)) {
            return true;
        }
    }
    return true;
}
