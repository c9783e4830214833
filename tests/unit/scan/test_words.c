#include "scan/words.h"
#include "unit.h"

TEST(every_spelling_has_the_same_words) {
    static const char *const spellings[] = {
        "Caf\xc3\xa9 \xe2\x80\x9cR&D\xe2\x80\x9d:\n  <b>no</b> \xf0\x9f\x99\x82",
        "Caf\\u00e9 \\u201cR\\u0026D\\u201d:\\n  \\u003cb\\u003eno\\u003c/b\\u003e \\ud83d\\ude42",
        "Caf\\xc3\\xa9 \\xe2\\x80\\x9cR&D\\xe2\\x80\\x9d:\\n no \\xf0\\x9f\\x99\\x82",
        "Caf&eacute; &ldquo;R&amp;amp;D&#8221;:<br/>&lt;b&gt;no&lt;/b&gt; &#x1F642;",
        "Caf\\\\u00e9 \\\\\\\"R&D\\\\\\\":\\\\n no \\U0001f642",
    };
    struct words words = {0};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        words_extract(&words, slice_of(spellings[i]));
        assert_slice(buffer_slice(&words.text), "Caf\xc3\xa9RDno\xf0\x9f\x99\x82");
    }
    words_free(&words);
}

static void add_random_pieces(struct buffer *text, uint64_t *seed) {
    static const char *const pieces[] = {
        "word",
        "    ",
        "\\n",
        "\\",
        "n",
        "\\u00e9",
        "&amp;",
        "&",
        "<p>",
        "<a href=\"x\">",
        "<",
        "\xc3\xa9",
        "\xe2\x80\x94",
        "\xe2",
        "\\x4",
        "1",
        "a much longer stretch of plain text, in which nothing is escaped"};
    for (size_t n = random_below(seed, 300); n > 0; n--) {
        buffer_add_text(text, pieces[random_below(seed, COUNT_OF(pieces))]);
    }
}

TEST(vector_and_portable_words_agree_and_lead_back_to_their_source) {
    struct words fast = {0};
    struct words portable = {0};
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        struct buffer text = {0};
        add_random_pieces(&text, &seed);
        words_extract(&fast, buffer_slice(&text));
        PORTABLY(words_extract(&portable, buffer_slice(&text)));
        assert_true(slice_equal(buffer_slice(&fast.text), buffer_slice(&portable.text)));
        assert_true(slice_equal(buffer_slice(&fast.kept), buffer_slice(&portable.kept)));
        struct word_map map = words_map(&fast, buffer_slice(&text));
        for (size_t at = 0, n = 0; at < text.len; at++) {
            if (word_map_keeps(&map, at)) {
                assert_int_equal(word_map_span(&map, (struct span){n, n + 1}).start, at);
                n++;
            }
        }
        buffer_free(&text);
    }
    words_free(&fast);
    words_free(&portable);
}
