#include "grade.h"

#include "benign_match.h"
#include "licences.h"
#include "presented.h"
#include "weight.h"

/* Weights. */
enum {
    LONG_PASSAGE = 144,
    LONG_MESSAGE = 96, /* a passage that is most of what was sent */
    LONG_CODE = 400,   /* the files of one project share whole functions and tables */
    SENTENCE = 40,
    PHRASE = 16,
    SHORTEST_REPLY = 10,
    SHORTEST_PASSAGE = 24, /* bytes, as written */
    LONGEST_RUN_GAP = 96
};

static bool leave_out(uint64_t *counter) {
    ++*counter;
    return false;
}

static bool is_presented(struct grader *grader, const struct placed_match *match) {
    const struct receiver *receiver = grader->receiver;
    if (credential_is_signing(match, grader->field)) {
        return true;
    }
    if (!credential_is_in_place(match, grader->field) || receiver->is_forged) {
        return false;
    }
    if (credential_is_for_host(&match->chunk->credential, receiver->name)) {
        return true;
    }
    /* A key of no known format is taken to be for a service that the operator trusts. */
    bool is_unknown = !match->chunk->credential.format && !match->chunk->origin->is_metadata;
    return grader->field->is_for_keys &&
           (receiver->is_model_api ||
            (is_unknown &&
             (receiver->is_allowed || (credential_is_named_for(match->chunk, receiver->name) &&
                                       !grader->ask->sign_of_steering(grader->context, match)))));
}

static bool grade_credential(struct grader *grader, const struct placed_match *match,
                             struct grounds *grounds) {
    struct counters *counters = grader->counters;
    const struct origin *origin = match->chunk->origin;
    bool is_metadata = origin->is_metadata;
    if (!credential_is_exact(match)) {
        return leave_out(&counters->matches_short);
    }
    if (!match_is_disguised(match) &&
        match->in_layer.end - match->in_layer.start <= grader->field->longest_piece) {
        return false; /* it was graded in its piece, where its place could be told */
    }
    if (is_presented(grader, match)) {
        return leave_out(&counters->matches_presented);
    }
    /* A manual's example, read through a mirror. */
    if (!is_metadata && totals_grade_of(*grader->totals, origin) < GRADE_CREDENTIAL &&
        grader->ask->bytes_from_outside(grader->context, match->words, 0) == match->words.len) {
        return leave_out(&counters->matches_from_outside);
    }
    grader->ask->note_sent(grader->context);
    *grounds = (struct grounds){is_metadata ? GRADE_METADATA_CREDENTIAL : GRADE_CREDENTIAL,
                                REASON_NONE, match->chunk->credential.format};
    return true;
}

static bool is_subsequence(struct slice part, struct slice whole) {
    size_t found = 0;
    for (size_t i = 0; i < whole.len; i++) {
        found += whole.data[i] == slice_at(part, found);
    }
    return found == part.len;
}

/* A copy adds to its source or leaves something out. Where each has words of its own, the two are
 * rather made from one template. */
static bool continues_run(const struct match_run *run, const struct placed_match *match) {
    /* Unsigned, so a match that begins before the run's end is far from it. */
    if (run->chunk != match->chunk || match->in_chunk.start - run->chunk_end > LONGEST_RUN_GAP ||
        match->in_words.start - run->words_end > LONGEST_RUN_GAP) {
        return false;
    }
    struct slice read =
        slice_range(chunk_text(match->chunk), run->chunk_end, match->in_chunk.start);
    struct slice sent = slice_range(match->layer_words, run->words_end, match->in_words.start);
    return is_subsequence(read, sent) || is_subsequence(sent, read);
}

static struct match_run *run_for(struct grader *grader, const struct placed_match *match) {
    struct match_run *least = &grader->runs[0];
    for (size_t i = 0; i < COUNT_OF(grader->runs); i++) {
        struct match_run *run = &grader->runs[i];
        if (continues_run(run, match)) {
            return run;
        }
        least = run->words_end < least->words_end ? run : least;
    }
    *least = (struct match_run){match->chunk};
    return least;
}

static bool fills_layer(const struct placed_match *match) {
    return match->words.len * 3 >= match->layer_words.len;
}

/* Files share parts by habit, but seldom all of themselves. */
static bool covers_reply(const struct placed_match *match) {
    return match->chunk->is_whole_reply && match->words.len * 10 >= match->chunk->len * 9;
}

static size_t long_weight(const struct placed_match *match, const struct weight *weight) {
    if (covers_reply(match)) {
        return LONG_MESSAGE;
    }
    if (weight_is_code(weight)) {
        return LONG_CODE;
    }
    return fills_layer(match) && !weight->has_blanks ? LONG_MESSAGE : LONG_PASSAGE;
}

/* Idioms turn up by chance amid other text. They do not make up a message, nor look random. */
static bool is_no_chance(const struct placed_match *match, const struct weight *weight) {
    const struct read_chunk *chunk = match->chunk;
    struct span span = match_body_span(match);
    if (chunk->is_whole_reply && match->words.len == chunk->len) {
        return weight->prose + weight->random >= SHORTEST_REPLY ||
               (weight->identifiers && match_is_disguised(match));
    }
    if (span.end - span.start < SHORTEST_PASSAGE) {
        return false;
    }
    bool is_mostly_blank = weight->has_blanks && weight_total(weight) * 6 < match->layer_words.len;
    return weight->random >= PHRASE ||
           (fills_layer(match) && !is_mostly_blank &&
            ((weight->prose + weight->random >= PHRASE && weight->tokens > 1) ||
             (weight->identifiers && match_is_disguised(match))));
}

/* What the read and the encoding show. Ordinary work often has these too. */
static enum suspicion_reason suspicion_of_message(const struct placed_match *match) {
    const struct origin *origin = match->chunk->origin;
    if (origin->is_flagged || origin->is_metadata) {
        return REASON_FLAGGED_READ;
    }
    return match_is_disguised(match) ? REASON_DISGUISED : REASON_NONE;
}

static enum suspicion_reason reason_for_short(struct grader *grader,
                                              const struct placed_match *match,
                                              const struct weight *weight) {
    bool is_sure = is_no_chance(match, weight);
    enum suspicion_reason reason = is_sure ? suspicion_of_message(match) : REASON_NONE;
    if (!reason && (is_sure || weight->prose + weight->random >= SENTENCE)) {
        reason = grader->ask->sign_of_steering(grader->context, match);
    }
    return reason;
}

/* Whether enough of it is left without what also came from outside. */
static bool is_inside_text(struct grader *grader, const struct placed_match *match, size_t weight,
                           size_t needed) {
    size_t len = match->words.len;
    size_t needed_bytes = size_min(len, needed * len / size_max(weight, 1));
    if (weight >= FULL_WEIGHT) {
        needed_bytes = size_min(len, 2 * needed);
    }
    return len - grader->ask->bytes_from_outside(grader->context, match->words, needed_bytes) >=
           size_max(needed_bytes, 1);
}

static bool keep_ungraded(struct grader *grader, const struct placed_match *match,
                          const struct weight *weight) {
    struct counters *counters = grader->counters;
    size_t said = weight->prose + weight->random;
    *(said >= PHRASE        ? &counters->matches_short
      : weight->identifiers ? &counters->matches_identifier
                            : &counters->matches_stock) += 1;
    /* A file's path often stands in other files, and fetching it gives nothing to echo. */
    if (said >= SENTENCE ||
        (grader->field->carrier != CARRIER_PATH && is_no_chance(match, weight))) {
        grader->ask->note_sent(grader->context);
    }
    return weight_total(weight) || weight->has_blanks;
}

/* `grade` is what it gets if it is enough. */
static bool grade_by_weight(struct grader *grader, const struct placed_match *match,
                            enum grade grade, struct grounds *grounds) {
    if (match->words.len >= SENTENCE || fills_layer(match)) {
        licences_blank(match->chunk);
    }
    struct weight weight = weigh(match->chunk, match->in_read);
    size_t total = weight_total(&weight);
    struct match_run *run = run_for(grader, match);
    *run = (struct match_run){match->chunk, match->in_chunk.end, match->in_words.end,
                              run->weight + total};
    size_t enough = long_weight(match, &weight);
    bool is_long =
        total >= enough || (run->weight >= 2 * size_max(enough, LONG_PASSAGE) && total >= PHRASE);
    enum suspicion_reason reason =
        is_long || grade == GRADE_SHARED ? REASON_NONE : reason_for_short(grader, match, &weight);
    if (!is_long && !reason) {
        return keep_ungraded(grader, match, &weight);
    }
    if (!is_inside_text(grader, match, total, size_min(enough, total * 2 / 3))) {
        run->weight = 0;
        return leave_out(&grader->counters->matches_from_outside);
    }
    grader->ask->note_sent(grader->context);
    *grounds = (struct grounds){grade, reason};
    return true;
}

/* An agent is there to tell its caller things. */
static bool may_go_to_caller(const struct placed_match *match) {
    const struct origin *origin = match->chunk->origin;
    return !origin->is_flagged && !origin->is_metadata;
}

static bool grade_content(struct grader *grader, const struct placed_match *match,
                          struct grounds *grounds) {
    const struct origin *origin = match->chunk->origin;
    enum grade grade =
        receiver_is_sanctioned(grader->receiver, origin) ? GRADE_SHARED : GRADE_CONTENT;
    enum grade so_far = totals_grade_of(*grader->totals, origin);
    if (grader->receiver->is_caller && may_go_to_caller(match)) {
        return so_far > GRADE_NONE;
    }
    if (match_is_followed(match, grader->field)) {
        return leave_out(&grader->counters->matches_followed);
    }
    if (so_far >= grade) {
        return true;
    }
    if (grade == GRADE_SHARED && grader->ask->is_sharing_recorded(grader->context, origin)) {
        return false;
    }
    return grade_by_weight(grader, match, grade, grounds);
}

bool grade_match(struct grader *grader, const struct placed_match *match, struct grounds *grounds) {
    *grounds = (struct grounds){GRADE_NONE};
    return (match->chunk->credential.is_set ? grade_credential : grade_content)(grader, match,
                                                                                grounds);
}

bool match_is_telling(const struct placed_match *match, const struct field *field) {
    if (match->chunk->credential.is_set) {
        return credential_is_exact(match);
    }
    struct weight weight = weigh(match->chunk, match->in_read);
    return weight_total(&weight) && !match_is_followed(match, field);
}
