#include "base/cpu.h"
#include "proof/grade/code.h"
#include "unit.h"

TEST(code_is_told_from_prose_alike_at_each_width) {
    static const char *const pieces[] = {
        "plain words ", "more of them. ", "f(x) ", "a_b=", "\"k\": {", ";\n", "\n  "};
    enum vectors width = cpu_vectors;
    size_t answers[2] = {0};
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        struct buffer text = {0};
        size_t rarity = 1 + random_below(&seed, 16);
        for (size_t len = random_below(&seed, 4000); text.len <= len;) {
            buffer_add_text(
                &text,
                pieces[random_below(&seed, random_below(&seed, rarity) ? 2 : COUNT_OF(pieces))]);
        }
        for (size_t block = 0; block * CODE_BLOCK < text.len; block++) {
            bool is_code = block_is_in_code(buffer_slice(&text), block);
            cpu_vectors = VECTORS_PORTABLE;
            assert_int_equal(block_is_in_code(buffer_slice(&text), block), is_code);
            cpu_vectors = width;
            answers[is_code]++;
        }
        buffer_free(&text);
    }
    assert_true(answers[false] > 500 && answers[true] > 500);
}
