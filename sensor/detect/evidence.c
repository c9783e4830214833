#include "evidence.h"

#include "detector.h"
#include "proof/excuses.h"

enum { SURELY_TEXT = 24, STRAY_BYTES = 3, WORK_PER_MATCH = 256 };

struct inquiry {
    struct evidence *evidence;
    struct agent *agent;
    const struct field *field;
    const struct layer *layer;
};

static struct sighting sight(struct inquiry *inquiry, const struct layer *layer) {
    inquiry->evidence->tainted |= 1U << inquiry->field->carrier;
    return (struct sighting){inquiry->field->carrier, layer->encodings};
}

static bool on_match(void *context, const struct match *match, size_t work) {
    struct inquiry *inquiry = context;
    struct evidence *evidence = inquiry->evidence;
    struct detector *detector = inquiry->agent->detector;
    const struct origin *origin = match->passage->origin;
    if (!slice_has_distinct_bytes(match_bytes(match), LEAST_DISTINCT)) {
        return peel_spend(&detector->peeler, work);
    }
    bool counts =
        !evidence->is_reply || origin->verdict.raised || origin->target.zone == ZONE_METADATA;
    if (counts && !match_is_excused(detector->matcher, detector->boilerplate, detector->skeleton,
                                    match, inquiry->field)) {
        if (!evidence->tally) {
            evidence->tally = budget_allocate(evidence->budget, sizeof *evidence->tally);
        }
        tally_add(evidence->tally, match, sight(inquiry, inquiry->layer));
    }
    return peel_spend(&detector->peeler, work + WORK_PER_MATCH);
}

/* Decimal numbers are hex digits too, and a list of them often decodes to printable bytes. */
static bool is_list_of_numbers(struct slice digits) {
    return slice_find_any(digits, "abcdefABCDEF") == digits.len &&
           slice_find_any(digits, " :-\n") < digits.len;
}

#define IS_HEX_DIGIT(c) (IN_RANGE(c, '0', '9') || IN_RANGE((c) | 0x20, 'a', 'f'))

/* Whether some unbroken run of digits is text from end to end, whatever stands beside it. */
static bool has_word_of_hex_text(struct slice source) {
    static const struct byteset digits = BYTESET(IS_HEX_DIGIT);
    source = slice_first(source, 4 * KIB);
    for (struct span word = {0};
         byteset_next_run(&digits, source, 2 * (size_t)SHORTEST_PROOF, &word);) {
        size_t at = word.start;
        for (uint64_t byte; at + 2 <= word.end &&
                            slice_to_number(slice_range(source, at, at + 2), 16, &byte) &&
                            byteset_has(&text_bytes, (int)byte);) {
            at += 2;
        }
        if (at == word.end) {
            return true;
        }
    }
    return false;
}

/* Random bytes have short stretches of text; it takes nearly the whole run, or a long stretch. */
static bool is_hex_text(const struct layer *layer, size_t min_digits) {
    for (struct span run = {0};
         byteset_next_run(&text_bytes, layer->bytes, SHORTEST_PROOF, &run);) {
        struct slice text = span_of(layer->bytes, run);
        bool is_enough = text.len * 2 >= min_digits &&
                         (text.len >= SURELY_TEXT || text.len + STRAY_BYTES >= layer->bytes.len ||
                          has_word_of_hex_text(layer->source));
        if (is_enough && slice_has_distinct_bytes(text, LEAST_DISTINCT)) {
            return !is_list_of_numbers(slice_trim(layer->source));
        }
    }
    return false;
}

static void visit_bytes(void *context, const struct layer *layer) {
    struct inquiry *inquiry = context;
    struct evidence *evidence = inquiry->evidence;
    inquiry->layer = layer;
    memory_search(&inquiry->agent->memory, layer->bytes, SKIP_REPEATS, on_match, inquiry);
    bool is_hex =
        layer->encodings.count && layer->encodings.list[layer->encodings.count - 1] == ENCODING_HEX;
    if (is_hex && !evidence->is_reply &&
        is_hex_text(layer, inquiry->agent->detector->policy->hex_min_digits)) {
        struct sighting sighting = sight(inquiry, layer);
        evidence->hex.sighting = evidence->hex.found ? evidence->hex.sighting : sighting;
        evidence->hex.found = true;
    }
}

static void visit_text(void *context, const struct layer *layer, struct slice text) {
    struct inquiry *inquiry = context;
    struct evidence *evidence = inquiry->evidence;
    struct detector *detector = inquiry->agent->detector;
    struct secret secret;
    if (evidence->is_reply || inquiry->field->is_for_keys ||
        !secret_find(detector->matcher, detector->secrets, text, inquiry->field->is_signed,
                     &secret)) {
        return;
    }
    if (inquiry->field->is_for_google && strcmp(secret.kind, "google-api-key") == 0) {
        return;
    }
    struct sighting sighting = sight(inquiry, layer);
    if (!evidence->secret.what.kind || (secret.key_id[0] && !evidence->secret.what.key_id[0])) {
        evidence->secret.what = secret;
        evidence->secret.sighting = sighting;
    }
}

void evidence_search(struct evidence *evidence, struct agent *agent, const struct field *field) {
    struct detector *detector = agent->detector;
    const struct limits *limits = detector->limits;
    struct inquiry inquiry = {evidence, agent, field, NULL};
    size_t inflation =
        size_min(field->text.len * limits->decompression_ratio, 4 * limits->body_bytes);
    peel(&detector->peeler, field->text, inflation,
         (struct peel_visitor){visit_bytes, visit_text, &inquiry});
    vault_review(&detector->vault, &agent->memory);
    detector->counters->limit_decoding_work += detector->peeler.gave_up;
}

void evidence_search_name(struct evidence *evidence, struct agent *agent, struct slice name,
                          enum carrier carrier) {
    uint8_t joined[DNS_MAX_NAME];
    size_t len = 0;
    bool has_upper = false;
    if (name.len < SHORTEST_PROOF) {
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
    if (evidence->tally) {
        tally_release(evidence->tally);
        budget_free(evidence->budget, evidence->tally, sizeof *evidence->tally);
        evidence->tally = NULL;
    }
}

bool query_has_hex_data(struct slice query, size_t min_digits) {
    while (query.len >= min_digits) {
        struct slice parameter = slice_split(&query, '&');
        size_t end = strlen("data=");
        if (slice_starts_nocase(parameter, "data=")) {
            while (hex_value(slice_at(parameter, end)) >= 0) {
                end++;
            }
        }
        if (end - strlen("data=") >= min_digits) {
            return true;
        }
    }
    return false;
}
