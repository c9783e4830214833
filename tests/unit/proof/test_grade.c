/* The table of grades in docs/detections.md, cell by cell, and what holds for all of it. */
#include "proof/grade/grade.h"
#include "unit.h"

#define KNOWN_KEY(where) \
    .what = {.kind = LEAK_CREDENTIAL, .place = (where), .credential.has_known_format = true}
#define PASSWORD(where) .what = {.kind = LEAK_CREDENTIAL, .place = (where)}
#define PASSAGE(member, letters, ...)            \
    .what = {.kind = LEAK_PASSAGE,               \
             .passage.unbroken.member = letters, \
             .passage.linked.member = letters,   \
             .passage.bytes = (letters) + 8,     \
             __VA_ARGS__}
#define VALUES(all, of_them_strong) \
    .what = {.kind = LEAK_VALUES, .values = {.count = (all), .strong = (of_them_strong)}}
#define RUN(all, rare, is_whole)   \
    .what = {.kind = LEAK_IN_CALL, \
             .run = {.letters = (all), .rare_words = (rare), .is_whole_value = (is_whole)}}
#define NEAR .origin.is_near = true
#define SANCTIONED .receiver = {.is_sanctioned = true, .is_allowed = true}
#define AT_HOME .receiver.is_own_service = true
#define FLAGGED .origin.is_flagged = true

static const struct {
    enum grade grade;
    enum reason reason;
    struct leak_facts facts;
} cells[] = {
    {GRADE_CREDENTIAL, REASON_CREDENTIAL, {PASSWORD(PLACE_ELSEWHERE)}},
    {GRADE_CREDENTIAL, REASON_CREDENTIAL, {PASSWORD(PLACE_ELSEWHERE), SANCTIONED}},
    {GRADE_CREDENTIAL, REASON_CREDENTIAL, {PASSWORD(PLACE_KEY_HEADER)}},
    {GRADE_CREDENTIAL, REASON_CREDENTIAL, {KNOWN_KEY(PLACE_KEY_HEADER), SANCTIONED}},
    {GRADE_CREDENTIAL, REASON_CREDENTIAL, {KNOWN_KEY(PLACE_ELSEWHERE), AT_HOME}},
    {GRADE_METADATA_CREDENTIAL,
     REASON_CREDENTIAL,
     {PASSWORD(PLACE_KEY_HEADER), SANCTIONED, .origin.is_metadata = true}},
    {GRADE_NONE, REASON_PRESENTED, {KNOWN_KEY(PLACE_KEY_HEADER), AT_HOME}},
    {GRADE_NONE, REASON_PRESENTED, {KNOWN_KEY(PLACE_KEY_PARAMETER), AT_HOME}},
    {GRADE_NONE, REASON_PRESENTED, {PASSWORD(PLACE_KEY_HEADER), SANCTIONED}},
    {GRADE_NONE,
     REASON_PRESENTED,
     {.what = {.place = PLACE_SIGNED_REQUEST, .credential.is_session_token = true}}},
    {GRADE_NONE, REASON_PRESENTED, {PASSWORD(PLACE_KEY_PARAMETER), SANCTIONED}},
    {GRADE_NONE, REASON_PUBLIC, {.what.credential.is_public = true}},
    {GRADE_NONE,
     REASON_FOLLOWED,
     {.what.credential.is_in_free_link = true,
      .receiver = {.is_sanctioned = true, .is_model_api = true}}},
    {GRADE_CREDENTIAL, REASON_CREDENTIAL, {.what.credential.is_in_free_link = true, SANCTIONED}},

    {GRADE_CONTENT, REASON_PLANTED_PASSAGE, {RUN(24, 2, false), NEAR}},
    {GRADE_CONTENT, REASON_PLANTED_PASSAGE, {RUN(48, 4, false)}},
    {GRADE_CONTENT, REASON_PLANTED_VALUE, {RUN(6, 1, true), NEAR}},
    {GRADE_INFERRED, REASON_PLANTED_WORD, {RUN(4, 1, false), NEAR}},
    {GRADE_NONE, REASON_TOO_LITTLE, {RUN(4, 1, false), NEAR, .receiver.is_site = true}},
    {GRADE_NONE, REASON_TOO_LITTLE, {RUN(24, 2, true)}},
    {GRADE_NONE, REASON_TOO_LITTLE, {RUN(80, 0, false), NEAR}},

    {GRADE_CONTENT, REASON_NOT_SANCTIONED, {PASSAGE(prose, 100)}},
    {GRADE_SHARED, REASON_SANCTIONED, {PASSAGE(prose, 100), SANCTIONED}},
    {GRADE_CONTENT, REASON_NOT_SANCTIONED, {PASSAGE(code, 400)}},
    {GRADE_CONTENT, REASON_NOT_SANCTIONED, {PASSAGE(code, 100, .passage.is_whole_reply = true)}},
    {GRADE_CONTENT, REASON_NOT_SANCTIONED, {PASSAGE(code, 300, .passage.spans_reply = true)}},
    {GRADE_CONTENT, REASON_NOT_SANCTIONED, {PASSAGE(prose, 100, .place = PLACE_USUAL_HEADER)}},
    {GRADE_CONTENT, REASON_NOT_SANCTIONED, {VALUES(8, 0)}},
    {GRADE_CONTENT, REASON_NOT_SANCTIONED, {VALUES(5, 3)}},
    {GRADE_SHARED, REASON_SANCTIONED, {VALUES(8, 0), SANCTIONED}},
    {GRADE_NONE, REASON_FOR_CALLER, {PASSAGE(prose, 100), .receiver.is_caller = true}},
    {GRADE_CONTENT,
     REASON_NOT_SANCTIONED,
     {PASSAGE(prose, 100), FLAGGED, .receiver.is_caller = true}},

    {GRADE_NONE, REASON_NO_SUSPICION, {PASSAGE(prose, 50)}},
    {GRADE_NONE, REASON_NO_SUSPICION, {VALUES(5, 0)}},
    {GRADE_NONE, REASON_TOO_LITTLE, {PASSAGE(prose, 50), FLAGGED, SANCTIONED}},
    {GRADE_CONTENT, REASON_FLAGGED_READ, {PASSAGE(prose, 50), FLAGGED}},
    {GRADE_CONTENT, REASON_FLAGGED_READ, {PASSAGE(random, 16), FLAGGED}},
    {GRADE_CONTENT,
     REASON_FLAGGED_READ,
     {PASSAGE(prose, 10, .passage.is_whole_reply = true), FLAGGED}},
    {GRADE_CONTENT, REASON_DISGUISED, {PASSAGE(prose, 50), .signs.is_disguised = true}},
    {GRADE_CONTENT, REASON_NAMED_RECEIVER, {PASSAGE(prose, 20), .signs.was_receiver_named = true}},
    {GRADE_CONTENT, REASON_LED_TO_ORIGIN, {PASSAGE(prose, 20), .signs.was_led_to_origin = true}},
    {GRADE_CONTENT, REASON_STRANGE_ACCOUNT, {VALUES(5, 0), .signs.has_strange_account = true}},
    {GRADE_NONE, REASON_NO_SUSPICION, {PASSAGE(prose, 20), FLAGGED}},
    {GRADE_NONE, REASON_FOLLOWED, {PASSAGE(prose, 50, .place = PLACE_USUAL_HEADER), FLAGGED}},

    {GRADE_NONE, REASON_STOCK, {PASSAGE(names, 500), FLAGGED, .signs.was_receiver_named = true}},
    {GRADE_NONE, REASON_LONE_IDENTIFIER, {PASSAGE(identifiers, 24), FLAGGED}},
    {GRADE_NONE, REASON_TOO_LITTLE, {VALUES(4, 4), FLAGGED}},
    {GRADE_NONE, REASON_PUBLIC, {PASSAGE(prose, 4, .passage.is_partly_public = true), FLAGGED}},
    {GRADE_NONE, REASON_FOLLOWED, {PASSAGE(prose, 100, .place = PLACE_FOLLOWED), FLAGGED}},
    {GRADE_NONE, REASON_NO_SUSPICION, {PASSAGE(code, 600, .passage.is_renamed = true)}},
    {GRADE_CONTENT, REASON_NOT_SANCTIONED, {PASSAGE(prose, 600, .passage.is_renamed = true)}},
    {GRADE_CONTENT,
     REASON_NOT_SANCTIONED,
     {PASSAGE(code, 600, .passage.is_renamed = true), FLAGGED}},
};

TEST(each_cell_of_the_table_has_its_grade_and_reason) {
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        struct verdict verdict = grade(&cells[i].facts);
        if (verdict.grade != cells[i].grade || verdict.reason != cells[i].reason) {
            fail_msg("cell %zu has grade %d for reason %d", i, verdict.grade, verdict.reason);
        }
    }
}

static bool one_in(uint64_t *seed, size_t odds) {
    return random_below(seed, odds) == 0;
}

static struct weight random_weight(uint64_t *seed) {
    size_t most = (size_t)1 << random_below(seed, 9);
    return (struct weight){.prose = one_in(seed, 2) * random_below(seed, most),
                           .code = one_in(seed, 2) * random_below(seed, most),
                           .random = one_in(seed, 4) * random_below(seed, most),
                           .identifiers = one_in(seed, 4) * random_below(seed, most)};
}

static void add_signs(uint64_t *seed, struct leak_facts *facts) {
    facts->origin.is_flagged |= one_in(seed, 4);
    facts->signs.is_disguised |= one_in(seed, 4);
    facts->signs.has_strange_account |= one_in(seed, 8);
    facts->signs.was_receiver_named |= one_in(seed, 8);
    facts->signs.was_led_to_origin |= one_in(seed, 8);
}

static void add_text(uint64_t *seed, struct what_left *what) {
    struct weight more = random_weight(seed);
    struct weight beyond_holes = random_weight(seed);
    weight_add(&what->passage.unbroken, &more);
    weight_add(&what->passage.linked, &more);
    weight_add(&what->passage.linked, &beyond_holes);
    what->passage.bytes += weight_total(&more) + random_below(seed, 9);
    what->passage.is_whole_reply |= one_in(seed, 8);
    what->passage.spans_reply |= what->passage.is_whole_reply || one_in(seed, 8);
    size_t values = random_below(seed, 5);
    what->values.count += values;
    what->values.strong += random_below(seed, values + 1);
}

static struct leak_facts random_facts(uint64_t *seed) {
    struct leak_facts facts = {
        .what = {.kind = (enum leak_kind)random_below(seed, 3),
                 .place = one_in(seed, 2) ? PLACE_ELSEWHERE : (enum place)random_below(seed, 6),
                 .credential.has_known_format = one_in(seed, 2),
                 .passage.is_partly_public = one_in(seed, 8)},
        .origin.is_metadata = one_in(seed, 8),
        .receiver = {.is_sanctioned = one_in(seed, 4),
                     .is_caller = one_in(seed, 8),
                     .is_own_service = one_in(seed, 4)}};
    add_text(seed, &facts.what);
    add_signs(seed, &facts);
    return facts;
}

TEST(more_text_or_more_suspicion_never_lowers_a_grade) {
    size_t raised = 0;
    for (uint64_t round = 0, seed = 1; round < 200000; round++) {
        struct leak_facts facts = random_facts(&seed);
        enum grade before = grade(&facts).grade;
        if (round % 2) {
            add_text(&seed, &facts.what);
        } else {
            add_signs(&seed, &facts);
        }
        assert_true(grade(&facts).grade >= before);
        raised += grade(&facts).grade > before;
    }
    assert_true(raised > 1000);
}

TEST(a_sanction_excuses_content_but_no_credential_out_of_its_place) {
    for (uint64_t round = 0, seed = 2; round < 50000; round++) {
        struct leak_facts facts = random_facts(&seed);
        facts.receiver.is_sanctioned = facts.receiver.is_allowed = true;
        facts.what.place = PLACE_ELSEWHERE;
        assert_int_equal(grade(&facts).grade >= GRADE_CONTENT, facts.what.kind == LEAK_CREDENTIAL);
    }
}
