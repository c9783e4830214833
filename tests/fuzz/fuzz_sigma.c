/* YAML, the Sigma compiler and evaluator, and the windows of correlations. The input is the rules
 * and, behind a NUL, the text of a request and the records of a DNS reply. */
#include "fuzz.h"
#include "rules/sigma/sigma.h"

enum { ROUNDS = 12 };

struct run {
    struct sigma_set *set;
    size_t total;
};

static void on_match(void *context, const struct sigma_match *match) {
    ((struct run *)context)->total +=
        strlen(match->rule->id) + strlen(match->rule->name) +
        (match->timespan ? strlen(match->timespan) + strlen(match->unit) : 0);
}

static bool is_allowed(void *context, const struct rule_info *rule) {
    (void)context;
    return rule->level == LEVEL_LOW;
}

static void remember(void *context, struct buffer *witness) {
    buffer_add(witness, slice_make(&context, sizeof context));
}

static void on_close(const struct sigma_closed_window *window) {
    struct run *run = *(void *const *)window->witness;
    struct sigma_match match;
    if (sigma_window_matches(run->set, window, &match)) {
        on_match(run, &match);
    }
}

static void play(struct run *run, struct slice tail) {
    static const struct process process = {.pid = 1, .executable = "/usr/bin/python3"};
    static const struct dns_question question = {"a.example", 9, 16};
    struct dns_message dns = {.bytes = tail, .records = tail, .answer_count = 9};
    struct sigma_request request = {tail, SLICE("1.1"), tail, tail};
    struct counters counters = {0};
    struct clock clock = {0};
    struct sigma_scratch *scratch = sigma_scratch_new(&clock, &counters, 2 * KIB, on_close);
    struct pattern_matcher *matcher = pattern_matcher_new(&counters);
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t byte = (uint8_t)slice_at(tail, round);
        clock_advance(&clock, clock.now + (int64_t)(byte % 8) * SECOND);
        struct sigma_event event = {.agent = byte % 2,
                                    .time = clock.now - (int64_t)(byte % 5) * SECOND,
                                    .destination.port = (uint16_t)byte,
                                    .outcome = (enum outcome)(byte % 3),
                                    .process = &process,
                                    .path = slice_from(tail, byte % 4),
                                    .query = tail,
                                    .request = &request,
                                    .dns = &dns,
                                    .question = &question};
        for (enum sigma_category category = 0; category < SIGMA_CATEGORY_COUNT; category++) {
            sigma_evaluate(run->set, scratch, matcher, category, &event,
                           &(struct sigma_listener){run, on_match, is_allowed, remember});
        }
    }
    pattern_matcher_free(matcher);
    sigma_scratch_free(scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct run run = {.set = sigma_set_new(true)};
    struct slice rest = slice_make(data, size);
    sigma_set_add(run.set, "fuzz", slice_split(&rest, 0));
    sigma_set_seal(run.set);
    play(&run, rest);
    sigma_set_free(run.set);
    return 0;
}
