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
