#include "tally.h"

#include "agent/agents.h"
#include "agent/outside_text.h"
#include "egret/dns.h"
#include "judge.h"
#include "proof/memory/read_memory.h"
#include "scan/host_pattern.h"
#include "sent_values.h"
#include "sought_tiers.h"

/* A site's pages hand out its public keys, for maps and the like, to be sent back to it. */
static bool is_in_its_place(const struct judge *judge, const struct sighting *sighting) {
    const struct receiver *receiver = judge->tally->receiver;
    const struct secret_format *format = sighting->secret->format;
    if (format->traits & SECRET_OFTEN_PUBLIC &&
        hosts_include(slice_of(format->presented_to), judge->field->url_host)) {
        return true;
    }
    if (!receiver || !receiver->name.len) {
        return false;
    }
    bool is_presented = sighting->place == PLACE_KEY_PARAMETER && !receiver->is_forged &&
                        !(format->traits & SECRET_TENANTS_HOSTS) &&
                        hosts_include(slice_of(format->presented_to), receiver->name);
    return is_presented || secret_is_at_home(sighting->secret, receiver->name) ||
           (!judge->tally->secrets &&
            outside_mentions(
                judge->tally->agent, sighting->text,
                &(struct mention){.before = NEVER, .only_site = host_site(receiver->name)}));
}

/* NULL if the secret adds nothing. A long message is reported as it goes, and a secret of a new
 * kind is news then. */
static struct found_secret *slot_for(struct found_secret *found, const struct secret *secret,
                                     uint64_t *left_out) {
    struct found_secret *spare = NULL;
    for (size_t i = 0; i < MOST_SECRETS; i++) {
        const struct secret *other = &found[i].what;
        bool is_waiting = other->format && !found[i].is_reported;
        if (secret->key_id[0]
                ? strcmp(secret->key_id, other->key_id) == 0
                : other->format == secret->format ||
                      (is_waiting && secret_gravity(other) >= secret_gravity(secret))) {
            return NULL;
        }
        if (is_waiting && secret_gravity(other) < secret_gravity(secret)) {
            return &found[i];
        }
        spare =
            !is_waiting && (!spare || (spare->what.format && !other->format)) ? &found[i] : spare;
    }
    *left_out += !spare;
    return spare;
}

static void note_secret(struct tally *tally, const struct sighting *sighting) {
    receiver_note_sent(tally->agent, tally->receiver);
    if (!tally->secrets) {
        tally->secrets = budget_allocate(tally->budget, MOST_SECRETS * sizeof *tally->secrets);
    }
    struct found_secret *slot =
        slot_for(tally->secrets, sighting->secret, &tally->agent->env->counters->limit_secrets);
    if (slot) {
        *slot = (struct found_secret){.what = *sighting->secret, .location = sighting->location};
    }
}

/* Whether showing the text could give anything away. */
static bool is_telling(const struct sighting *sighting) {
    if (sighting->kind != SEEN_PASSAGE) {
        return sighting->kind != SEEN_VALUE;
    }
    struct weight weight = weigh(sighting->chunk, sighting->words);
    return weight_total(&weight) && sighting->place != PLACE_FOLLOWED;
}

static void on_sighting(void *context, const struct sighting *sighting) {
    struct judge *judge = context;
    struct tally *tally = judge->tally;
    if (sighting->kind == SEEN_SECRET && is_in_its_place(judge, sighting)) {
        return;
    }
    bool counts = true;
    if (!tally->receiver) {
        counts = is_telling(sighting);
    } else if (sighting->kind == SEEN_SECRET) {
        note_secret(tally, sighting);
    } else if (sighting->kind == SEEN_HEX) {
        tally->hex.location = tally->hex.found ? tally->hex.location : sighting->location;
        tally->hex.found = true;
    } else {
        counts = judge_copy(judge, sighting);
    }
    tally->tainted |= (unsigned)counts << sighting->location.carrier;
}

struct loose_ends tally_search(struct tally *tally, const struct field *field) {
    struct agent *agent = tally->agent;
    const struct env *env = agent->env;
    const struct receiver *receiver = tally->receiver;
    bool wants_secrets = !tally->wants_only_copies && !(receiver && receiver->is_caller);
    struct judge judge = {.tally = tally, .field = field};
    struct loose_ends ends =
        searcher_find(agents_searcher(agent->agents),
                      &(struct search){.field = field,
                                       .reads = &agent->reads,
                                       .tiers = tally->wants_only_credentials
                                                    ? agent->reads.used_tiers & CREDENTIAL_TIERS
                                                    : sought_tiers(agent, receiver),
                                       .secrets = wants_secrets ? env->policy->secrets : NULL,
                                       .hex_min_digits = env->options.hex_min_digits,
                                       .reserve = &tally->reserve,
                                       .found = on_sighting,
                                       .context = &judge});
    if (receiver) {
        env->counters->archives_undecodable += ends.undecodable;
        env->counters->limit_decoding_work += ends.ran_out;
    }
    read_memory_review(agents_memory(agent->agents), &agent->reads);
    return ends;
}

void tally_search_name(struct tally *tally, struct slice name, enum carrier carrier) {
    uint8_t joined[DNS_MAX_NAME];
    size_t len = 0;
    if (name.len < reads_shortest(&tally->agent->reads)) {
        return;
    }
    struct field field = {.text = name, .carrier = carrier, .host_name = name};
    tally_search(tally, &field);
    for (size_t i = 0; i < name.len && len < sizeof joined; i++) {
        joined[len] = name.data[i];
        len += joined[len] != '.';
    }
    field.text = slice_make(joined, len);
    field.lacks_dots = true;
    tally_search(tally, &field);
    /* Resolvers may scramble the case of a name, which base32 survives. */
    if (slice_has_upper(field.text)) {
        field.text = slice_to_lower(field.text, joined, sizeof joined);
        tally_search(tally, &field);
    }
}

void tally_search_beside(struct tally *tally, const struct receiver *receiver,
                         const struct field *field) {
    struct tally side = {.agent = tally->agent,
                         .receiver = receiver,
                         .budget = tally->budget,
                         .wants_only_copies = true,
                         .leaks = tally->leaks};
    tally_search(&side, field);
    tally->leaks = side.leaks;
    tally->tainted |= leaks_gravest(side.leaks) ? side.tainted : 0;
    side.leaks = NULL;
    tally_release(&side);
}

void tally_release(struct tally *tally) {
    if (tally->leaks) {
        leaks_release(tally->leaks);
    }
    budget_free(tally->budget, tally->leaks, sizeof *tally->leaks);
    budget_free(tally->budget, tally->secrets, MOST_SECRETS * sizeof *tally->secrets);
    sent_values_release(tally);
    buffer_free(&tally->coverage.stretches);
}
