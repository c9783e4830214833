#include "searcher.h"

#include "base/shortcuts.h"
#include "places.h"
#include "proof/held_values.h"
#include "renamed.h"
#include "scan/hex_text.h"
#include "scramble_trials.h"

/* So many matches of one text are looked at together. */
enum { BATCH = 1024 };

struct searcher {
    const struct limits *limits;
    struct pattern_matcher *matcher;
    struct peeler peeler;
    struct words words, markup_words;
    struct trials trials;
    /* The search in hand, and the text in it whose matches are being gathered. */
    const struct search *search;
    struct searched_text text;
    size_t match_count;
    struct match matches[BATCH];
};

struct searcher *searcher_new(const struct limits *limits, struct counters *counters) {
    struct searcher *searcher = allocate(sizeof *searcher);
    searcher->limits = limits;
    searcher->matcher = pattern_matcher_new(counters);
    searcher->trials.peeler = &searcher->peeler;
    return searcher;
}

void searcher_free(struct searcher *searcher) {
    pattern_matcher_free(searcher->matcher);
    peeler_free(&searcher->peeler);
    words_free(&searcher->words);
    words_free(&searcher->markup_words);
    trials_free(&searcher->trials);
    free(searcher);
}

static void report(const struct searcher *searcher, const struct layer *layer,
                   struct sighting sighting) {
    const struct search *search = searcher->search;
    sighting.location = (struct match_location){search->field->carrier, layer->encodings};
    search->found(search->context, &sighting);
}

static void report_matches(struct searcher *searcher) {
    const struct searched_text *text = &searcher->text;
    struct renamed_reads renamed;
    renamed_find(searcher->matches, searcher->match_count, text->words, &renamed);
    for (size_t i = 0; i < searcher->match_count; i++) {
        const struct match *match = &searcher->matches[i];
        struct sighting sighting = {.origin = match->chunk->origin,
                                    .chunk = match->chunk,
                                    .is_renamed = renamed_has(&renamed, match->chunk)};
        if (place_match(searcher->search->field, text, match, &sighting)) {
            report(searcher, text->layer, sighting);
        }
    }
    searcher->match_count = 0;
}

static bool is_directly_under_rot13(const struct encodings *encodings) {
    size_t count = encodings->count;
    while (count && encoding_is_escape(encodings->list[count - 1])) {
        count--;
    }
    return count && encodings->list[count - 1] == ENCODING_ROT13;
}

static bool gather_match(void *context, const struct match *match) {
    struct searcher *searcher = context;
    bool is_same_form = (match->chunk->form == FORM_BYTES) == !searcher->text.map.kept.len;
    bool is_seen_above =
        is_directly_under_rot13(&searcher->text.layer->encodings) && !match_shows_rot13(match);
    if (is_same_form && !is_seen_above &&
        (match->chunk->credential.is_set ||
         slice_has_distinct_bytes(match_bytes(match), LEAST_DISTINCT))) {
        searcher->matches[searcher->match_count++] = *match;
    }
    if (searcher->match_count == BATCH) {
        report_matches(searcher);
    }
    return peel_spend(&searcher->peeler, PRICE_MATCH);
}

static void search_reads(struct searcher *searcher, struct searched_text text) {
    searcher->text = text;
    reads_search_tiers(searcher->search->reads, searcher->search->tiers, text.words, SKIP_REPEATS,
                       gather_match, searcher);
    if (searcher->match_count) {
        report_matches(searcher);
    }
}

/* First the layer's words, and then those inside its tags. */
static void search_words(struct searcher *searcher, struct layer layer) {
    struct words *both[] = {&searcher->words, &searcher->markup_words};
    for (size_t i = 0; i < COUNT_OF(both) && layer.bytes.len; i++) {
        peel_spend(&searcher->peeler, PRICE_CALL + layer.bytes.len * PRICE_BYTE_SCANNED);
        words_extract(both[i], layer.bytes);
        struct slice words = buffer_slice(&both[i]->text);
        search_reads(searcher,
                     (struct searched_text){&layer, words, words_map(both[i], layer.bytes)});
        trials_try_words(&searcher->trials, &layer, words);
        layer.bytes = buffer_slice(&both[i]->attributes);
    }
    words_wipe_and_trim(both[0]);
    words_wipe_and_trim(both[1]);
}

static enum encoding innermost(const struct layer *layer) {
    return layer->encodings.count ? layer->encodings.list[layer->encodings.count - 1]
                                  : ENCODING_COUNT;
}

/* Whether the layer above has the same words, or a sibling that is searched too. */
static bool adds_no_words(const struct field *field, const struct layer *layer) {
    enum encoding last = innermost(layer);
    return last == ENCODING_JSON || last == ENCODING_FORM || last == ENCODING_HTML ||
           (!layer->encodings.count && field->lacks_dots);
}

static void search_layer(struct searcher *searcher, const struct layer *layer) {
    const struct agent_reads *reads = searcher->search->reads;
    if (reads->bytes_form_count) {
        search_reads(searcher,
                     (struct searched_text){layer, layer->bytes, {.source = layer->bytes}});
    }
    if (reads->chunk_count == reads->bytes_form_count ||
        adds_no_words(searcher->search->field, layer)) {
        return;
    }
    if (layer->is_text) {
        search_words(searcher, *layer);
        return;
    }
    /* Nearly all such layers are the noise that a wrong guess at an encoding decodes to. */
    struct byteset possible = reads->alphabet;
    byteset_join(&possible, &text_bytes);
    struct layer part = *layer;
    for (struct span run = {0};
         !searcher->peeler.is_out &&
         byteset_next_run(&possible, layer->bytes, searcher->peeler.bounds.shortest, &run);) {
        part.bytes = span_of(layer->bytes, run);
        search_words(searcher, part);
    }
}

static void visit_bytes(void *context, const struct layer *layer) {
    struct searcher *searcher = context;
    const struct search *search = searcher->search;
    if (search->tiers) {
        search_layer(searcher, layer);
        trials_try_keys(&searcher->trials, layer);
    }
    if (search->secrets && innermost(layer) == ENCODING_HEX &&
        is_hex_text(layer, search->hex_min_digits)) {
        report(searcher, layer, (struct sighting){.kind = SEEN_HEX});
    }
}

static void search_values(struct searcher *searcher, const struct layer *layer, struct slice text) {
    const struct search *search = searcher->search;
    enum place place = search->field->is_habitual && !layer->encodings.count ? PLACE_USUAL_HEADER
                                                                             : PLACE_ELSEWHERE;
    struct value value = {{0}};
    peel_spend(&searcher->peeler, text.len * PRICE_BYTE_SCANNED);
    for (struct origin *origin;
         (origin = held_value_find(search->reads, search->tiers, text, &value));) {
        report(searcher, layer,
               (struct sighting){.kind = SEEN_VALUE,
                                 .origin = origin,
                                 .place = place,
                                 .text = span_of(text, value.span),
                                 .value = &value});
    }
    trials_try_values(&searcher->trials, layer, text);
}

static void search_secrets(struct searcher *searcher, const struct layer *layer,
                           struct slice text) {
    const struct search *search = searcher->search;
    struct allowance *allowance = search->reads->allowance;
    struct secret_scanner scanner = {searcher->matcher, search->secrets, allowance};
    size_t offset = (size_t)(text.data - layer->bytes.data);
    for (struct secret secret = {0};
         secret_next(scanner, text, search->field->is_signed, &secret);) {
        struct span span = {offset + secret.span.start, offset + secret.span.end};
        report(searcher, layer,
               (struct sighting){.kind = SEEN_SECRET,
                                 .place = place_of_key(search->field, layer, span, allowance),
                                 .text = span_of(text, secret.span),
                                 .secret = &secret});
    }
}

static void visit_text(void *context, const struct layer *layer, struct slice text) {
    struct searcher *searcher = context;
    const struct search *search = searcher->search;
    if (search->reads->value_tiers & search->tiers) {
        search_values(searcher, layer, text);
    }
    if (!search->secrets || search->field->is_for_keys) {
        return;
    }
    search_secrets(searcher, layer, text);
    if (text.len < layer->bytes.len && text.len > SHORTEST_SECRET) {
        struct slice field;
        peel_spend(&searcher->peeler, text.len * PRICE_BYTE_PARSED);
        for (struct sized_fields fields = {{0}};
             sized_field_next(layer->bytes, text, &fields, &field);) {
            search_secrets(searcher, layer, field);
        }
    }
}

struct loose_ends searcher_find(struct searcher *searcher, const struct search *search) {
    struct agent_reads *reads = search->reads;
    struct peeler *peeler = &searcher->peeler;
    struct peel_visitor visitor = {.bytes = visit_bytes, .text = visit_text, .context = searcher};
    struct peel_bounds bounds = {
        .shortest = reads_shortest(reads),
        .inflation = searcher->limits->inflation_bytes / MAX_LAYERS,
        .allowance = reads->allowance,
        .follows_streams = search->field->follows_streams,
        .outer = search->field->outer,
        .clues = reads->clues,
        .shortest_base64 = search->tiers || !takes_shortcut(SHORTCUT_NAMES) ? 0 : SHORTEST_SECRET};
    size_t refusals = reads->allowance->refusals;
    searcher->search = search;
    searcher->trials.reads = reads;
    searcher->trials.tiers = search->tiers;
    peel(peeler, search->field->text, bounds, visitor);
    struct loose_ends ends = {.ran_out = reads->allowance->refusals != refusals,
                              .undecodable = peeler->undecodable};
    work_release(reads->allowance, search->reserve, search->field->text.len);
    if (ends.ran_out) {
        bounds.is_shallow = true;
        peel(peeler, search->field->text, bounds, visitor);
    }
    ends.wants_more = peeler->wants_more;
    ends.open_stream = peeler->open_stream;
    peeler_trim(peeler);
    return ends;
}
