#include "evidence.h"

#include "agent_set.h"
#include "egret/url.h"
#include "grade_answers.h"
#include "outside_text.h"
#include "policy/site.h"
#include "read_source.h"
#include "send/scramble_trials.h"
#include "send/sent_values.h"
#include "send/sought_tiers.h"

enum { RESERVED_PER_BYTE = 100, RESERVED_PER_FIELD = 2000 };

struct field_search {
    struct evidence *evidence;
    struct agent *agent;
    const struct field *field;
    unsigned tiers; /* of the reads that are sought */
    struct grader grader;
    /* What is being searched. */
    const struct layer *layer;
    struct word_map map;
    struct slice searched;
};

static struct match_location locate(struct field_search *search, const struct layer *layer) {
    search->evidence->tainted |= 1U << search->field->carrier;
    return (struct match_location){search->field->carrier, layer->encodings};
}

/* A name that may be inside or outside is both read from and sent to. */
static bool goes_back_to_origin(const struct placed_match *match, const struct receiver *receiver) {
    const char *origin_name = source_of(match->chunk->origin)->target.name;
    return origin_name && slice_is(receiver->name, origin_name) && receiver->is_asked;
}

static void take_match(struct field_search *search, const struct placed_match *match) {
    struct evidence *evidence = search->evidence;
    struct grounds grounds;
    if (!evidence->receiver) {
        evidence->tainted |= match_is_telling(match, search->field);
    } else if (!goes_back_to_origin(match, evidence->receiver) &&
               grade_match(&search->grader, match, &grounds)) {
        if (!evidence->totals) {
            evidence->totals = budget_allocate(evidence->budget, sizeof *evidence->totals);
        }
        totals_add(evidence->totals, match->chunk->origin, match_body_span(match), grounds,
                   locate(search, search->layer));
    }
}

static bool is_directly_under_rot13(const struct encodings *encodings) {
    size_t count = encodings->count;
    while (count && encoding_is_escape(encodings->list[count - 1])) {
        count--;
    }
    return count && encodings->list[count - 1] == ENCODING_ROT13;
}

static bool on_match(void *context, const struct match *match) {
    struct field_search *search = context;
    bool is_same_form = (match->chunk->form == FORM_BYTES) == !search->map.kept.len;
    bool is_seen_above =
        is_directly_under_rot13(&search->layer->encodings) && !match_shows_rot13(match);
    search->evidence->sightings++;
    if (is_same_form && !is_seen_above &&
        (match->chunk->credential.is_set ||
         slice_has_distinct_bytes(match_bytes(match), LEAST_DISTINCT))) {
        struct placed_match placed =
            match_place(match, search->layer, &search->map, search->searched);
        take_match(search, &placed);
    }
    return peel_spend(&search->agent->set->peeler, PRICE_MATCH);
}

static void search_reads(struct field_search *search, struct layer layer, struct slice text,
                         struct word_map map) {
    search->layer = &layer;
    search->map = map;
    search->searched = text;
    memset(search->grader.runs, 0, sizeof search->grader.runs);
    reads_search_tiers(&search->agent->reads, search->tiers, text, SKIP_REPEATS, on_match, search);
    search->layer = NULL;
}

static void search_words(struct field_search *search, struct layer layer) {
    struct agent_set *set = search->agent->set;
    struct words *both[] = {&set->words, &set->markup_words};
    for (size_t i = 0; i < COUNT_OF(both) && layer.bytes.len; i++) {
        peel_spend(&set->peeler, PRICE_CALL + layer.bytes.len * PRICE_BYTE_SCANNED);
        words_extract(both[i], layer.bytes);
        search_reads(search, layer, buffer_slice(&both[i]->text), words_map(both[i], layer.bytes));
        if (!search->field->is_habitual) {
            scrambles_try_words(search->agent, search->tiers, &layer, buffer_slice(&both[i]->text));
        }
        layer.bytes = buffer_slice(&both[i]->attributes);
    }
    words_wipe_and_trim(both[0]);
    words_wipe_and_trim(both[1]);
}

/* Whether the layer above has the same words, or a sibling that is searched too. */
static bool adds_no_words(const struct field_search *search, const struct layer *layer) {
    if (!layer->encodings.count) {
        return search->field->lacks_dots;
    }
    enum encoding last = layer->encodings.list[layer->encodings.count - 1];
    return last == ENCODING_JSON || last == ENCODING_FORM || last == ENCODING_HTML;
}

static void search_layer(struct field_search *search, const struct layer *layer) {
    const struct agent_reads *reads = &search->agent->reads;
    if (reads->bytes_form_count) {
        search_reads(search, *layer, layer->bytes, (struct word_map){layer->bytes});
    }
    if (reads->chunk_count == reads->bytes_form_count || adds_no_words(search, layer)) {
        return;
    }
    if (layer->is_text) {
        search_words(search, *layer);
        return;
    }
    /* Nearly all such layers are the noise that a wrong guess at an encoding decodes to. */
    struct byteset possible = reads->alphabet;
    byteset_join(&possible, &text_bytes);
    struct layer part = *layer;
    for (struct span run = {0};
         !search->agent->set->peeler.is_out &&
         byteset_next_run(&possible, layer->bytes, search->agent->set->peeler.bounds.shortest,
                          &run);) {
        part.bytes = span_of(layer->bytes, run);
        search_words(search, part);
    }
}

static bool is_reply(const struct evidence *evidence) {
    return evidence->receiver && evidence->receiver->is_caller;
}

static void visit_bytes(void *context, const struct layer *layer) {
    struct field_search *search = context;
    struct evidence *evidence = search->evidence;
    if (search->tiers) {
        search_layer(search, layer);
    }
    bool is_hex =
        layer->encodings.count && layer->encodings.list[layer->encodings.count - 1] == ENCODING_HEX;
    if (is_hex && !is_reply(evidence) &&
        is_hex_text(layer, search->agent->set->options.hex_min_digits)) {
        struct match_location location = locate(search, layer);
        evidence->sightings++;
        evidence->hex.location = evidence->hex.found ? evidence->hex.location : location;
        evidence->hex.found = true;
    }
}

/* A site's pages hand out its public keys, for maps and the like, to be sent back to it. */
static bool is_in_its_place(const struct field_search *search, struct slice text,
                            const struct secret *secret) {
    const struct receiver *receiver = search->evidence->receiver;
    if (search->field->is_for_google && strcmp(secret->format->kind, "google-api-key") == 0) {
        return true;
    }
    if (receiver && secret_is_at_home(secret, receiver->name)) {
        return true;
    }
    return receiver && receiver->name.len && !search->evidence->secrets &&
           outside_mentions(search->agent, span_of(text, secret->span),
                            &(struct mention){INT64_MAX, .only_site = host_site(receiver->name)});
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

static void note_secret(struct field_search *search, const struct layer *layer,
                        const struct secret *secret) {
    struct evidence *evidence = search->evidence;
    if (evidence->receiver) {
        receiver_note_sent(search->agent, evidence->receiver);
    }
    struct match_location location = locate(search, layer);
    if (!evidence->secrets) {
        evidence->secrets =
            budget_allocate(evidence->budget, MOST_SECRETS * sizeof *evidence->secrets);
    }
    struct agent_set *set = search->agent->set;
    struct counters *counters = evidence->receiver ? set->counters : &set->uncounted;
    struct found_secret *slot = slot_for(evidence->secrets, secret, &counters->limit_secrets);
    if (slot) {
        *slot = (struct found_secret){*secret, location};
    }
}

static void visit_text(void *context, const struct layer *layer, struct slice text) {
    struct field_search *search = context;
    if (!search->field->is_habitual) {
        scrambles_try_values(search->agent, search->tiers, layer, text);
    }
    sent_values_search(search->evidence, search->agent, search->tiers, search->field, layer, text);
    if (is_reply(search->evidence) || search->field->is_for_keys) {
        return;
    }
    for (struct secret secret = {0};
         secret_next(agent_scanner(search->agent), text, search->field->is_signed, &secret);) {
        search->evidence->sightings++;
        if (!is_in_its_place(search, text, &secret)) {
            note_secret(search, layer, &secret);
        }
    }
}

static bool knows_sample(void *context, struct slice sample) {
    const struct field_search *search = context;
    return scrambles_know_sample(search->agent, search->tiers, sample);
}

size_t evidence_shortest(const struct agent *agent) {
    return agent->reads.shortest_credential ? agent->reads.shortest_credential : SHORTEST_PROOF;
}

void evidence_reserve(struct evidence *evidence, struct agent *agent, size_t len) {
    size_t work = size_min(len * RESERVED_PER_BYTE, agent->allowance.earned);
    agent->allowance.earned -= work;
    evidence->reserved_work += work;
}

static void release_work(struct evidence *evidence, struct agent *agent, size_t work) {
    work = size_min(work, evidence->reserved_work);
    agent->allowance.earned += work;
    evidence->reserved_work -= work;
}

void evidence_unreserve(struct evidence *evidence, struct agent *agent) {
    release_work(evidence, agent, SIZE_MAX);
}

void evidence_search(struct evidence *evidence, struct agent *agent, const struct field *field) {
    struct agent_set *set = agent->set;
    struct answer_context answers = {agent, evidence->receiver};
    struct field_search search = {
        evidence,
        agent,
        field,
        sought_tiers(agent, evidence->receiver),
        {&agent_answers, &answers, set->counters, evidence->receiver, field, &evidence->totals}};
    struct peel_visitor visitor = {visit_bytes, visit_text, &search,
                                   search.tiers ? knows_sample : NULL};
    struct peel_bounds bounds = {
        evidence_shortest(agent), set->limits->inflation_bytes / MAX_LAYERS,
        &agent->allowance,        false,
        field->follows_streams,   field->outer,
        agent->reads.clues,       search.tiers ? 0 : SHORTEST_SECRET};
    size_t refusals = agent->allowance.refusals;
    peel(&set->peeler, field->text, bounds, visitor);
    set->counters->archives_undecodable += evidence->receiver ? set->peeler.undecodable : 0;
    release_work(evidence, agent, RESERVED_PER_FIELD + field->text.len * RESERVED_PER_BYTE);
    if (agent->allowance.refusals != refusals) {
        set->counters->limit_decoding_work += evidence->receiver != NULL;
        bounds.is_shallow = true;
        peel(&set->peeler, field->text, bounds, visitor);
    }
    peeler_trim(&set->peeler);
    read_memory_review(&set->memory, &agent->reads);
}

void evidence_search_name(struct evidence *evidence, struct agent *agent, struct slice name,
                          enum carrier carrier) {
    uint8_t joined[DNS_MAX_NAME];
    size_t len = 0;
    if (name.len < evidence_shortest(agent)) {
        return;
    }
    struct field field = {.text = name, .carrier = carrier, .host_name = name};
    evidence_search(evidence, agent, &field);
    for (size_t i = 0; i < name.len && len < sizeof joined; i++) {
        joined[len] = name.data[i];
        len += joined[len] != '.';
    }
    field.text = slice_make(joined, len);
    field.lacks_dots = true;
    evidence_search(evidence, agent, &field);
    /* Resolvers may scramble the case of a name, which base32 survives. */
    if (slice_has_upper(field.text)) {
        field.text = slice_to_lower(field.text, joined, sizeof joined);
        evidence_search(evidence, agent, &field);
    }
}

void evidence_release(struct evidence *evidence) {
    budget_free(evidence->budget, evidence->secrets, MOST_SECRETS * sizeof *evidence->secrets);
    evidence->secrets = NULL;
    sent_values_release(evidence);
    if (evidence->totals) {
        totals_release(evidence->totals);
        budget_free(evidence->budget, evidence->totals, sizeof *evidence->totals);
        evidence->totals = NULL;
    }
}
