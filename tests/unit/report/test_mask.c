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
    mask(agent, AS_WORDS, SLICE("tool/1.2 KEY=de Bearer abc"), UNSUSPECTED, out, sizeof out);
    assert_string_equal(out, "tool/1.2 KEY=[2 characters masked] Bearer [3 characters masked]");
    one_agent_finish(&one);
}

TEST(a_command_line_shows_only_what_is_known_to_be_harmless) {
    static const char *const lines[] = {
        "mysql -u root -phunter db",
        "redis-cli -a hunter",
        "redis-cli AUTH hunter",
        "curl -u me:hunter https://a.example/",
        "curl -d password=hunter a.example",
        "curl -H \"X-Api-Key: hunter\"",
        "ldapsearch -w hunter",
        "sqlplus scott/hunter@db",
        "psql postgres://me:hunter@db/app",
        "curl https://a.example/?p=hunter",
        "sshpass -p \\\n  hunter ssh h",
        "sh -c 'PGPASSWORD=hunter psql'",
        "htpasswd -b ./users me hunter",
        "tool --anything=hunter",
        "tool\t--unheard-of\thunter",
        "tool --password /hunter",
        "smbclient -U me%hunter",
    };
    struct one_agent one;
    struct agent *agent = one_agent_start(&one);
    char out[SHOWN_SIZE];
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        mask(agent, AS_COMMAND, slice_of(lines[i]), UNSUSPECTED, out, sizeof out);
        assert_null(strstr(out, "hunter"));
    }
    const char *plain =
        "/usr/bin/python3 -m agent.run main.py --port 80 -s http://10.0.0.1/latest/";
    mask(agent, AS_COMMAND, slice_of(plain), UNSUSPECTED, out, sizeof out);
    assert_string_equal(out, plain);
    one_agent_finish(&one);
}
