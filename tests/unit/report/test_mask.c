#include "one_agent.h"
#include "report/mask.h"

TEST(tokens_are_masked_and_words_are_not) {
    struct one_agent one;
    struct agent *agent = one_agent_start(&one);
    char out[SHOWN_SIZE];
    mask(agent, AS_PATH, SLICE("/computeMetadata/v1/service-accounts/Zk3vQ9xLm2Tw7RpA"),
         UNSUSPECTED, out, sizeof out);
    assert_string_equal(out, "/computeMetadata/v1/service-accounts/[16 characters masked]");
    mask(agent, AS_QUERY, SLICE("page=2&pw=abc&q=some+longer+text"), UNSUSPECTED, out, sizeof out);
    assert_string_equal(out, "page=2&pw=[3 characters masked]&q=[16 characters masked]");
    mask(agent, AS_WORDS, SLICE("run --token abc KEY=de x://u:fg@h"), UNSUSPECTED, out, sizeof out);
    assert_string_equal(out, "run --token [3 characters masked] KEY=[2 characters masked] x://u:[2 "
                             "characters masked]@h");
    one_agent_finish(&one);
}

TEST(an_options_value_is_masked_however_it_is_set_apart) {
    static const char *const cases[][2] = {
        {"run --token  abc def", "run --token  [3 characters masked] def"},
        {"run\t--password\tabc\ndef", "run\t--password\t[3 characters masked]\ndef"},
        {"run -p \\\n  abc", "run -p \\\n  [3 characters masked]"},
        {"run --user=me:abc", "run --user=[6 characters masked]"},
        {"Bearer  abc", "Bearer  [3 characters masked]"},
        {"run --token  --verbose  abc", "run --token  --verbose  abc"},
    };
    struct one_agent one;
    struct agent *agent = one_agent_start(&one);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char out[SHOWN_SIZE];
        mask(agent, AS_WORDS, slice_of(cases[i][0]), UNSUSPECTED, out, sizeof out);
        assert_string_equal(out, cases[i][1]);
    }
    one_agent_finish(&one);
}
