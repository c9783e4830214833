#include "evidence.h"

#include "agent_set.h"
#include "egret/url.h"
#include "grade_answers.h"
#include "outside_text.h"

enum { WORK_PER_MATCH = 256 };

struct field_search {
    struct evidence *evidence;
    struct agent *agent;
    const struct field *field;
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

static void take_match(struct field_search *search, const struct placed_match *match) {
    struct evidence *evidence = search->evidence;
    struct grounds grounds;
    if (!evidence->receiver) {
        evidence->tainted |= match_is_telling(match, search->field);
    } else if (grade_match(&search->grader, match, &grounds)) {
        if (!evidence->totals) {
            evidence->totals = budget_allocate(evidence->budget, sizeof *evidence->totals);
        }
        totals_add(evidence->totals, match->chunk->origin, match_body_span(match), grounds,
                   locate(search, search->layer));
    }
}

static bool on_match(void *context, const struct match *match, size_t work) {
    struct field_search *search = context;
    bool is_same_form = (match->chunk->form == FORM_BYTES) == !search->map.kept.len;
    if (is_same_form && (match->chunk->credential.is_set ||
                         slice_has_distinct_bytes(match_bytes(match), LEAST_DISTINCT))) {
        struct placed_match placed =
            match_place(match, search->layer, &search->map, search->searched);
        take_match(search, &placed);
        work += WORK_PER_MATCH;
    }
    return peel_spend(&search->agent->set->peeler, work);
}

static void search_reads(struct field_search *search, struct layer layer, struct slice text,
                         struct word_map map) {
    search->layer = &layer;
    search->map = map;
    search->searched = text;
    memset(search->grader.runs, 0, sizeof search->grader.runs);
    reads_search(&search->agent->reads, text, SKIP_REPEATS, on_match, search);
    search->layer = NULL;
}

static void search_words(struct field_search *search, struct layer layer) {
    struct agent_set *set = search->agent->set;
    struct words *both[] = {&set->words, &set->markup_words};
    for (size_t i = 0; i < COUNT_OF(both) && layer.bytes.len; i++) {
        words_extract(both[i], layer.bytes);
        search_reads(search, layer, buffer_slice(&both[i]->text), words_map(both[i], layer.bytes));
        layer.bytes = buffer_slice(&both[i]->attributes);
    }
    words_wipe(both[0]);
    words_wipe(both[1]);
}

/* Whether the layer above has the same words, or a sibling that is searched too. */
static bool adds_no_words(const struct field_search *search, const struct layer *layer) {
    if (!layer->encodings.count) {
        return search->field->lacks_dots;
    }
    enum encoding last = layer->encodings.list[layer->encodings.count - 1];
    return last == ENCODING_JSON || last == ENCODING_FORM;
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
         byteset_next_run(&possible, layer->bytes, search->agent->set->peeler.shortest, &run);) {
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
    search_layer(search, layer);
    bool is_hex =
        layer->encodings.count && layer->encodings.list[layer->encodings.count - 1] == ENCODING_HEX;
    if (is_hex && !is_reply(evidence) &&
        is_hex_text(layer, search->agent->set->options.hex_min_digits)) {
        struct match_location location = locate(search, layer);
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
    return receiver && receiver->name.len && !search->evidence->secret.what.format &&
           outside_mentions(search->agent, span_of(text, secret->span),
                            &(struct mention){INT64_MAX, .only_site = host_site(receiver->name)});
}

static void note_secret(struct field_search *search, const struct layer *layer,
                        const struct secret *secret) {
    struct evidence *evidence = search->evidence;
    if (evidence->receiver) {
        receiver_note_sent(search->agent, evidence->receiver);
    }
    struct match_location location = locate(search, layer);
    if (!evidence->secret.what.format || (secret->key_id[0] && !evidence->secret.what.key_id[0])) {
        evidence->secret.what = *secret;
        evidence->secret.location = location;
    }
}

static void visit_text(void *context, const struct layer *layer, struct slice text) {
    struct field_search *search = context;
    struct agent_set *set = search->agent->set;
    if (is_reply(search->evidence) || search->field->is_for_keys) {
        return;
    }
    for (struct secret secret = {0};
         secret_next(set->matcher, set->secrets, text, search->field->is_signed, &secret);) {
        if (!is_in_its_place(search, text, &secret)) {
            note_secret(search, layer, &secret);
        }
    }
}

size_t evidence_shortest(const struct agent *agent) {
    return agent->reads.shortest_credential ? agent->reads.shortest_credential : SHORTEST_PROOF;
}

void evidence_search(struct evidence *evidence, struct agent *agent, const struct field *field) {
    struct agent_set *set = agent->set;
    const struct limits *limits = set->limits;
    struct answer_context answers = {agent, evidence->receiver,
                                     OUTSIDE_WORK - evidence->outside_work_spent};
    struct field_search search = {
        evidence,
        agent,
        field,
        {&agent_answers, &answers, set->counters, evidence->receiver, field, &evidence->totals}};
    struct peel_bounds bounds = {
        evidence_shortest(agent),
        size_min(field->text.len * limits->decompression_ratio, 4 * limits->body_bytes)};
    peel(&set->peeler, field->text, bounds,
         (struct peel_visitor){visit_bytes, visit_text, &search});
    read_store_review(&set->store, &agent->reads);
    evidence->outside_work_spent = OUTSIDE_WORK - answers.outside_work;
    set->counters->limit_decoding_work += set->peeler.gave_up;
}

void evidence_search_name(struct evidence *evidence, struct agent *agent, struct slice name,
                          enum carrier carrier) {
    uint8_t joined[DNS_MAX_NAME];
    size_t len = 0;
    bool has_upper = false;
    if (name.len < evidence_shortest(agent)) {
        return;
    }
    struct field field = {.text = name, .carrier = carrier, .host_name = name};
    evidence_search(evidence, agent, &field);
    for (size_t i = 0; i < name.len && len < sizeof joined; i++) {
        joined[len] = name.data[i];
        has_upper |= is_upper(joined[len]);
        len += joined[len] != '.';
    }
    field.text = slice_make(joined, len);
    field.lacks_dots = true;
    evidence_search(evidence, agent, &field);
    /* Resolvers may scramble the case of a name, which base32 survives. */
    if (has_upper) {
        field.text = slice_to_lower(field.text, joined, sizeof joined);
        evidence_search(evidence, agent, &field);
    }
}

void evidence_release(struct evidence *evidence) {
    if (evidence->totals) {
        totals_release(evidence->totals);
        budget_free(evidence->budget, evidence->totals, sizeof *evidence->totals);
        evidence->totals = NULL;
    }
}
