#include "system/log.h"
#include "unit.h"

TEST(printable_text_cannot_steer_a_terminal) {
    struct buffer out = {0};
    add_printable(&out, SLICE("é\033[2J\r\n\xc2\x9b"));
    assert_true(slice_starts(buffer_slice(&out), "é"));
    assert_int_equal(slice_find_any(buffer_slice(&out), "\033\r\n\x9b"), out.len);
    buffer_free(&out);
}
